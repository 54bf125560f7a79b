"""What `auto` chooses from the corpus before it learns: terms, linear models and held-out folds."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from classmark.base.arrays import Array
from classmark.index.folds import fold_masks
from classmark.index.snapshot import Index
from classmark.rankers.auto.views import Kind, View
from classmark.rankers.margins import MANY_LABELS, Recipe

_FOLDS = 5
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


def make_plan(index: Index, order: Array) -> Plan:
    entries = index.entries
    labels = int(np.count_nonzero(index.label_counts))
    short = entries < _SHORT_TEXT * len(index)
    small = entries < (_SMALL_FOR_SHORT if short else _SMALL_CORPUS)
    recipe = Recipe.for_text(labels)
    views = [View(recipe, pairs=0.8, rarity=0.7) if labels > MANY_LABELS else View(recipe)]
    if small or (labels <= MANY_LABELS and entries < _SMALL_FOR_SHORT):
        sharp = Recipe(0.3, contrast=1.0, own_terms=True, epochs=6, smallest=recipe.smallest)
        views += [View(recipe, rarity=0.3), View(sharp, grams=0.0)]
        views += [View(recipe, kind=Kind.BAYES), View(recipe, kind=Kind.ROCCHIO)]
    pair_uses = 2 if len(views) > 1 else 5
    return Plan(tuple(views), small, pair_uses, _folds(index, order))


def _folds(index: Index, order: Array) -> tuple[Array, ...]:
    if len(index) <= _WHOLE:
        masks = [mask[order] for mask in fold_masks(index, _FOLDS)]
    else:
        fingerprints = index.fingerprints[order]
        masks = [np.isin(fingerprints, fingerprints[: min(_SAMPLE, len(index) // _FOLDS)])]
    return tuple(mask for mask in masks if mask.any() and not mask.all())
