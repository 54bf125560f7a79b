"""Tries many candidates on one held-out fold, and does once the work that they have in common.

All that is learned comes from the training side's own index. The held-out side is raw counts.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np

from classmark.analysis.analyzer import Features
from classmark.arrays.bundle import Bundle
from classmark.arrays.ranking import Ranking, head, top_k
from classmark.arrays.rows import Rows
from classmark.index.feature_weights import fit_weighting
from classmark.index.folds import Split
from classmark.index.index import Index
from classmark.index.intake import recounted
from classmark.prediction.classifier import Classifier
from classmark.rankers.decision import Decision, HeldOut, decision_depth, learn_rule
from classmark.rankers.knn import Knn, tally_votes
from classmark.rankers.ranker import fit_ranker
from classmark.runtime import chunking, pool
from classmark.runtime.arrays import Array
from classmark.settings.settings import Settings

#: The truth, the decision and the ranking of a fold's documents.
Outcome = tuple[Rows, Ranking, Ranking]

# Neither the weights of documents nor their neighbours depend on these.
_SCORING = "k vote power sigma ridge alpha beta clip form eta pool cost thresholds calibrate"
# More neighbours than this are found a few documents at a time, and not kept.
_KEPT_NEIGHBOURS = 2000


def weighting_of(settings: Settings) -> Settings:
    """Candidates for which this is equal share their weights and their search."""
    return replace(settings, **{key: getattr(Settings, key) for key in _SCORING.split()})


class Fold:
    """For candidates with one `weighting_of`. `index` is the whole corpus under any of them."""

    def __init__(self, index: Index, held: Array, candidates: Sequence[Settings]) -> None:
        self._training, self._candidates = fit_weighting(index.subset(~held)), candidates
        self._features = Features(index.counts(np.flatnonzero(held)))

    def _variant(self, settings: Settings) -> Index:
        """The training side under a candidate. Its statistics and lists are shared."""
        return replace(self._training, settings=settings)

    @cached_property
    def _search(self) -> tuple[Knn, Ranking]:
        kept = (settings for settings in self._candidates if settings.k <= _KEPT_NEIGHBOURS)
        knn = Knn(self._variant(max(kept, key=lambda settings: settings.k)), {})
        return knn, knn.neighbours(self._features)

    def rank(self, settings: Settings, depth: int) -> Ranking:
        if not settings.traits.votes or settings.k > _KEPT_NEIGHBOURS:
            return fit_ranker(self._variant(settings)).rank(self._features, depth)
        knn, neighbours = self._search
        names = knn.index.labels.names

        def vote(span: slice) -> Ranking:
            votes = knn.votes(self._features.slice(span), neighbours.slice(span), settings)
            return top_k(tally_votes(knn.index, votes), depth, names)

        chunks = chunking.spans_by_cost(neighbours.offsets, 1 << 18)
        return Rows.concatenate(pool.parallel(vote, chunks)).with_width(len(names))

    @cached_property
    def _inner(self) -> tuple[Split, list[Fold]]:
        """The training side split again, as training splits it to learn thresholds."""
        split = Split(self._training)
        return split, [Fold(self._training, mask, self._candidates) for mask in split.masks]

    def _decision(self, settings: Settings) -> Decision:
        index = self._variant(settings)
        if not index.multilabel:
            return Decision(index, None)
        (split, folds), depth = self._inner, decision_depth(index)
        ranking = Rows.concatenate([fold.rank(settings, depth) for fold in folds])
        return Decision(index, Bundle(learn_rule(index, HeldOut.of(index, split, ranking))))

    def outcome(self, settings: Settings, truth: Rows, depth: int | None) -> Outcome:
        """With a `depth`, the ranking is that deep, and no decision is made."""
        settings = settings.for_size(*self._training.sizes)
        if depth:
            return truth, Rows.empty(len(truth), truth.width), self.rank(settings, depth)
        decision = self._decision(settings)
        ranking = self.rank(settings, decision.depth)
        return truth, decision.apply(ranking), ranking


def outcomes(
    index: Index, held: Array, candidates: Sequence[Settings], depth: int | None
) -> Iterator[Outcome]:
    if index.settings.traits.needs_text or index.encoder:
        return (_from_text(index, held, settings, depth) for settings in candidates)
    fold, truth = Fold(index, held, candidates), index.labels_of(np.flatnonzero(held))
    return (fold.outcome(settings, truth, depth) for settings in candidates)


def _from_text(index: Index, held: Array, settings: Settings, depth: int | None) -> Outcome:
    """`auto` and the methods with an encoder share no work, and are trained as a user would."""
    classifier = Classifier.fit(recounted(index.subset(~held, whole=True), settings))
    rows, ranker = np.flatnonzero(held), classifier.ranker
    ranking = ranker.rank(
        ranker.stored_features(index, rows), max(depth or 1, classifier.decision.depth)
    )
    return index.labels_of(rows), classifier.decide(ranking), head(ranking, depth or 1)
