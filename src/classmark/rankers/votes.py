"""The weight of each neighbour: the voting half of kNN, apart so that one search serves many."""

from __future__ import annotations

import numpy as np

from classmark.arrays.ranking import Ranking, padded, score_at
from classmark.arrays.rows import Rows
from classmark.index.spaces import Space
from classmark.kernels.gram import gram_matrices
from classmark.runtime.arrays import Array, frozen
from classmark.runtime.blas import single_threaded
from classmark.settings.settings import Settings

# Stored weights have seven digits, so a cosine this close to 1 is an exact match.
_ROUNDING = 5e-7
_CELLS_A_STEP = 1 << 19


def vote_shares(settings: Settings, space: Space, queries: Rows, neighbours: Ranking) -> Rows:
    """Each neighbour's part in the scores of its labels. But for ridge, a row's parts sum to 1."""
    if settings.vote == "ridge":
        return neighbours.with_values(_local_ridge(settings, space, neighbours))
    weights = neighbours.with_values(_weights(settings, space, queries, neighbours))
    totals = weights.row_sums()
    shares = weights.with_values(
        weights.values / weights.per_entry(np.where(totals > 0, totals, 1))
    )
    return shares.where(shares.values > 0)


def _similarities(settings: Settings, scores: Array) -> Array:
    return 1 / (1 - scores) if settings.similarity == "euclidean" else scores


def _weights(settings: Settings, space: Space, queries: Rows, neighbours: Ranking) -> Array:
    """Relative to the nearest neighbour's, so that none overflows and not all vanish."""
    if settings.vote == "majority":
        return np.ones(len(neighbours.ids))
    if settings.vote == "similarity":
        alike = neighbours.with_values(np.maximum(_similarities(settings, neighbours.values), 0))
        top = score_at(alike, 0)
        return np.asarray(
            (alike.values / alike.per_entry(np.where(top > 0, top, 1))) ** settings.power
        )
    distances = _distances(settings, space, queries, neighbours)
    least = np.full(len(neighbours), np.inf)
    np.minimum.at(least, neighbours.row_of_entries(), distances)
    least = neighbours.per_entry(least)
    if settings.vote == "gaussian":
        return np.asarray(np.exp((least**2 - distances**2) / (2 * settings.sigma**2)))
    return np.asarray(np.divide(least, distances, out=np.ones(len(least)), where=distances > 0))


def _distances(settings: Settings, space: Space, queries: Rows, neighbours: Ranking) -> Array:
    scores: Array = neighbours.values.astype(np.float64)
    if settings.similarity == "euclidean":
        return -scores
    if settings.similarity == "cosine":
        return np.where(scores < 1 - _ROUNDING, 1 - scores, 0)
    documents, places = np.unique(neighbours.ids, return_inverse=True)
    sizes = (
        neighbours.per_entry(queries.squared_norms())
        + space.rows(documents).squared_norms()[places]
    )
    squares = sizes - 2 * scores
    distances: Array = np.sqrt(squares * (squares > _ROUNDING * sizes))
    return distances


def _local_ridge(settings: Settings, space: Space, neighbours: Ranking) -> Array:
    k = int(neighbours.lengths.max(initial=0))
    if not k:
        return np.zeros(0)
    step, weights = max(1, _CELLS_A_STEP // k**2), []
    for first in range(0, len(neighbours), step):
        part = neighbours.slice(slice(first, first + step))
        scores, ids = padded(part, k)
        real = ids >= 0
        kernel = _among(space.rows(part.ids), part.offsets, k)
        if settings.similarity == "euclidean":
            sizes = np.einsum("qii->qi", kernel)
            squares = np.maximum(sizes[:, :, None] + sizes[:, None, :] - 2 * kernel, 0)
            kernel = real[:, :, None] * real[:, None, :] / (1 + np.sqrt(squares))
        kernel += settings.ridge * np.eye(k)
        targets = _similarities(settings, scores.astype(np.float64)) * real
        with single_threaded():
            weights.append(np.linalg.solve(kernel, targets[:, :, None])[:, :, 0][real])
    return np.concatenate(weights)


def _among(rows: Rows, groups: Array, k: int) -> Array:
    """For each group of rows, their dot products with each other."""
    products = np.zeros((len(groups) - 1, k, k))
    longest = int(np.diff(rows.offsets[groups]).max(initial=0))
    links = np.empty(longest + 1, np.int64), np.empty(longest + 1, np.int64)
    gram_matrices(*rows.parts, frozen(groups), np.zeros(rows.width, np.int64), *links, products)
    return products
