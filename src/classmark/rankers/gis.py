"""The generalized instance set: several local prototypes a label."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from classmark.arrays.bundle import Arrays, Bundle, Parameters
from classmark.arrays.ranking import Ranking
from classmark.arrays.rows import Rows
from classmark.index.folds import content_order
from classmark.index.index import Index
from classmark.index.postings import Searcher
from classmark.index.spaces import Space, is_sparse, scanner
from classmark.kernels.gis import POSITIVE, grow_prototypes
from classmark.rankers.ranker import TableRanker, TermWeights
from classmark.rankers.weights import weighted_sums, weights_of
from classmark.runtime import chunking, pool, progress
from classmark.runtime.arrays import Array, frozen

_CELLS_A_CHUNK = 1 << 20
# A kernel call makes this many prototypes at most, so that Ctrl-C lands soon.
_PROTOTYPES_A_CALL = 128
_ENTRIES_A_CALL = 1 << 19
_SEEDS_A_CHUNK = 4000


class Gis(TableRanker):
    """A label's score is the sum over its prototypes of max(cosine, 0) x Assoc.

    Where they add up to one vector, it is the cosine with that.
    """

    def __init__(self, index: Index, parameters: Parameters) -> None:
        super().__init__(index, parameters)
        self._sphere = parameters.get("gis.sphere")
        tables = (parameters[name] for name in ("gis", "gis.newcomers") if name in parameters)
        self.tables = [table for table in tables if table.length("owners")]

    @classmethod
    def fit(cls, index: Index) -> Parameters:
        vectors, parameters = index.vectors(), {}
        if index.settings.similarity == "euclidean":
            parameters["gis.sphere"] = index.keep(_sphere(vectors))
        vectors = _unit(vectors, parameters.get("gis.sphere"))
        # Where no cosine can be negative, a sum of cosines is one dot product.
        summed = index.settings.clip and vectors.values.min(initial=0) >= 0
        return parameters | {"gis": index.keep(_table(*label_prototypes(index, vectors, summed)))}

    @classmethod
    def update(cls, parameters: Parameters, before: Index, after: Index) -> Parameters:
        """A label with no documents loses its prototypes, and a new one has its documents' mean."""
        table, sphere = parameters["gis"], parameters.get("gis.sphere")
        if not (used := after.label_counts[table["owners"]] > 0).all():
            prototypes = Rows.stored(table, "weights", len(used)).transposed()
            table = after.keep(_table(prototypes.take(np.flatnonzero(used)), table["owners"][used]))
        labels = np.setdiff1d(np.flatnonzero(after.label_counts), table["labels"])
        members = after.label_rows.transposed().take(labels)
        vectors = _unit(after.weighting.documents(after.counts(members.ids)), sphere)
        means = Rows(members.offsets, np.arange(len(vectors)), None, len(vectors)).times(vectors)
        return {"gis": table, "gis.newcomers": after.keep(_table(means.unit(), labels))}

    @property
    def chunk_size(self) -> int:
        return min(super().chunk_size, 1 + _CELLS_A_CHUNK // self.tables[0].length("owners"))

    def _scores(self, queries: Rows) -> Array:
        points, scores = (
            _unit(queries, self._sphere),
            np.zeros((len(queries), len(self.index.labels))),
        )
        for table in self.tables:
            parts = weighted_sums(points, table, "weights", np.zeros(table.length("owners")))
            np.maximum(parts, 0, out=parts)
            if table.length("labels") < table.length("owners"):
                parts = np.add.reduceat(parts, table["firsts"], axis=1)
            scores[:, table["labels"]] = parts
        return scores

    def bounded(self, raw: Array) -> Array:
        return np.clip(raw, 0, 1)

    def profile(self, label: int) -> TermWeights:
        """The label's prototypes, summed by their Assoc."""
        weights = np.zeros(len(self.index.terms))
        for table in self.tables:
            sums = weights_of(table, "weights", table["owners"] == label)[
                self._sphere is not None :
            ]
            weights[: len(sums)] += sums
        return TermWeights.of("weight", weights)


def _unit(vectors: Rows, sphere: Bundle | None) -> Rows:
    return vectors.unit() if sphere is None else _lifted(vectors, sphere)


def _table(prototypes: Rows, owners: Array) -> Arrays:
    labels, firsts = np.unique(owners, return_index=True)
    arrays = {"owners": owners, "labels": labels, "firsts": firsts}
    return prototypes.transposed().arrays("weights") | arrays


def _sphere(vectors: Rows) -> Arrays:
    """The middle of the data on the axes that most rows use, and the rows' distance from it."""
    means = vectors.column_sums() / len(vectors)
    axes = np.flatnonzero(2 * vectors.column_counts() > len(vectors))
    radius = np.sqrt(max(vectors.squared_norms().mean() - means[axes] @ means[axes], 0)) or 1.0
    return {"axes": axes, "centre": means[axes], "radius": np.array([radius])}


def _lifted(vectors: Rows, sphere: Bundle) -> Rows:
    """Points as directions, by stereographic projection: near points get a high cosine.

    The new axis comes first, so that it stays put when terms are added.
    """
    count, axes, (radius,) = len(vectors), sphere["axes"], sphere["radius"]
    steps = np.arange(count + 1)
    back = Rows(steps * len(axes), np.tile(axes, count), np.tile(-sphere["centre"], count), 0)
    moved = Rows.beside([vectors, back]).merged()
    squares = moved.squared_norms()
    values = moved.values * moved.per_entry(2 * radius / (radius**2 + squares))
    heights = Rows(steps, np.zeros(count), (radius**2 - squares) / (radius**2 + squares), 1)
    return Rows.beside([heights, Rows(moved.offsets, moved.ids + 1, values, moved.width + 1)])


def label_prototypes(index: Index, vectors: Rows, summed: bool) -> tuple[Rows, Array]:
    """Each prototype as its unit vector times its Assoc, and its label. `vectors` are unit rows.

    With `summed`, each label's prototypes are added up into one unit vector. The sum's own length
    says only how much the prototypes overlap, and would decide between labels.
    """
    pools = _pools(index, vectors)
    order = content_order(index)
    members = index.label_rows.take(order).transposed()

    def grow_share(span: slice) -> tuple[Rows, Array]:
        grower, parts = _Grower(index, vectors, pools), [Rows.empty(0, vectors.width)]
        counts = np.zeros(span.stop - span.start, np.int64)
        for label in range(span.start, span.stop):
            seeds = order[members.ids[members.offsets[label] : members.offsets[label + 1]]]
            if len(seeds):
                cover = Rows.concatenate(list(grower.cover(seeds)))
                parts.append(
                    Rows([0, len(cover.ids)], *cover.parts[1:], cover.width) if summed else cover
                )
                counts[label - span.start] = len(parts[-1])
            advance(len(seeds))
        grown = Rows.concatenate(parts)
        owners = np.repeat(np.arange(span.start, span.stop), counts)
        return grown.merged().unit() if summed else grown, owners

    with progress.task("Growing prototypes", len(members.ids)) as advance:
        shares = pool.parallel(grow_share, chunking.spans_by_cost(members.offsets, _SEEDS_A_CHUNK))
    return Rows.concatenate([rows for rows, _ in shares]), np.concatenate([o for _, o in shares])


def _pools(index: Index, vectors: Rows) -> Ranking:
    """Each document's nearest documents, itself among them."""
    settings = index.settings
    size = min(max(settings.pool, settings.k), len(index))
    space: Space
    if size < len(index) and (settings.kind == "text" or is_sparse(vectors)):
        space = Searcher.of(vectors, index.ids)
    else:
        space = scanner(vectors, index.ids, "dot")
    return space.search(vectors, size)


class _Grower:
    """One thread's room for growing prototypes."""

    def __init__(self, index: Index, vectors: Rows, pools: Ranking) -> None:
        settings, width = index.settings, vectors.width
        k = min(settings.k, len(index))
        self._inputs = (*vectors.parts, *pools.parts)
        self._rule = float(settings.eta), settings.form == "widrow-hoff", settings.clip
        self._states = np.zeros(len(index), np.uint8)
        self._room = (
            np.zeros(width, np.float32), np.empty(width + 1, np.uint32), np.zeros(width, np.uint8),
            np.empty((2, k), np.uint32), np.empty(k, np.float32),
        )  # fmt: skip
        entries = width + _ENTRIES_A_CALL
        self._out = (
            np.zeros(_PROTOTYPES_A_CALL + 1, np.int64), np.empty(entries, np.uint32),
            np.empty(entries, np.float32), np.empty(_PROTOTYPES_A_CALL, np.int64),
        )  # fmt: skip
        self._width = width

    def cover(self, positives: Array) -> Iterator[Rows]:
        """One label's prototypes. Seeds are taken in the order given."""
        self._states[:] = 0
        self._states[positives] = POSITIVE
        offsets, ids, values, among = self._out
        seeds, done = frozen(positives, np.int64), np.zeros(2, np.int64)
        while len(seeds):
            grow_prototypes(
                *self._inputs, seeds, self._states, *self._rule, *self._room, *self._out, done
            )
            seeds, made = seeds[done[0] :], done[1]
            used = slice(offsets[made])
            grown = Rows(offsets[: made + 1].copy(), ids[used].copy(), values[used], self._width)
            norms = grown.row_norms()
            factors = among[:made] / len(positives) / np.where(norms > 0, norms, 1)
            yield grown.with_values(grown.values * grown.per_entry(factors.astype(np.float32)))
