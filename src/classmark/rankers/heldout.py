"""Rankings of training documents by models that never saw them: what decisions are learned from."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from classmark.base import progress
from classmark.base.arrays import Array
from classmark.features.analyzer import Features
from classmark.index.folds import assign_folds, content_order, shuffled_keys
from classmark.index.memory import release_freed
from classmark.index.snapshot import Index
from classmark.rankers.registry import ranker_for
from classmark.values.ranking import Ranking
from classmark.values.rows import Rows

_FOLDS = 5
#: A corpus up to this size is held out whole, fold by fold.
_WHOLE = 12_000
#: From a larger one, this many documents are held out once.
_SAMPLE = 3_000


@dataclass(frozen=True)
class HeldOut:
    ranking: Ranking
    truth: Rows

    @property
    def right(self) -> Array:
        """For each entry of the ranking, whether it is a true label."""
        return self.truth.contains(self.ranking)


def held_out(index: Index, depth: int) -> HeldOut:
    """The documents come in a random order that their content alone settles."""
    if len(index) <= _WHOLE:
        folds = assign_folds(index, _FOLDS)
        masks = [folds == fold for fold in range(_FOLDS)]
    else:
        release_freed()
        keys = shuffled_keys(index.fingerprints, index.settings.seed)
        masks = [keys < np.partition(keys, _SAMPLE)[_SAMPLE]]
    masks = [mask for mask in masks if mask.any() and not mask.all()]
    # With one distinct text there is nothing to hold out, and it is ranked as it stands.
    rankings, documents = [], [np.flatnonzero(mask) for mask in masks] or [np.arange(len(index))]
    with progress.task("Trying held-out documents", len(documents)) as advance:
        for mask, own in zip(masks or [None], documents, strict=True):
            judge = ranker_for(index if mask is None else index.subset(~mask))
            rankings.append(judge.rank(Features(index.counts(own)), depth))
            del judge
            advance(1)
    tried = np.concatenate(documents)
    order = np.argsort(np.argsort(content_order(index))[tried])
    return HeldOut(Rows.concatenate(rankings).take(order), index.labels_of(tried[order]))
