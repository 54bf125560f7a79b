"""Splits documents into folds: stratified, with near-duplicates together, whatever their order."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from classmark.runtime.arrays import Array

if TYPE_CHECKING:
    from classmark.index.index import Index


def shuffled_keys(fingerprints: Array, seed: int) -> Array:
    """A random key for each document that follows its content, and not its place."""
    keys = (fingerprints ^ np.uint64(seed * 0x9E3779B97F4A7C15 % 2**64)) * np.uint64(
        0xD6E8FEB86659FD93
    )
    mixed: Array = keys ^ keys >> np.uint64(32)
    return mixed


def assign_folds(index: Index, folds: int) -> Array:
    """Each document's fold. Documents are dealt out in turn within their rarest label."""
    labels, names = index.label_rows, list(index.labels.names)
    by_name = np.argsort(np.argsort(np.array(names, object), kind="stable"))
    rarity = (index.label_counts * len(names) + by_name)[labels.ids]
    strata = np.minimum.reduceat(rarity, labels.offsets[:-1])
    keys, groups = np.unique(shuffled_keys(index.groups, index.settings.seed), return_inverse=True)
    group_strata = np.full(len(keys), np.iinfo(np.int64).max)
    np.minimum.at(group_strata, groups, strata)
    fold_of_group = np.empty(len(keys), np.int64)
    fold_of_group[np.argsort(group_strata, kind="stable")] = np.arange(len(keys)) % folds
    assigned: Array = fold_of_group[groups]
    return assigned


def fold_masks(index: Index, folds: int) -> list[Array]:
    """For each fold, a mask over the documents. A small corpus may leave some empty."""
    assigned = assign_folds(index, folds)
    return [assigned == fold for fold in range(folds)]


def content_order(index: Index) -> Array:
    """The documents in a random order that their content settles, whatever order they came in."""
    keys = shuffled_keys(index.fingerprints, index.settings.seed)
    order = np.argsort(keys, kind="stable")
    same = keys[order][1:] == keys[order][:-1]
    twins = np.flatnonzero(np.append(same, False) | np.append(False, same))
    order[twins] = sorted(order[twins].tolist(), key=lambda row: (keys[row], index.ids[row]))
    return order


def distinct_documents(index: Index, keys: Array) -> Array:
    """A mask that keeps one of the documents that share a key and their labels: the shortest."""
    labels, names = index.label_rows, index.labels.names
    codes = shuffled_keys(np.arange(1, len(names) + 1, dtype=np.uint64), 1) ** np.uint64(3)
    running = np.append(np.uint64(0), np.cumsum(codes[labels.ids]))
    order = content_order(index)
    order = order[np.argsort(index.lengths[order], kind="stable")]
    firsts = np.unique((keys + np.diff(running[labels.offsets]))[order], return_index=True)[1]
    keep = np.zeros(len(index), np.bool_)
    keep[order[firsts]] = True
    return keep


def scored_once(index: Index) -> Array:
    """A mask of the documents that held-out figures count. A table's equal rows all count."""
    if index.settings.kind != "text":
        return np.ones(len(index), np.bool_)
    return distinct_documents(index, index.groups)
