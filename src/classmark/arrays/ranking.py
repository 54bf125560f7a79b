"""The one result type: rows whose entries are best first."""

from __future__ import annotations

import numpy as np

from classmark.arrays.rows import Rows, outputs
from classmark.arrays.strings import Strings
from classmark.kernels.top import select_best, values_at
from classmark.runtime.arrays import Array, frozen, offsets_of, sealed

#: For each document or query, ids with their scores in `values`, best first.
Ranking = Rows

_WORTH_A_SORT = 16
_NO_NAMES, _NO_IDS = Strings.blank(0), frozen((), np.uint32)


def top_k(
    scores: Rows | Array, limit: int, names: Strings | None = None, above: float = -np.inf
) -> Ranking:
    """Return each sparse or dense row's `limit` best. Ties go to the lower name, or id."""
    count = len(scores)
    if isinstance(scores, Rows):
        (offsets, ids, values), width = scores.parts, scores.width
    else:
        width = scores.shape[1]
        offsets = sealed(np.arange(count + 1, dtype=np.int64) * width)
        ids, values = _NO_IDS, frozen(scores, np.float32).ravel()
    if limit < 1:
        return Rows.empty(count, width)
    limit = int(min(limit, width))
    if not isinstance(scores, Rows) and 2 * limit >= width and count >= _WORTH_A_SORT:
        return _by_sort(values.reshape(count, width), limit, names, above)
    out = outputs(count, min(len(values), limit * count))
    ties = _NO_NAMES if names is None else names
    select_best(offsets, ids, values, limit, float(above), ties.data, ties.offsets, *out)
    return Rows.filled(*out, width)


def _by_sort(scores: Array, limit: int, names: Strings | None, above: float) -> Ranking:
    """Rank (rows, columns) scores by sorting, which beats a heap when most are kept."""

    def flipped(bits: Array) -> Array:
        """Map float bits to integers in the same order. The map is its own inverse."""
        return np.asarray(bits ^ (bits >> 31 & 0x7FFFFFFF))

    order = np.arange(scores.shape[1]) if names is None else tie_order(names)
    keys = flipped((0 - scores.take(order, 1)).view(np.int32)).astype(np.int64) << 32
    keys |= np.arange(len(order))  # The low half settles ties.
    keys.sort(axis=1)
    keys = keys[:, :limit].ravel()
    values = 0 - flipped((keys >> 32).astype(np.int32)).view(np.float32)
    offsets = np.arange(len(scores) + 1) * limit
    return Rows(offsets, order.take(keys & 0xFFFFFFFF), values, len(order)).where(values > above)


def tie_order(names: Strings) -> Array:
    """Return the numbers of the names, in the order in which they win ties."""
    return top_k(np.zeros((1, len(names))), len(names), names).ids


def head(ranking: Ranking, limit: int) -> Ranking:
    if ranking.longest <= limit:
        return ranking
    return ranking.runs(ranking.offsets[:-1], offsets_of(np.minimum(ranking.lengths, limit)))


def score_at(ranking: Ranking, place: int, default: float = 0.0) -> Array:
    """Return each row's score at a rank from 0, or `default` where the row is shorter."""
    scores = np.empty(len(ranking), np.float32)
    values_at(ranking.offsets, ranking.values, int(place), float(default), scores)
    return scores


def padded(ranking: Ranking, width: int) -> tuple[Array, Array]:
    """Return scores and ids as (rows, width) arrays, padded with 0 and -1."""
    filled = np.arange(width) < ranking.lengths[:, None]
    scores, ids = np.zeros(filled.shape, np.float32), np.full(filled.shape, -1, np.int64)
    scores[filled], ids[filled] = ranking.values, ranking.ids
    return scores, ids
