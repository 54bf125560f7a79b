"""The one result type: rows whose entries are best first."""

from __future__ import annotations

import numpy as np

from classmark.base.arrays import Array, frozen
from classmark.kernels.top import select_best
from classmark.values.rows import Rows
from classmark.values.strings import Strings

#: For each document or query, ids with their scores in `values`, best first.
Ranking = Rows

_NO_NAMES = Strings.blank(0)


def best(
    scores: Rows | Array, limit: int, names: Strings | None = None, above: float = -np.inf
) -> Ranking:
    """The `limit` best of each sparse or dense row. Ties go to the lower name, or the lower id."""
    if isinstance(scores, Rows):
        (offsets, ids, values), width = scores.parts, scores.width
    else:
        width = scores.shape[1]
        offsets = frozen(np.arange(len(scores) + 1) * width, np.int64)
        ids, values = frozen((), np.uint32), frozen(scores, np.float32).ravel()
    if limit < 1:
        return Rows.empty(len(scores), width)
    limit = min(limit, width)
    size = min(len(values), limit * len(scores))
    out = np.zeros(len(offsets), np.int64), np.empty(size, np.uint32), np.empty(size, np.float32)
    ties = _NO_NAMES if names is None else names
    select_best(offsets, ids, values, int(limit), float(above), ties.data, ties.offsets, *out)
    return Rows(out[0], out[1][: out[0][-1]], out[2][: out[0][-1]], width)


def tie_order(names: Strings) -> Array:
    """The numbers of some names, in the order in which they win ties."""
    return best(np.zeros((1, len(names))), len(names), names).ids


def head(ranking: Ranking, limit: int) -> Ranking:
    return ranking.where(ranking.place_of_entries() < limit)


def score_at(ranking: Ranking, place: int, default: float = 0.0) -> Array:
    """Each row's score at a place, counted from 0, or `default` where the row is shorter."""
    scores = np.full(len(ranking), default, np.float32)
    long_enough = ranking.lengths > place
    scores[long_enough] = ranking.values[ranking.offsets[:-1][long_enough] + place]
    return scores


def padded(ranking: Ranking, width: int) -> tuple[Array, Array]:
    """Scores and ids as dense tables, padded with 0 and -1."""
    filled = np.arange(width) < ranking.lengths[:, None]
    scores, ids = np.zeros(filled.shape, np.float32), np.full(filled.shape, -1, np.int64)
    scores[filled], ids[filled] = ranking.values, ranking.ids
    return scores, ids
