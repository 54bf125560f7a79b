"""Rankings of training documents by models that never saw them: what decisions are learned from."""

from __future__ import annotations

from dataclasses import dataclass
from functools import partial

import numpy as np

from classmark.analysis.analyzer import Features
from classmark.arrays.ranking import Ranking
from classmark.arrays.rows import Rows
from classmark.index.folds import content_order, fold_masks, scored_once, shuffled_keys
from classmark.index.index import Index
from classmark.rankers.registry import ranker_for
from classmark.runtime import chunking, pool, progress
from classmark.runtime.arrays import Array
from classmark.runtime.spill import release_freed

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


def held_masks(index: Index) -> list[Array]:
    """The documents to hold out in each round."""
    if len(index) <= _WHOLE:
        masks = fold_masks(index, _FOLDS)
    else:
        release_freed()
        keys = shuffled_keys(index.groups, index.settings.seed)
        masks = [keys < np.partition(keys, _SAMPLE)[_SAMPLE]]
    return [mask for mask in masks if mask.any()]


def training_side(index: Index, held: Array) -> Index:
    # With one distinct text there is nothing to hold out, and it is ranked as it stands.
    return index if held.all() else index.subset(~held)


def held_order(index: Index, masks: list[Array]) -> tuple[Array, Rows]:
    """The places of all rounds' documents that count, in content order, and their labels."""
    tried = np.concatenate([np.flatnonzero(mask) for mask in masks])
    order = np.argsort(np.argsort(content_order(index))[tried])
    order = order[scored_once(index)[tried[order]]]
    return order, index.labels_of(tried[order])


def held_out(index: Index, depth: int) -> HeldOut:
    rankings: list[Ranking] = []
    masks = held_masks(index)
    index.release()
    with progress.task("Trying held-out documents", len(masks)) as advance:
        for mask in masks:
            judge = ranker_for(training_side(index, mask))
            tried = Features(index.counts(np.flatnonzero(mask)))
            index.release()
            parts = map(tried.slice, chunking.turns(len(tried), len(tried)))
            rankings += pool.map_sequential(partial(judge.rank, limit=depth), parts)
            del judge
            advance(1)
    order, truth = held_order(index, masks)
    return HeldOut(Rows.concatenate(rankings).take(order), truth)
