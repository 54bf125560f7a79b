"""An index of a matrix of numbers, sparse or dense, with no text. Column j is term j."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np
import xxhash

from classmark.base import pool
from classmark.base.errors import InputError
from classmark.features.analyzer import Features
from classmark.index.postings import SEGMENT_DOCUMENTS
from classmark.index.segment import Records, Segment
from classmark.index.snapshot import Index
from classmark.index.spaces import sparse_rows
from classmark.values.labels import Labels
from classmark.values.lexicon import Lexicon
from classmark.values.rows import Rows
from classmark.values.settings import BAYES, Settings
from classmark.values.strings import Strings


def matrix_rows(matrix: Any, settings: Settings) -> Rows:
    if hasattr(matrix, "tocsr"):
        rows = Rows.from_scipy(matrix)
    else:
        rows = sparse_rows(np.atleast_2d(np.asarray(matrix, np.float32)))
        rows = rows.where(rows.values != 0)
    if not np.isfinite(rows.values).all():
        raise InputError("There are NaN or infinite values in the matrix. Replace them first.")
    if settings.method in BAYES and rows.values.min(initial=0) < 0:
        raise InputError(f"Negative values in the matrix: {settings.method} takes counts.")
    return rows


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
    counts = matrix_rows(matrix, settings)
    if len(counts) != len(labels) or not len(labels) or not labels.lengths.all():
        raise InputError("The matrix needs rows, and at least one label for each.")
    cells = np.column_stack([counts.ids, counts.values.view(np.uint32)]).view(np.uint8).ravel()
    hashes = map(xxhash.xxh3_64_intdigest, Strings(cells, counts.offsets * 8).views())
    blank, fingerprints = Strings.blank(len(counts)), np.fromiter(hashes, np.uint64, len(counts))
    records = Records(_numerals(len(counts)), counts, labels, fingerprints, blank, blank)
    shares = pool.spans(len(counts), SEGMENT_DOCUMENTS, least=SEGMENT_DOCUMENTS)
    terms = Lexicon.of(Strings.of(map(str, range(counts.width))))
    names = Labels(None, Lexicon.of(_numerals(labels.width)))
    return Index(settings, terms, names, tuple(Segment.of(records.slice(s)) for s in shares))


def _numerals(count: int) -> Strings:
    """Numbers of one length, which sort as text the way they do as numbers."""
    digits = np.arange(count)[:, None] // 10 ** np.arange(len(str(count)))[::-1] % 10
    return Strings((digits + ord("0")).ravel(), np.arange(count + 1) * digits.shape[1])
