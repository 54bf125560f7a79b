"""Splits documents for validation: stratified, with near-duplicates together, in any order."""

from __future__ import annotations

import numpy as np

from classmark.index.index import Index
from classmark.runtime.arrays import Array

_FOLDS = 5
#: With so few labelled examples each one counts, and folds must leave out less.
_FEW_EXAMPLES, _FOLDS_OF_FEW = 2_000, 10
_FEW_SHOTS = 20


def shuffled_keys(hashes: Array, seed: int) -> Array:
    """Return a random key for each hash, which follows the hash and not its place."""
    keys = (hashes ^ np.uint64(seed * 0x9E3779B97F4A7C15 % 2**64)) * np.uint64(0xD6E8FEB86659FD93)
    mixed: Array = keys ^ keys >> np.uint64(32)
    return mixed


def content_order(index: Index) -> Array:
    """Return the documents in a random order that their content settles."""
    keys = shuffled_keys(index.fingerprints, index.settings.seed)
    order = np.argsort(keys, kind="stable")
    same = keys[order][1:] == keys[order][:-1]
    twins = np.flatnonzero(np.append(same, False) | np.append(False, same))
    order[twins] = sorted(order[twins].tolist(), key=lambda row: (keys[row], index.ids[row]))
    return order


def distinct_documents(index: Index, keys: Array, by_labels: bool = True) -> Array:
    """Return a mask that keeps the shortest of the documents that share a key and their labels."""
    if index.settings.kind != "text":  # Equal rows of a table are separate observations.
        return np.ones(len(index), np.bool_)
    labels, order = index.label_rows, content_order(index)
    codes = shuffled_keys(labels.ids.astype(np.uint64), 1) * np.uint64(by_labels)
    keys = keys + np.diff(np.append(np.uint64(0), np.cumsum(codes))[labels.offsets])
    order, keep = order[np.argsort(index.lengths[order], kind="stable")], np.zeros(len(keys), bool)
    keep[order[np.unique(keys[order], return_index=True)[1]]] = True
    return keep


def assign_folds(index: Index, folds: int) -> Array:
    """Return each document's fold. Groups are dealt out in turn within their rarest label."""
    labels, names = index.label_rows, list(index.labels.names)
    by_name = np.argsort(np.argsort(np.array(names, object), kind="stable"))
    rarity = (index.label_counts * len(names) + by_name)[labels.ids]
    keys, groups = np.unique(shuffled_keys(index.groups, index.settings.seed), return_inverse=True)
    group_strata = np.full(len(keys), np.iinfo(np.int64).max)
    np.minimum.at(group_strata, labels.per_entry(groups), rarity)
    fold_of_group = np.empty(len(keys), np.int64)
    fold_of_group[np.argsort(group_strata, kind="stable")] = np.arange(len(keys)) % folds
    assigned: Array = fold_of_group[groups]
    return assigned


def sample_mask(index: Index, size: int) -> Array:
    """Return a mask of about so many random documents, in whole groups of near-duplicates."""
    keys = shuffled_keys(index.groups, index.settings.seed)
    mask: Array = keys <= np.partition(keys, size - 1)[size - 1]
    return mask


class Split:
    """The documents that each round holds out: every fold in turn or, past `whole`, one sample."""

    def __init__(self, index: Index, whole: int = 12_000, sample: int = 3_000) -> None:
        #: A mask of the documents that held-out figures count: one for each group.
        self.counted = distinct_documents(index, index.groups)
        sizes = index.labels_of(np.flatnonzero(self.counted)).column_counts()
        sizes = sizes[sizes > 0]
        long_tail = 0.1 < np.mean(sizes == 1) < 0.9
        #: Whether each label has a few picked examples, and not the long tail of a random sample.
        self.few_shot = bool(np.quantile(sizes, 0.25) <= _FEW_SHOTS and not long_tail)
        if len(index) > whole:
            masks = [sample_mask(index, min(sample, len(index) // _FOLDS))]
        else:
            few = sizes.sum() <= _FEW_EXAMPLES and index.settings.traits.is_calibrated
            folds = _FOLDS_OF_FEW if few else _FOLDS
            # With as many folds as a label has examples, each takes the same from every label.
            folds = int(np.clip(np.median(sizes), 2, folds)) if self.few_shot else folds
            masks = list(assign_folds(index, folds) == np.arange(folds)[:, None])
        #: With one group of texts there is nothing to hold out, and no round.
        self.masks = [mask for mask in masks if mask.any() and not mask.all()]
