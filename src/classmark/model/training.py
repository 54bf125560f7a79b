"""Builds an index from a corpus, and tells the user what the corpus held."""

from __future__ import annotations

import os
from collections.abc import Sequence
from typing import Any

import numpy as np

from classmark.base import progress
from classmark.base.errors import InputError
from classmark.features.language import primary_language, stemmer
from classmark.formats.corpus import Corpus, as_batches
from classmark.index.intake import Intake, Tally
from classmark.index.segment import Sink
from classmark.index.snapshot import Index
from classmark.values.labels import Labels, compile_vocabulary
from classmark.values.lexicon import Lexicon
from classmark.values.settings import Settings
from classmark.values.vocabulary import Concept

Vocabulary = str | os.PathLike[str] | Sequence[Concept] | None

_EXAMPLES = 3


def build_index(documents: Any, settings: Settings, vocabulary: Vocabulary, sink: Sink) -> Index:
    stemmer(settings.language)  # An unknown language fails before any reading.
    intake = Intake(settings, Lexicon(), _labels(vocabulary, settings), sink)
    segments = intake.read(as_batches(documents))
    index = Index(settings, intake.terms, intake.labels, tuple(segments), sink=sink)
    refuse_unusable(documents, intake.tally, len(index))
    if not len(index.terms):
        raise InputError(
            f"Every text in {_name(documents)} is empty or has no words. "
            "If the text is in another column, name it with --text-column."
        )
    for line in summary(documents, intake.tally, index):
        progress.note(line)
    return index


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


def summary(documents: Any, tally: Tally, index: Index) -> list[str]:
    lines = list(map(str, documents.summary())) if isinstance(documents, Corpus) else []
    counts, names = index.label_counts, index.labels.names

    def commonest(labels: Any) -> str:
        chosen = labels[np.argsort(-counts[labels], kind="stable")[:_EXAMPLES]].tolist()
        return "; ".join(f"{names[label]} ({counts[label]:,})" for label in chosen)

    used = np.flatnonzero(counts)
    line = f"{counted(len(index), 'document')}, {counted(len(index.terms), 'term')}"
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
        spellings.setdefault(name.casefold(), []).append(name)
    clashes = [" and ".join(map(repr, group)) for group in spellings.values() if len(group) > 1]
    if not clashes:
        return []
    more = f", and {len(clashes) - 10:,} more" if len(clashes) > 10 else ""
    return [
        f"Warning: labels that differ only in case stay apart: {'; '.join(clashes[:10])}{more}."
    ]
