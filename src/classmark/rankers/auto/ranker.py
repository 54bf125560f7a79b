"""`auto`: candidates from neighbours, prototypes and names, scored by two small networks."""

from __future__ import annotations

import numpy as np

from classmark.analysis.analyzer import Features
from classmark.analysis.document import Batch
from classmark.analysis.table import refuse_other_kind
from classmark.arrays.ranking import Ranking
from classmark.arrays.rows import Rows
from classmark.index.index import Index
from classmark.rankers.auto.evidence import Witnesses
from classmark.rankers.auto.judge import Context, verdict
from classmark.rankers.auto.names import Names
from classmark.rankers.auto.network import corrections
from classmark.rankers.auto.overlap import with_copies, without_passages
from classmark.rankers.auto.recent import catch_up
from classmark.rankers.auto.wording import Reading
from classmark.rankers.ranker import Ranker, logistic
from classmark.runtime.arrays import Array
from classmark.runtime.errors import InputError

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
        counts = index.label_counts
        copies = np.pad(knowledge["copies"], (0, len(counts) - knowledge.length("copies")))
        distinct = np.maximum(counts - copies, counts > 0)
        self._witnesses = Witnesses(index, names, knowledge, catch_up(index, knowledge), distinct)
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
        odds, neighbours = self._odds(features)
        if not len(neighbours.ids):
            return odds
        known = self._witnesses.word_frequencies
        odds = without_passages(
            self.index, features, odds, neighbours, known, lambda rest: self._odds(rest)[0]
        )
        return with_copies(self.index, features, odds, neighbours)

    def _odds(self, reading: Reading) -> tuple[Rows, Ranking]:
        evidence, (first, second) = self._witnesses.hear(reading), self._networks
        scored, final = self._context.final(evidence, corrections(first, evidence.table))
        return verdict(scored, final, corrections(second, final.table)), evidence.neighbours

    def bounded(self, raw: Array) -> Array:
        return logistic(raw)
