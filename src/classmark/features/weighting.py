"""From raw counts to weights: term frequency, inverse document frequency and length."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from classmark.base import pool
from classmark.base.arrays import Array
from classmark.kernels.sparse import weigh
from classmark.values.bundle import Bundle
from classmark.values.rows import Rows
from classmark.values.settings import Settings

_ENTRIES_A_CHUNK = 1 << 22


def inverse_frequency(kind: str, frequencies: Array, documents: int) -> Array:
    weights: Array
    if kind == "plain":
        weights = np.log(documents / frequencies)
    elif kind == "smooth":
        weights = np.log((1 + documents) / (1 + frequencies)) + 1
    elif kind == "bm25":
        weights = np.log1p((documents - frequencies + 0.5) / (frequencies + 0.5))
    else:
        weights = np.ones(len(frequencies))
    return weights


def document_frequencies(parts: Sequence[Rows], width: int) -> Array:
    frequencies = np.zeros(width, np.int64)
    for part in parts:
        frequencies[: part.width] += part.column_counts()
    return frequencies


class Weighting:
    """A term that no training document has weighs nothing, and so is ignored."""

    def __init__(self, settings: Settings, statistics: Bundle) -> None:
        self.settings = settings
        self.statistics = statistics
        self.scales = statistics["scales"]
        self._unseen, self._mean_length, self._mean_norm = statistics["constants"].tolist()

    @classmethod
    def fit(
        cls, settings: Settings, parts: Sequence[Rows], width: int, stretch: Array | None = None
    ) -> Weighting:
        """Learn from rows of counts. `stretch` multiplies each term's weight; 0 removes it.

        Its last value is for all terms that it does not reach.
        """
        documents = max(1, sum(map(len, parts)))
        frequencies = document_frequencies(parts, width)
        by_frequency = np.arange(1, frequencies.max(initial=1) + 1)
        table = np.append(0, inverse_frequency(settings.idf, by_frequency, documents))
        scales = table.astype(np.float32)[frequencies]
        if settings.kind == "matrix" and settings.idf == "none":
            scales[:] = 1  # A matrix's columns are all features, even the empty ones.
        # Statistics that outlive an update treat a later term as one seen once.
        constants = [table[1], 1.0, 1.0]
        if stretch is not None:
            scales *= stretch.take(np.arange(width), mode="clip")
            constants[0] *= stretch[-1]

        def so_far() -> Weighting:
            return cls(settings, Bundle({"scales": scales, "constants": np.array(constants)}))

        if settings.tf == "bm25":
            constants[1] = sum(so_far()._lengths(part).sum() for part in parts) / documents or 1.0
        if settings.norm == "pivoted":
            norms = (so_far()._weigh(part, "none").row_norms().sum() for part in parts)
            constants[2] = sum(norms) / documents or 1.0
        return so_far()

    def documents(self, counts: Rows) -> Rows:
        """A weight for each entry of `counts`, zeros included."""
        shares = pool.spans_by_cost(counts.offsets, _ENTRIES_A_CHUNK)
        values = np.empty(len(counts.ids), np.float32)

        def weigh_share(span: slice) -> None:
            out = values[counts.offsets[span.start] : counts.offsets[span.stop]]
            self._weigh(counts.slice(span), self.settings.norm, out)

        pool.parallel(weigh_share, shares)
        return counts.with_values(values)

    def queries(self, counts: Rows) -> Rows:
        """Weights for texts that are matched against the documents, without the zeros."""
        plain = self.settings.tf == "bm25" and self.settings.similarity == "dot"
        weights = counts if plain else self.documents(counts)
        return weights.where(weights.values != 0)

    def blank(self, counts: Rows, queries: Rows) -> Array:
        """Which documents give the model nothing to go on. In a matrix, zeros are values."""
        blank: Array = (queries.lengths == 0) & (self.settings.kind != "matrix")
        return blank

    def _lengths(self, counts: Rows) -> Array:
        known = counts.with_width(len(self.scales))
        return known.where(self.scales[known.ids] != 0).row_sums()

    def _weigh(self, counts: Rows, norm: str, out: Array | None = None) -> Rows:
        settings, raw = self.settings, counts.values
        values = np.empty(len(raw), np.float32) if out is None else out
        if settings.tf in ("log", "log10"):
            (np.log if settings.tf == "log" else np.log10)(
                np.maximum(raw, 1, out=values), out=values
            )
            # Below 1, as with a light title, the count itself continues the curve to 0.
            values += 1 if raw.min(initial=1) >= 1 else np.minimum(raw, 1)
        elif settings.tf == "bm25":
            relative = 1 - settings.b + settings.b * self._lengths(counts) / self._mean_length
            values[:] = raw * (settings.k1 + 1) / (raw + counts.spread(settings.k1 * relative))
        else:
            values[:] = raw > 0 if settings.tf == "binary" else raw
        weigh(counts.offsets, counts.ids, values, self.scales, self._unseen, norm == "cosine")
        if norm == "pivoted":
            norms = counts.with_values(values).row_norms()
            pivoted = (1 - settings.slope) * self._mean_norm + settings.slope * norms
            values /= counts.spread(np.where(pivoted > 0, pivoted, 1))
        return counts.with_values(values)
