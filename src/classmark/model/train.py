"""Builds an index from a corpus, under the settings that suit its first documents."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from itertools import chain
from typing import Any

import numpy as np

from classmark.analysis.document import Batch
from classmark.analysis.encoder import Encoder
from classmark.analysis.language import stemmer
from classmark.arrays.lexicon import Lexicon
from classmark.arrays.strings import Strings
from classmark.formats.corpus import Corpus, as_batches
from classmark.formats.vectors import with_vectors
from classmark.index.embeddings import embedded
from classmark.index.index import Index
from classmark.index.intake import Intake
from classmark.index.segment import Sink, in_memory
from classmark.model.relabel import read_edition
from classmark.model.summary import name_of, no_words, refuse_unusable, summary
from classmark.runtime import progress, spill
from classmark.runtime.arrays import Array
from classmark.runtime.errors import InputError, SettingError
from classmark.runtime.phrases import counted, listed
from classmark.runtime.spill import release_freed
from classmark.settings.settings import Settings, refuse_idle
from classmark.store.folder import Writer
from classmark.vocabulary.concept import Concept
from classmark.vocabulary.labels import Labels, compile_vocabulary

Vocabulary = str | os.PathLike[str] | Sequence[Concept] | None

_SAMPLE_DOCUMENTS = 2000
_PROSE_BYTES = 100


def build_index(
    documents: Any, settings: Settings, vocabulary: Vocabulary, sink: Sink, choice: Any = None
) -> Index:
    """Return an index of the documents, with vectors if `choice` names an encoder."""
    stemmer(settings.language)  # An unknown language fails before any reading.
    labels, asked = _labels(vocabulary, settings), settings.method
    encoder = None if choice is None else Encoder.of(choice)
    if encoder is not None:
        settings = replace(settings, encoder=encoder.name).changed({})
        encoder = Encoder(sink(encoder.bundle), encoder.external)
    if documents is None:
        return embedded(replace(_of_names(settings, labels), sink=sink, encoder=encoder))
    settings, batches = _settled(settings, _batches(documents, settings))
    intake = Intake(settings, Lexicon(), labels, sink)
    segments = tuple(intake.read(batches))
    if len(segments) > 1:
        release_freed()
    settings = settings.for_size(
        sum(map(len, segments)), sum(len(s.labels().ids) for s in segments)
    )
    index = Index(settings, intake.terms, intake.labels, segments, sink=sink, encoder=encoder)
    refuse_unusable(documents, intake.tally, len(index))
    if not len(index.terms):
        raise no_words(documents)
    if index.negatives == len(index):
        raise InputError(
            f"No label applies to any record in {name_of(documents)}. Add some that have one."
        )
    for line in summary(documents, intake.tally, index):
        progress.note(line)
    if settings.fields and not (settings.traits.needs_text or settings.search_only):
        progress.note(
            f"Only auto learns from fields beside a text, so {settings.method} leaves out "
            f"{listed(settings.fields)}."
        )
    if settings.method != asked:
        progress.note(
            f"auto is for text, so this table gets {settings.method}. Choose another with --method."
        )
    return embedded(index)


def _of_names(settings: Settings, labels: Labels) -> Index:
    if not labels.concepts:
        raise InputError("Give a corpus to train on or, to start from names alone, a vocabulary.")
    if not settings.traits.needs_text:
        raise SettingError(f"{settings.method} needs a corpus. Only auto starts from names alone.")
    progress.note(
        f"With no corpus, the model suggests {counted(labels.concepts, 'label')} from their names, "
        "and its scores are rough. Each document that you add improves it."
    )
    return Index(replace(settings, from_names=True), Lexicon(), labels, ())


@contextmanager
def workplace(
    documents: Any, writer: Writer | None, budget: int, client: Any
) -> Iterator[tuple[Any, Sink]]:
    """Give the documents and the sink for a training that runs inside, here or on a cluster."""
    if writer is None and client is not None:
        raise SettingError("Training on a cluster needs output=, a folder that the workers share.")
    with spill.using(budget, None if writer is None else writer.path):
        if writer is None or client is None:
            yield documents, in_memory if writer is None else writer.put
        else:
            from classmark.cluster.jobs import training

            with training(client, writer, documents) as shared:
                yield shared


def _batches(documents: Any, settings: Settings) -> Iterator[Batch]:
    named = isinstance(documents, Corpus) and documents.options.feature_columns
    # Only auto reads a text beside named features, unless the text is named too.
    if not (settings.traits.needs_categories or (named and not settings.traits.needs_text)):
        yield from as_batches(with_vectors(documents))
    elif not isinstance(documents, Corpus):
        yield from as_batches(documents, tables=True)
    else:
        # On the corpus itself and not a copy, since its summary must be of this pass.
        options = documents.options
        documents.options = options.changed(tables=not options.text_columns)
        try:
            yield from documents.batches()
        finally:
            documents.options = options


def _is_prose(name: str, cells: Array | Strings) -> bool:
    return isinstance(cells, Strings) and (
        name.lower() in ("text", "abstract") or len(cells.used) > _PROSE_BYTES * len(cells)
    )


def _settled(settings: Settings, batches: Iterator[Batch]) -> tuple[Settings, Iterable[Batch]]:
    """The settings that suit the first documents, and all the batches still."""
    sample: list[Batch] = []
    for batch in batches:
        sample.append(batch)
        if sum(map(len, sample)) >= _SAMPLE_DOCUMENTS:
            break
    columns = {name: cells for batch in sample for name, cells in batch.attributes.items()}
    # An iterator lets go of the sample once it is used up.
    whole: Iterable[Batch] = chain(iter(sample), batches)
    only_tables = settings.traits.needs_categories and bool(sample)
    if only_tables and (not columns or any(_is_prose(*column) for column in columns.items())):
        raise InputError(
            "categorical is for a table of categories, and this has text. Use nb for text, or "
            "name the table's columns with --feature-column."
        )
    if any(batch.texts.size or batch.titles.size for batch in sample) and not only_tables:
        settings = replace(settings, fields=tuple(columns))
    elif columns:
        by_kind = {name: only_tables or isinstance(c, Strings) for name, c in columns.items()}
        categorical = [name for name in columns if by_kind[name]]
        numeric = [name for name in columns if not by_kind[name]]
        for name in numeric:
            _refuse_lost_digits(name, sample)
        settings = settings.for_table(numeric, categorical)
        whole = (_whole_row(batch, settings) for batch in whole)
    if sample:
        refuse_idle(settings)
    return settings, whole


def _refuse_lost_digits(name: str, sample: list[Batch]) -> None:
    """Numbers are stored to seven digits, in which timestamps of one day barely differ."""
    columns = [batch.attributes.get(name) for batch in sample]
    cells = np.concatenate([column for column in columns if isinstance(column, np.ndarray)])
    cells = np.unique(cells[np.abs(cells) < np.finfo(np.float32).max])
    if len(cells) > 1 and np.ptp(cells) < 100 * np.spacing(np.abs(cells).max().astype(np.float32)):
        raise InputError(
            f"The numbers in column '{name}' differ only after their fifth digit, and would be "
            f"rounded together. Subtract {cells[0]:.15g} from them, or if they are codes, name "
            "the column with --categorical-column."
        )


def _whole_row(batch: Batch, settings: Settings) -> Batch:
    """Nothing of a training row is passed over in silence."""
    if settings.search_only:
        raise InputError(f"--search-only is for text, and {batch.source} is a table.")
    if batch.attributes and (len(batch.texts.used) or len(batch.titles.used)):
        raise InputError(
            f"{batch.source} has text, and the rows before it have only feature columns. Put the "
            "records with text first, or give only --feature-column."
        )
    if late := tuple(sorted(set(batch.attributes).difference(settings.columns))):
        raise InputError(
            f"{batch.source} has columns that the first rows lack: {listed(late)}. "
            "Give every row the same columns, or name them with --feature-column."
        )
    return batch


def _labels(vocabulary: Vocabulary, settings: Settings) -> Labels:
    if vocabulary is None:
        return Labels()
    return Labels(compile_vocabulary(read_edition(vocabulary), settings.language))
