"""The weighting of a table: numbers scaled by their range, and categories as axes of their own."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from classmark.analysis.table import term_columns
from classmark.analysis.weighting import Weighting, document_frequencies
from classmark.arrays.bundle import Bundle
from classmark.arrays.lexicon import Lexicon
from classmark.arrays.rows import Rows
from classmark.runtime.arrays import Array
from classmark.runtime.errors import SettingError, did_you_mean
from classmark.settings.parsing import by_name
from classmark.settings.settings import BAYES, Settings

# Two rows that differ in a category are then as far apart as the ends of a numeric range.
_CATEGORY_LENGTH = 0.5**0.5


def numbers_in(counts: Rows, columns: int) -> Array:
    """Return the numeric cells, of shape (rows, columns). Every row has them all, in order."""
    every = len(counts.ids) == len(counts) * columns
    cells = counts.values if every else counts.values[counts.ids < columns]
    return cells.reshape(len(counts), columns)


def column_ranges(settings: Settings, parts: Sequence[Rows]) -> dict[str, Array]:
    """Return each numeric column's origin and span, and the value that fills a missing cell."""
    names = settings.numeric
    cells = np.concatenate([numbers_in(part, len(names)) for part in parts])
    filled = ~np.isnan(cells)
    fills = cells.sum(axis=0, dtype=np.float64, where=filled) / np.maximum(filled.sum(axis=0), 1)
    lows, spans = np.zeros(len(names)), np.ones(len(names))
    if settings.scale == "range":
        lows = np.nan_to_num(np.fmin.reduce(cells)).astype(np.float64)
        spans = np.nan_to_num(np.fmax.reduce(cells)) - lows
    for name, (low, high) in by_name(settings.ranges).items():
        if name not in names:
            raise SettingError(f"ranges: no numeric column is '{name}'.{did_you_mean(name, names)}")
        lows[names.index(name)], spans[names.index(name)] = low, high - low
    return {"lows": lows, "spans": spans, "fills": fills * (settings.method not in BAYES)}


class TableWeighting(Weighting):
    """Scales a table's cells. A constant column or an unknown category weighs nothing."""

    @classmethod
    def of(
        cls, settings: Settings, parts: Sequence[Rows], terms: Lexicon, ranges: Bundle,
        column_weights: Array | None,
    ) -> TableWeighting:  # fmt: skip
        """Fit on rows of cells. `column_weights` has a factor for each column."""
        spans, columns = ranges["spans"], term_columns(settings, terms)
        length = 1.0 if settings.method in BAYES else _CATEGORY_LENGTH
        scales = length * (document_frequencies(parts, len(terms)) > 0)
        scales[: len(spans)] = (spans > 0) / np.where(spans > 0, spans, 1)
        if column_weights is not None:
            scales *= column_weights[columns]
        arrays = {name: ranges[name] for name in ("lows", "fills")}
        arrays |= {"scales": scales, "columns": columns, "constants": np.array([0.0, 1.0, 1.0])}
        return cls(settings, Bundle(arrays))

    def blank(self, counts: Rows, queries: Rows) -> Array:
        if not self.settings.numeric:
            return np.asarray(queries.lengths == 0)
        numeric = counts.ids < len(self.settings.numeric)
        usable = ~np.isnan(counts.values) & (numeric | (self.scales[counts.ids] != 0))
        blank: Array = counts.where(usable).lengths == 0
        return blank

    def _weigh(self, counts: Rows, out: Array | None = None) -> Rows:
        lows, fills = self.statistics["lows"], self.statistics["fills"]
        values = np.empty(len(counts.ids), np.float32) if out is None else out
        if not len(lows):
            values[:] = self.scales.take(counts.ids)
            return counts.with_values(values)
        cells = numbers_in(counts, len(lows))
        if (missing := np.isnan(cells)).any():
            cells = np.where(missing, fills, cells)
        scaled = cells - lows
        scaled *= self.scales[: len(lows)]
        if self.settings.method == "bernoulli":
            scaled = scaled > 0
        if scaled.size == len(values):
            values[:] = scaled.ravel()
        else:
            values[:] = self.scales[counts.ids]
            values[counts.ids < len(lows)] = scaled.ravel()
        return counts.with_values(values)
