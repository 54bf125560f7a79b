"""What `auto` chooses from the corpus before it learns: terms, linear models and held-out folds."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from classmark.index.folds import fold_masks, scored_once
from classmark.index.index import Index
from classmark.rankers.auto.views import Kind, View
from classmark.rankers.margins import MANY_LABELS, Recipe
from classmark.runtime.arrays import Array

_FOLDS = 5
#: With so few labelled examples, each one counts, and folds must leave out less.
_FEW, _FOLDS_OF_FEW = 2_000, 10
_FEW_SHOTS = 20
#: A corpus up to this size is held out whole, fold by fold.
_WHOLE = 16_000
#: From a larger one, this many documents are held out once.
_SAMPLE = 5_000
#: Distinct terms in a document, below which it is short.
_SHORT_TEXT = 40
#: Terms in all documents, below which character n-grams and extra models cost little.
_SMALL_CORPUS, _SMALL_FOR_SHORT = 1_000_000, 4_000_000


@dataclass(frozen=True)
class Plan:
    views: tuple[View, ...]
    grams: bool
    #: How often a pair must occur in the sample.
    pair_uses: int
    #: Masks over the documents, in content order.
    folds: tuple[Array, ...]
    #: Whether each label has a few picked examples, and not the long tail of a random sample.
    #: A fold's true labels are then the ones that it has made smaller, which must not show.
    few_shot: bool


def make_plan(index: Index, order: Array) -> Plan:
    entries = int(index.lengths[order].sum())
    labels = int(np.count_nonzero(index.label_counts))
    short = entries < _SHORT_TEXT * len(order)
    small = entries < (_SMALL_FOR_SHORT if short else _SMALL_CORPUS)
    recipe = Recipe.for_text(labels)
    views = [View(recipe, pairs=0.8, rarity=0.7) if labels > MANY_LABELS else View(recipe)]
    if small or (labels <= MANY_LABELS and entries < _SMALL_FOR_SHORT):
        sharp = Recipe(0.3, contrast=1.0, own_terms=True, epochs=6, smallest=recipe.smallest)
        views += [View(recipe, rarity=0.3), View(sharp, grams=0.0)]
        views += [View(recipe, kind=Kind.BAYES), View(recipe, kind=Kind.ROCCHIO)]
    pair_uses = 2 if len(views) > 1 else 5
    sizes = index.labels_of(np.flatnonzero(scored_once(index))).column_counts()
    sizes = sizes[sizes > 0]
    few_shot = np.quantile(sizes, 0.25) <= _FEW_SHOTS and not 0.1 < np.mean(sizes == 1) < 0.9
    # With as many folds as a label has examples, each fold takes the same from every label.
    folds = _FOLDS_OF_FEW if sizes.sum() <= _FEW else _FOLDS
    folds = int(np.clip(np.median(sizes), 2, folds)) if few_shot else folds
    return Plan(tuple(views), small, pair_uses, _folds(index, order, folds), bool(few_shot))


def _folds(index: Index, order: Array, folds: int) -> tuple[Array, ...]:
    if len(order) <= _WHOLE:
        masks = [mask[order] for mask in fold_masks(index, folds)]
    else:
        groups = index.groups[order]
        masks = [np.isin(groups, groups[: min(_SAMPLE, len(order) // _FOLDS)])]
    return tuple(mask for mask in masks if mask.any() and not mask.all())
