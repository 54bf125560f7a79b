"""Evidence from a text's other likely labels: by co-occurrence, and by the vocabulary's tree."""

from __future__ import annotations

from functools import cached_property
from typing import ClassVar

import numpy as np

from classmark.arrays import blockwise
from classmark.arrays.axes import Axes, Axis, Shape
from classmark.arrays.ranking import Ranking, head, top_k
from classmark.arrays.rows import Rows
from classmark.index.index import Index
from classmark.rankers.auto.schema import Columns, Source, Trainer, TrainingSet
from classmark.rankers.negatives import kept_rows
from classmark.runtime import chunking, pool, spill
from classmark.runtime.arrays import offsets_of

_LEADERS, _COMPANIONS = 16, 32


class RelatedLabels(Source):
    AXES: ClassVar[Axes] = {"lifts": {"lifts": Shape(Axis.LABEL, Axis.LABEL)}}

    @classmethod
    def trainer(cls, training: TrainingSet) -> Trainer:
        index, labels = training.index, training.labels
        return lambda keep: {
            "lifts": _lifts(index, kept_rows(labels, keep), keep.sum()).arrays("lifts")
        }

    @cached_property
    def _tree(self) -> tuple[Rows, Rows]:
        broader = self.index.labels.broader.with_values(self.index.labels.broader.values)
        return broader, broader.transposed()

    def finalist_columns(self, chances: Ranking) -> Columns:
        leaders, bundle, (broader, narrower) = (
            head(chances, _LEADERS),
            self.parameters["lifts"],
            self._tree,
        )
        trained = leaders.with_width(bundle.length("lifts.offsets") - 1)
        lifts = Rows.stored(bundle, "lifts", leaders.width, only=trained.ids)
        columns = {"companions": np.cbrt(trained.times(lifts).at(chances))}
        if not len(broader.ids):
            return columns
        parents, itself = leaders.times(broader), leaders.at(chances) * broader.lengths[chances.ids]
        return columns | {
            "tree.children": parents.at(chances),
            "tree.grandchildren": parents.times(broader).at(chances),
            "tree.parents": leaders.times(narrower).at(chances),
            "tree.siblings": np.sqrt(np.maximum(parents.times(narrower).at(chances) - itself, 0)),
        }


def _lifts(index: Index, labels: Rows, documents: int) -> Rows:
    """Return, for each label, the others whose chance it changes most, and by how much."""
    counts, members = labels.column_counts().astype(np.float32), blockwise.transposed(labels)
    valued = blockwise.map_blocks(labels, lambda block, _: block.with_values(block.values))

    def strongest(span: slice) -> Rows:
        together = members.slice(span).times(valued)
        others = together.ids != together.row_of_entries() + span.start
        together = together.where(others & (together.values >= index.settings.least_documents))
        lift = together.values / together.per_entry(counts[span] + 2)
        lift -= counts[together.ids] / int(documents)
        chosen = top_k(together.with_values(np.abs(lift)), _COMPANIONS, index.labels.names)
        return chosen.with_values(together.with_values(lift).at(chosen))

    most = np.minimum(members.lengths * int(labels.lengths.max()), labels.width)
    spans = chunking.spans_by_cost(offsets_of(most), spill.block_size() // pool.thread_count() + 1)
    return Rows.concatenate(pool.parallel(strongest, spans))
