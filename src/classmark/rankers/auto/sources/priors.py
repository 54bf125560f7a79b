"""Evidence from the label alone, and from the text alone."""

from __future__ import annotations

import numpy as np

from classmark.arrays.rows import Rows
from classmark.rankers.auto.schema import Columns, Queries, Source


class Priors(Source):
    SIZE_COLUMNS = ("size",)

    def columns(self, queries: Queries, candidates: Rows) -> Columns:
        known, sizes = queries.batch.counts, self.sizes[candidates.ids]
        if queries.hidden is not None and self.index.holds_text:
            # A word that no other document has would be unknown, were this one new.
            known = known.where(self.index.frequencies[known.ids] > 1)
        share = known.lengths / np.maximum(queries.batch.all_counts.lengths, 1)
        return {
            "size": np.log1p(sizes),
            "unused": sizes == 0,
            "length": candidates.per_entry(np.log1p(queries.vectors.lengths)),
            "known": candidates.per_entry(share),
        }
