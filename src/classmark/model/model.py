"""The model that users hold. It keeps the current state and delegates all work."""

from __future__ import annotations

import os
import threading
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np

from classmark.base import pool
from classmark.base.errors import ModelError
from classmark.formats.corpus import Corpus, as_batches
from classmark.index.segment import Sink, in_memory
from classmark.index.snapshot import Index
from classmark.model import layout, retrieval
from classmark.model.changes import Change, with_documents, without_documents
from classmark.model.classifier import Classifier, Request
from classmark.model.layout import History
from classmark.model.reading import Reading, as_corpus, recalled, remembered
from classmark.model.results import OperatingPoint, Prediction
from classmark.model.retrieval import SearchResult
from classmark.model.training import Vocabulary, build_index, counted
from classmark.store.folder import FORMAT, Stored, Writer, open_folder
from classmark.values.settings import DEFAULT_METHOD, Settings

Location = str | os.PathLike[str]


class Model:
    """Made by `train` or `load`. Threads may predict while another updates."""

    def __init__(
        self, index: Index, history: History | None = None, reading: Reading | None = None
    ) -> None:
        self.index, self.history = index, history or History()
        #: How the training corpus was read.
        self.reading = reading or {}
        #: The commit that this was loaded from or last saved as.
        self.stored: Stored | None = None
        self._classifier: Classifier | None = None
        self._lock = threading.RLock()

    @property
    def settings(self) -> Settings:
        return self.index.settings

    @property
    def classifier(self) -> Classifier:
        """The current state. Whoever holds it goes on seeing that state, whatever changes later."""
        ready = self._classifier
        if ready is None or ready.index is not self.index:
            with self._lock:
                if (ready := self._classifier) is None or ready.index is not self.index:
                    ready = self._classifier = Classifier(self.index)
        return ready

    def predict(
        self, documents: Any, limit: int | None = None, threshold: float | None = None, *,
        precision: float | None = None, explain: bool = False, exclude: Sequence[str] = (),
        within: Sequence[str] = (), threads: int | None = None,
    ) -> list[Prediction]:  # fmt: skip
        """One list of labels for each document, in order, best first.

        With no `limit`, `threshold` or `precision`, these are the labels that the model decides on.
        """
        request = Request(limit, threshold, exclude, within, precision, explain)
        return list(self.stream(documents, request, threads))

    def stream(
        self, documents: Any, request: Request, threads: int | None = None
    ) -> Iterator[Prediction]:
        """As `predict`, in constant memory."""
        with pool.using_threads(threads):
            classifier = self.classifier
        for batch in as_batches(self.for_prediction(documents)):
            with pool.using_threads(threads):
                predictions = classifier.predict(batch, request)
            yield from predictions

    def for_prediction(self, documents: Any) -> Any:
        """A corpus read as prediction needs it: every record, and no complaint about labels."""
        documents = recalled(self.reading, documents)
        if isinstance(documents, Corpus):
            return documents.with_options(every_record=True, ignore_labels=True)
        return documents

    def operating_point(self, precision: float, *, threads: int | None = None) -> OperatingPoint:
        """The cut that `predict(precision=...)` uses, and the recall that it leaves."""
        with pool.using_threads(threads):
            return self.classifier.operating_point(precision)

    def search(
        self, query: str, limit: int = 10, *, relevant: Sequence[str] = (),
        irrelevant: Sequence[str] = (), pseudo: int = 0, **feedback: Any,
    ) -> SearchResult:  # fmt: skip
        """The stored documents that best match a query, refined by Rocchio feedback if given."""
        return retrieval.search(self.index, query, limit, relevant, irrelevant, pseudo, **feedback)

    def add(
        self, documents: Any, *, target: str | None = None, threads: int | None = None
    ) -> Change:
        """Learn documents at once. One with a known id replaces the stored one.

        MeSH headings are read under the `target` of training, unless another is given.
        """
        documents = recalled(self.reading, documents, target)
        with self._lock, pool.using_threads(threads):
            return self._apply(*with_documents(self.index, documents))

    def remove(self, ids: str | Iterable[str]) -> Change:
        with self._lock:
            return self._apply(*without_documents(self.index, ids))

    def _apply(self, index: Index, change: Change) -> Change:
        past = self.history
        self.index, self.history = (
            index,
            History(
                past.added + change.added,
                past.replaced + change.replaced,
                past.removed + change.removed,
                past.corrections + change.added + change.replaced + change.removed,
            ),
        )
        return change

    def refit(self, *, threads: int | None = None) -> None:
        """Learn thresholds and all other trained parts again, from the stored documents."""
        with self._lock, pool.using_threads(threads):
            self.index = fitted(self.index.afresh())
            self.history = History(corrections=self.history.corrections)

    def save(self, path: Location | None = None, *, replace: bool = False) -> None:
        """Commit to a folder, by default the one it came from. A crash leaves the old or the new.

        Without `replace`, a folder is refused if saving would lose changes that it holds.
        """
        with self._lock:
            if path is None and self.stored is None:
                raise ModelError("This model has no folder yet. Give save a path.")
            with Writer(self.stored.path if path is None and self.stored else path or "") as writer:
                if not replace:
                    _refuse_to_lose(writer, self.stored)
                self._commit(writer)

    def _commit(self, writer: Writer) -> None:
        self.stored = writer.commit(*layout.pack(self.index, self.history, self.reading))
        # From now on the arrays are the folder's, and the next save writes only what is new.
        self.index, _ = layout.unpack(self.stored.meta, self.stored.bundles)

    def info(self) -> dict[str, Any]:
        index, stored = self.index, self.stored
        folder = {} if stored is None else {
            "path": str(stored.path), "format": FORMAT, "bytes": stored.size,
            "modified": stored.modified.isoformat(timespec="seconds"),
        }  # fmt: skip
        return {
            "method": index.settings.method,
            "documents": len(index),
            "labels": int(np.count_nonzero(index.label_counts)),
            "multilabel": index.multilabel,
            "vocabulary": index.labels.concepts,
            "terms": int(np.count_nonzero(index.terms.strings().lengths)),
            "segments": len(index.segments),
            "holds_text": True,
            "changes": asdict(self.history),
            "settings": index.settings.relevant(),
            **folder,
        }

    def __repr__(self) -> str:
        return f"<classmark.Model: {self.settings.method}, {counted(len(self.index), 'document')}>"

    def __reduce__(self) -> tuple[Any, ...]:
        return _unpacked, layout.pack(self.index, self.history, self.reading)


def _unpacked(meta: dict[str, Any], bundles: dict[str, Any]) -> Model:
    return Model(*layout.unpack(meta, bundles), meta.get("reading"))


def fitted(index: Index) -> Index:
    """The index, once all that its method needs is built on it."""
    if index.settings.search_only:
        _ = index.searcher
    else:
        Classifier(index)
    return index


def _refuse_to_lose(writer: Writer, origin: Stored | None) -> None:
    current = writer.current
    if current is None or (origin is not None and origin.revision == current.revision):
        return
    if origin is not None and Path(origin.path).resolve() == writer.path.resolve():
        raise ModelError(
            f"{writer.path} has changed since this model was loaded. Load it again and repeat "
            "the update, or save with replace=True to discard those changes."
        )
    if corrections := layout.corrections_in(current):
        raise ModelError(
            f"{writer.path} holds {counted(corrections, 'correction')} made since it was trained, "
            "which this would lose. Run 'classmark refit' to relearn with them, or pass --replace "
            "(replace=True) to discard them."
        )


def train(
    documents: Any, method: str = DEFAULT_METHOD, *, vocabulary: Vocabulary = None,
    output: Location | None = None, replace: bool = False, threads: int | None = None,
    **settings: Any,
) -> Model:  # fmt: skip
    """Train on a corpus from `read`, a table, documents, or `(text, labels)` pairs.

    With `output`, the model is saved there, and goes to disk as it is built.
    """
    chosen = Settings.of({"method": method, **settings})
    documents = as_corpus(documents)

    def trained(sink: Sink) -> Model:
        index = fitted(build_index(documents, chosen, vocabulary, sink))
        return Model(index, reading=remembered(documents, index.settings))

    with pool.using_threads(threads):
        if output is None:
            return trained(in_memory)
        with Writer(output) as writer:
            if not replace:
                _refuse_to_lose(writer, None)
            model = trained(writer.put)
            model._commit(writer)
            return model


def load(path: Location) -> Model:
    """Open a model folder. This maps its files and reads almost nothing."""
    stored = open_folder(path)
    model = _unpacked(stored.meta, stored.bundles)
    model.stored = stored
    return model
