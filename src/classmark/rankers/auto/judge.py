"""From evidence to log-odds, in two passes: each label alone, then beside the document's others."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from classmark.arrays.bundle import Bundle
from classmark.arrays.ranking import Ranking, head, score_at, top_k
from classmark.arrays.rows import Rows
from classmark.rankers.auto.evidence import Evidence, as_table
from classmark.rankers.auto.network import Table
from classmark.rankers.ranker import logistic
from classmark.runtime.arrays import Array
from classmark.vocabulary.labels import Labels

_FINALISTS, _LEADERS = 40, 16


@dataclass(frozen=True)
class Final:
    """The best candidates of the first pass, with their evidence and context."""

    finalists: Ranking
    table: Table
    #: Each finalist's place among all candidates.
    places: Array


class Context:
    """What a document's leading labels say of each other, by co-occurrence and hierarchy."""

    def __init__(self, labels: Labels, knowledge: Bundle) -> None:
        self._labels, self._knowledge = labels, knowledge
        self._broader = labels.broader.with_values(labels.broader.values)
        self._narrower = self._broader.transposed()

    def final(self, evidence: Evidence, corrections: Array) -> tuple[Rows, Final]:
        """All candidates with their first-pass log-odds, and the finalists."""
        guessed = evidence.candidates
        scored = guessed.with_values(guessed.values + corrections)
        finalists = top_k(scored, _FINALISTS, self._labels.names)
        odds, chances = finalists.values, finalists.with_values(logistic(finalists.values))
        leaders = head(chances, _LEADERS)
        trained = leaders.with_width(self._knowledge.length("counts"))
        companions = Rows.stored(self._knowledge, "companions", leaders.width, only=trained.ids)
        columns = {
            "odds": odds,
            "behind_first": odds - finalists.per_entry(score_at(finalists, 0)),
            "behind_second": odds - finalists.per_entry(score_at(finalists, 1, -9)),
            "place": np.log1p(finalists.place_of_entries()),
            "expected": finalists.per_entry(np.log(chances.row_sums() + 0.01)),
            "companions": np.cbrt(trained.times(companions).at(finalists)),
        }
        if len(self._broader.ids):
            parents = leaders.times(self._broader)
            itself = leaders.at(finalists) * self._broader.lengths[finalists.ids]
            siblings = parents.times(self._narrower).at(finalists) - itself
            columns |= {
                "children": parents.at(finalists),
                "grandchildren": parents.times(self._broader).at(finalists),
                "parents": leaders.times(self._narrower).at(finalists),
                "siblings": np.sqrt(np.maximum(siblings, 0)),
            }
        within_row = scored.with_values(scored.place_of_entries()).at(finalists).astype(np.int64)
        places = within_row + finalists.per_entry(scored.offsets[:-1])
        values, names = as_table(columns)
        table = Table(
            np.hstack([evidence.table.values[places], values]), evidence.table.columns + names
        )
        return scored, Final(finalists, table, places)


def verdict(scored: Rows, final: Final, corrections: Array) -> Rows:
    """Every candidate's log-odds."""
    settled = final.finalists.values + corrections
    # The other candidates stay behind the finalists, in their own order.
    lowest = -final.finalists.with_values(-settled).row_maxima(-np.inf)
    bar = score_at(final.finalists, _FINALISTS - 1)
    odds = scored.values - scored.per_entry(np.maximum(bar - lowest, 0))
    odds[final.places] = settled
    return scored.with_values(odds)
