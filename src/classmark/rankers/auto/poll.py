"""The nearest documents' votes, counted in several ways at once."""

from __future__ import annotations

import numpy as np

from classmark.arrays.ranking import Ranking, score_at
from classmark.arrays.rows import Rows
from classmark.index.index import Index
from classmark.runtime.arrays import Array

#: The ways to share out one vote among the neighbours.
SHARES = ("broad", "sharp", "sharpest", "first_ten")


class Poll:
    def __init__(self, index: Index, neighbours: Ranking) -> None:
        self.neighbours = neighbours
        self._carried = carried = index.labels_of(neighbours.ids)
        #: Every label of every neighbour, in a row for each document; and whose each entry is.
        self.ballots = Rows(
            carried.offsets[neighbours.offsets], carried.ids, None, len(index.labels)
        )
        self.voters = carried.row_of_entries()
        relative = neighbours.values / neighbours.per_entry(score_at(neighbours, 0))
        square = relative * relative
        eighth = np.square(square * square)
        first_ten = neighbours.place_of_entries() < 10
        votes = relative, square * relative, eighth, first_ten
        #: For each neighbour, its SHARES and then its similarity.
        self.weights = np.empty((len(relative), len(SHARES) + 1), np.float32)
        for place, vote in enumerate(votes):
            self.weights[:, place] = vote / neighbours.per_entry(
                neighbours.with_values(vote).row_sums()
            )
        self.weights[:, -1] = neighbours.values

    def tally(self, share: str) -> Rows:
        return self.ballots.with_values(self.weights[:, SHARES.index(share)][self.voters]).merged()

    def usual_label_count(self) -> Array:
        sharp = self.weights[:, SHARES.index("sharp")]
        return self.neighbours.with_values(sharp * self._carried.lengths).row_sums()
