"""`auto`: candidates from neighbours, prototypes and names, scored by two small networks."""

from __future__ import annotations

from classmark.base.arrays import Array
from classmark.base.errors import InputError
from classmark.features.analyzer import Features
from classmark.features.table import refuse_other_kind
from classmark.index.snapshot import Index
from classmark.rankers.auto.evidence import Witnesses
from classmark.rankers.auto.judge import Context, verdict
from classmark.rankers.auto.names import Names
from classmark.rankers.auto.recent import catch_up
from classmark.rankers.auto.wording import Reading
from classmark.rankers.ranker import Ranker, logistic
from classmark.values.document import Batch
from classmark.values.rows import Rows

_DOCUMENTS_A_CHUNK = 128


class Auto(Ranker):
    """Raw scores are calibrated log-odds."""

    def __init__(self, index: Index) -> None:
        super().__init__(index)
        _ = index.searcher  # Built here, before any thread needs it.
        names = Names(index)
        if "auto.second" not in index.learned_parts:
            from classmark.rankers.auto.training import train

            train(index, names)
        parts = index.learned_parts
        knowledge, self._networks = (
            parts["auto.knowledge"],
            (parts["auto.first"], parts["auto.second"]),
        )
        self._witnesses = Witnesses(
            index, names, knowledge, catch_up(index, knowledge), index.label_counts
        )
        self._context = Context(index.labels, knowledge)

    @property
    def chunk_size(self) -> int:
        return _DOCUMENTS_A_CHUNK

    def features(self, batch: Batch) -> Reading:
        refuse_other_kind(batch, self.settings)
        return Reading.of(self.index, batch.titles, batch.texts)

    def raw_scores(self, features: Features) -> Rows:
        if not isinstance(features, Reading):
            raise InputError("auto needs text, and not only counts. Choose another method.")
        evidence, (first, second) = self._witnesses.hear(features), self._networks
        return verdict(evidence, *self._context.final(evidence, first), second)

    def bounded(self, raw: Array) -> Array:
        return logistic(raw)
