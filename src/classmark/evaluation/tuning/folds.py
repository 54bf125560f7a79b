"""Tries many candidates on one held-out fold, and does once the work that they have in common.

All that is learned comes from the training side's own index. The held-out side is raw counts.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np

from classmark.analysis.analyzer import Features
from classmark.analysis.document import Batch
from classmark.arrays.lexicon import Lexicon
from classmark.arrays.ranking import Ranking, head, top_k
from classmark.arrays.rows import Rows
from classmark.arrays.strings import Strings
from classmark.index.index import Index
from classmark.index.intake import Intake
from classmark.prediction.classifier import Classifier
from classmark.rankers.decision import Decision, decision_depth, learn_rule
from classmark.rankers.heldout import HeldOut, held_masks, held_order, training_side
from classmark.rankers.knn import Knn, tally_votes
from classmark.rankers.registry import ranker_for
from classmark.runtime import chunking, pool
from classmark.runtime.arrays import Array
from classmark.settings.settings import Settings
from classmark.vocabulary.labels import Labels

#: The truth, the decision and the ranking of a fold's documents.
Outcome = tuple[Rows, Ranking, Ranking]

# Neither the weights of documents nor their neighbours depend on these.
_SCORING = "k vote power sigma ridge alpha beta clip form eta pool cost thresholds calibrate"
_SHARED_PARTS = ("labels", "ranges", "stretch", "weighting", "scan")
# More neighbours than this are found a few documents at a time, and not kept.
_KEPT_NEIGHBOURS = 2000


def weighting_of(settings: Settings) -> Settings:
    """Candidates for which this is equal share their weights and their search."""
    return replace(settings, **{key: getattr(Settings, key) for key in _SCORING.split()})


class Fold:
    """For candidates with one `weighting_of`. `index` is the whole corpus under any of them."""

    def __init__(self, index: Index, held: Array, candidates: Sequence[Settings]) -> None:
        self._training, self._candidates = training_side(index, held), candidates
        self._features = Features(index.counts(np.flatnonzero(held)))

    def _variant(self, settings: Settings) -> Index:
        """The training side under a candidate. The segments, and so their lists, are shared."""
        base = self._training
        learned, derived = (
            {name: parts[name] for name in _SHARED_PARTS if name in parts}
            for parts in (base.learned_parts, base.derived_parts)
        )
        self._training = replace(
            base, settings=settings, learned_parts=learned, derived_parts=derived
        )
        return self._training

    @cached_property
    def _search(self) -> tuple[Knn, Ranking]:
        kept = (settings for settings in self._candidates if settings.k <= _KEPT_NEIGHBOURS)
        knn = Knn(self._variant(max(kept, key=lambda settings: settings.k)))
        return knn, knn.neighbours(self._features)

    def rank(self, settings: Settings, depth: int) -> Ranking:
        if settings.method != "knn" or settings.k > _KEPT_NEIGHBOURS:
            return ranker_for(self._variant(settings)).rank(self._features, depth)
        knn, neighbours = self._search
        names = knn.index.labels.names

        def vote(span: slice) -> Ranking:
            votes = knn.votes(self._features.slice(span), neighbours.slice(span), settings)
            return top_k(tally_votes(knn.index, votes), depth, names)

        chunks = chunking.spans_by_cost(neighbours.offsets, 1 << 18)
        return Rows.concatenate(pool.parallel(vote, chunks)).with_width(len(names))

    @cached_property
    def _inner(self) -> tuple[list[Fold], Array, Rows]:
        """The training side split again, as training splits it to learn thresholds."""
        masks = held_masks(self._training)
        folds = [Fold(self._training, mask, self._candidates) for mask in masks]
        return folds, *held_order(self._training, masks)

    def _decision(self, settings: Settings) -> Decision:
        index = self._variant(settings)
        if index.multilabel:
            (folds, order, truth), depth = self._inner, decision_depth(index)
            ranking = Rows.concatenate([fold.rank(settings, depth) for fold in folds]).take(order)
            index.learned("decision", lambda: learn_rule(index, HeldOut(ranking, truth), depth))
        return Decision(index)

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
    if index.settings.method == "auto":
        return (_from_text(index, held, settings, depth) for settings in candidates)
    fold, truth = Fold(index, held, candidates), index.labels_of(np.flatnonzero(held))
    return (fold.outcome(settings, truth, depth) for settings in candidates)


def _from_text(index: Index, held: Array, settings: Settings, depth: int | None) -> Outcome:
    """`auto` reads texts and the names of labels, so its training side is indexed anew."""
    intake = Intake(settings, Lexicon(), Labels(index.labels.vocabulary))
    segments = tuple(intake.read([_documents(index, ~held)]))
    classifier = Classifier(Index(settings, intake.terms, intake.labels, segments))
    ranker, batch = classifier.ranker, _documents(index, held)
    ranking = ranker.rank(ranker.features(batch), max(depth or 1, classifier.decision.depth))
    truth = intake.labels.extended(batch.labels, batch.label_offsets)[1]
    return truth, classifier.decide(ranking), head(ranking, depth or 1)


def _documents(index: Index, mask: Array) -> Batch:
    rows, known = np.flatnonzero(mask), index.labels
    labels, titles, texts = (
        index.labels_of(rows), index.strings("titles", rows), index.strings("texts", rows),
    )  # fmt: skip
    # By id where there is one, since two concepts may have the same name.
    places = labels.ids + len(known) * (labels.ids >= known.concepts)
    spellings = Strings.concatenate([known.uris, known.names]).take(places)
    return Batch(index.ids.take(rows), titles, texts, spellings, labels.offsets)
