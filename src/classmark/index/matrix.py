"""An index of a matrix of numbers, sparse or dense, with no text. Column j is term j."""

from __future__ import annotations

from dataclasses import replace
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np

from classmark.analysis.analyzer import Features
from classmark.arrays.bundle import Bundle
from classmark.arrays.lexicon import Lexicon, hash_table
from classmark.arrays.rows import Rows
from classmark.arrays.strings import Strings
from classmark.index.checked import checked_rows
from classmark.index.index import Index
from classmark.index.postings import SEGMENT_DOCUMENTS
from classmark.index.segment import Records, Segment
from classmark.kernels.matrices import hash_rows
from classmark.runtime import chunking
from classmark.runtime.arrays import Array, frozen
from classmark.runtime.errors import InputError
from classmark.settings.settings import BAYES, Settings
from classmark.vocabulary.labels import Labels


def matrix_rows(matrix: Any, settings: Settings, keep: bool = False) -> Rows:
    method = settings.method
    return checked_rows(matrix, keep=keep, counts_for=method if method in BAYES else None)


def matrix_features(index: Index, matrix: Any) -> Features:
    """What the rankers of an index from `index_of_matrix` take."""
    rows = matrix_rows(matrix, index.settings)
    if rows.width != len(index.terms):
        raise InputError(f"The matrix has {rows.width} columns, and the model {len(index.terms)}.")
    return Features(rows)


def index_of_matrix(matrix: Any, labels: Rows, settings: Settings) -> Index:
    """Values are used as they stand, unless tf, idf or norm was set.

    `labels` has each row's label numbers, at least one. Rows and labels are named by their
    numbers, so ties go to the lower number.
    """
    settings = replace(settings, kind="matrix").changed({})
    if settings.method in ("auto", "categorical"):
        raise InputError(f"{settings.method} cannot learn from a matrix. Choose another method.")
    counts = matrix_rows(matrix, settings, keep=True)
    if len(counts) != len(labels) or not len(labels) or not labels.lengths.all():
        raise InputError("The matrix needs rows, and at least one label for each.")
    blank = Strings.blank(len(counts))
    records = Records(_numerals(len(counts)), counts, labels, _fingerprints(counts), blank, blank)
    shares = chunking.spans(len(counts), SEGMENT_DOCUMENTS, least=SEGMENT_DOCUMENTS)
    terms = Lexicon([_ColumnNames(counts.width)])
    names = Labels(None, Lexicon.of(_numerals(labels.width)))
    return Index(settings, terms, names, tuple(Segment.of(records.slice(s)) for s in shares))


class _ColumnNames(Bundle):
    """A lexicon's part, spelled out only to be saved or shown: fit and predict go by number."""

    def __init__(self, count: int) -> None:
        self._count = count

    @cached_property
    def _arrays(self) -> dict[str, Array]:  # type: ignore[override]
        table = hash_table(_column_names(self._count))
        return {name: frozen(array) for name, array in table.items()}

    def length(self, name: str) -> int:
        return self._count + 1 if name == "keys.offsets" else super().length(name)


def _fingerprints(rows: Rows) -> Array:
    hashes = np.empty(len(rows), np.uint64)
    hash_rows(rows.offsets, rows.ids, rows.values.view(np.uint32), hashes)
    return hashes


def _digits(count: int) -> Array:
    """The numbers below `count` as rows of characters, with leading zeros."""
    places = len(str(count))
    digits = np.empty((count, places), np.uint8)
    for place in range(places):
        cycle = np.frombuffer(b"0123456789", np.uint8)[: count // 10**place + 1].repeat(10**place)
        digits[:, -1 - place] = np.tile(cycle, count // len(cycle) + 1)[:count]
    return digits


def _numerals(count: int) -> Strings:
    """Numbers of one length, which sort as text the way they do as numbers."""
    digits = _digits(count)
    return Strings(digits.ravel(), np.arange(count + 1) * digits.shape[1])


def _column_names(count: int) -> Strings:
    """Numbers as people write them, without leading zeros."""
    digits = _digits(count)
    edges = [0, *(10**place for place in range(1, digits.shape[1])), count]
    parts = [digits[start:stop, -size:] for size, (start, stop) in enumerate(pairwise(edges), 1)]
    return Strings.concatenate(
        [Strings(p.ravel(), np.arange(len(p) + 1) * p.shape[1]) for p in parts]
    )
