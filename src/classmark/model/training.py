"""Builds an index from a corpus, and tells the user what the corpus held."""

from __future__ import annotations

import os
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from importlib import import_module
from itertools import chain
from typing import Any

import numpy as np

from classmark.base import progress, scratch
from classmark.base.arrays import Array
from classmark.base.errors import InputError, SettingError
from classmark.features.language import primary_language, stemmer
from classmark.features.table import listed
from classmark.formats.corpus import Corpus, as_batches
from classmark.index.intake import Intake, Tally
from classmark.index.memory import release_freed
from classmark.index.segment import Sink, in_memory
from classmark.index.snapshot import Index
from classmark.model.vectors import with_vectors
from classmark.store.folder import Writer
from classmark.values.document import Batch
from classmark.values.labels import Labels, compile_vocabulary
from classmark.values.lexicon import Lexicon
from classmark.values.settings import Settings, refuse_idle
from classmark.values.strings import Strings
from classmark.values.vocabulary import Concept

Vocabulary = str | os.PathLike[str] | Sequence[Concept] | None

_EXAMPLES = 3
_SAMPLE_DOCUMENTS = 2000
_PROSE_BYTES = 100


def cluster_jobs() -> Any:
    """The front that drives Dask. By name, as a plug-in: no other part of a model needs it."""
    return import_module("classmark.cluster.jobs")


@contextmanager
def workplace(
    documents: Any, writer: Writer | None, budget: int, client: Any
) -> Iterator[tuple[Any, Sink]]:
    """The documents and the sink for a training that runs inside, here or on a cluster."""
    if writer is None and client is not None:
        raise SettingError("Training on a cluster needs output=, a folder that the workers share.")
    with scratch.using(budget, None if writer is None else writer.path):
        if client is None:
            yield documents, in_memory if writer is None else writer.put
        else:
            with cluster_jobs().training(client, writer, documents) as shared:
                yield shared


def build_index(documents: Any, settings: Settings, vocabulary: Vocabulary, sink: Sink) -> Index:
    stemmer(settings.language)  # An unknown language fails before any reading.
    labels, asked = _labels(vocabulary, settings), settings.method
    settings, batches = _settled(settings, _batches(documents, settings))
    intake = Intake(settings, Lexicon(), labels, sink)
    segments = tuple(intake.read(batches))
    if len(segments) > 1:
        release_freed()
    settings = settings.for_size(
        sum(map(len, segments)), sum(len(s.labels().ids) for s in segments)
    )
    index = Index(settings, intake.terms, intake.labels, segments, sink=sink)
    refuse_unusable(documents, intake.tally, len(index))
    if not len(index.terms):
        raise InputError(
            f"Every text in {_name(documents)} is empty or has no words. "
            "If the text is in another column, name it with --text-column."
        )
    for line in summary(documents, intake.tally, index):
        progress.note(line)
    if settings.method != asked:
        progress.note(
            f"auto is for text, so this table gets {settings.method}. Choose another with --method."
        )
    return index


def _batches(documents: Any, settings: Settings) -> Iterator[Batch]:
    if settings.method != "categorical":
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
    only_tables = settings.method == "categorical" and bool(sample)
    if only_tables and (not columns or any(_is_prose(*column) for column in columns.items())):
        raise InputError(
            "categorical is for a table of categories, and this has text. Use nb for text, or "
            "name the table's columns with --feature-column."
        )
    if columns:
        by_kind = {name: only_tables or isinstance(c, Strings) for name, c in columns.items()}
        categorical = [name for name in columns if by_kind[name]]
        numeric = [name for name in columns if not by_kind[name]]
        settings = settings.for_table(numeric, categorical)
        whole = (_whole_row(batch, settings) for batch in whole)
    if sample:
        refuse_idle(settings)
    return settings, whole


def _whole_row(batch: Batch, settings: Settings) -> Batch:
    """Nothing of a training row is passed over in silence."""
    if settings.search_only:
        raise InputError(f"--search-only is for text, and {batch.source} is a table.")
    if batch.attributes and (len(batch.texts.used) or len(batch.titles.used)):
        raise InputError(
            f"{batch.source} has both text and feature columns, and a model learns from one or "
            "the other. Give only --text-column or only --feature-column."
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
    if isinstance(vocabulary, str | os.PathLike):
        from classmark.formats.vocabularies import read_vocabulary

        vocabulary = read_vocabulary(vocabulary, primary_language(settings.language))
    return Labels(compile_vocabulary(vocabulary))


def _name(documents: Any) -> str:
    if not isinstance(documents, Corpus):
        return "the input"
    return ", ".join(source.source for source in documents.summary()[:_EXAMPLES])


def refuse_unusable(documents: Any, tally: Tally, usable: int) -> None:
    if not tally.records:
        raise InputError(f"There are no records in {_name(documents)}.")
    if not usable:
        sources = documents.summary() if isinstance(documents, Corpus) else []
        columns = ", ".join(dict.fromkeys(name for source in sources for name in source.columns))
        remedy = f" Name the column of labels with --label-column: {columns}." if columns else ""
        raise InputError(
            f"No record in {_name(documents)} has a label ({tally.records:,} read).{remedy} "
            "To index documents for search alone, train with --search-only."
        )


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"


def _features(index: Index) -> str:
    settings = index.settings
    if settings.kind != "table":
        return counted(len(index.terms), "term")
    kinds = {"numeric column": settings.numeric, "categorical column": settings.categorical}
    return ", ".join(f"{counted(len(c), kind)} ({listed(c)})" for kind, c in kinds.items() if c)


def summary(documents: Any, tally: Tally, index: Index) -> list[str]:
    lines = list(map(str, documents.summary())) if isinstance(documents, Corpus) else []
    counts, names = index.label_counts, index.labels.names

    def commonest(labels: Any) -> str:
        chosen = labels[np.argsort(-counts[labels], kind="stable")[:_EXAMPLES]].tolist()
        return "; ".join(f"{names[label]} ({counts[label]:,})" for label in chosen)

    used = np.flatnonzero(counts)
    line = f"{counted(len(index), 'document')}, {_features(index)}"
    if len(used):
        line += f", {counted(len(used), 'label')}, {counts.sum() / len(index):.1f} a document."
        line += f" Commonest: {commonest(used)}"
    lines.append(line + ".")
    duplicates = len(index) - len(np.unique(index.fingerprints))
    findings = {
        "Left out for having no label": tally.unlabelled,
        "Stored once, being the same record twice": tally.repeated,
        "Kept, with the same text as another": duplicates,
    }
    lines += [f"{what}: {counted(n, 'record')}." for what, n in findings.items() if n]
    outside = used[(used >= index.labels.concepts) & (index.labels.descriptors[used] < 0)]
    if index.labels.concepts and len(outside):
        missing = counted(len(outside), "label")
        lines.append(
            f"Kept, though not in the vocabulary: {missing}, such as {commonest(outside)}."
        )
    return lines + _case_warnings([names[label] for label in outside.tolist()])


def _case_warnings(names: list[str]) -> list[str]:
    spellings: dict[str, list[str]] = {}
    for name in names:
        plain = unicodedata.normalize("NFKC", name).casefold().removesuffix(".")
        spellings.setdefault(plain, []).append(name)
    clashes = [" and ".join(map(repr, group)) for group in spellings.values() if len(group) > 1]
    if not clashes:
        return []
    more = f", and {len(clashes) - 10:,} more" if len(clashes) > 10 else ""
    return [
        f"Warning: labels that are nearly the same stay apart: {'; '.join(clashes[:10])}{more}."
    ]
