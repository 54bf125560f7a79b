"""Training and prediction, with a cluster's workers in the place of local threads."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from contextlib import contextmanager, nullcontext
from typing import Any

import numpy as np

from classmark.analysis.document import Batch
from classmark.cluster.reading import SharedCorpus
from classmark.cluster.shared import sharing
from classmark.cluster.workers import Workers, working
from classmark.formats.corpus import Corpus
from classmark.index.segment import Sink
from classmark.prediction.classifier import Classifier, Request
from classmark.prediction.results import Prediction
from classmark.runtime import chunking, pool
from classmark.store.folder import Writer

_DOCUMENTS_A_TASK = 1024


@contextmanager
def training(client: Any, writer: Writer, documents: Any) -> Iterator[tuple[Any, Sink]]:
    """The documents and the sink to train with. Heavy steps inside run on the workers."""
    with sharing(writer) as folder, working(client, folder) as workers, pool.using_cluster(workers):
        is_corpus = isinstance(documents, Corpus)
        yield SharedCorpus(documents, workers) if is_corpus else documents, folder.put


class _Labelling:
    """A worker opens the model's files itself, and keeps them open from batch to batch."""

    def __init__(self, classifier: Classifier, request: Request) -> None:
        # Without what it has loaded, which can be large.
        self._classifier, self._request = (
            Classifier(classifier.index, classifier.parameters),
            request,
        )

    def __call__(self, batch: Batch) -> list[Prediction]:
        return self._classifier.predict(batch, self._request)


def predictions(
    client: Any, classifier: Classifier, batches: Iterable[Batch], request: Request
) -> Iterator[Prediction]:
    """In input order, and in constant memory. `client` may also be workers already in use."""

    def pieces() -> Iterator[Batch]:
        for batch in filter(len, batches):
            with pool.using_cluster(workers):
                spans = chunking.spans(len(batch), _DOCUMENTS_A_TASK)
            yield from (batch.take(np.arange(span.start, span.stop)) for span in spans)

    with nullcontext(client) if isinstance(client, Workers) else working(client) as workers:
        for labelled in workers.map(_Labelling(classifier, request), pieces()):
            yield from labelled
