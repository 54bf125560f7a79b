"""Learns, between refits, the labels that are new or have changed much since training."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from classmark.arrays.bundle import Bundle
from classmark.arrays.ranking import top_k
from classmark.arrays.rows import Rows
from classmark.index.index import Arrays, Index
from classmark.rankers.auto.views import Extras, seen_through, stored_views, train_view
from classmark.rankers.auto.wording import Reading
from classmark.rankers.negatives import Examples
from classmark.runtime.arrays import Array

#: A label is learned again when its documents have changed by this share, if it has few.
_CHANGED, _FEW_DOCUMENTS = 0.5, 2000
# Negatives are chosen as in training, or the networks would misread these margins.
_QUERY_TERMS, _NEIGHBOURS = 16, 12


def catch_up(index: Index, knowledge: Bundle) -> Bundle | None:
    """Prototypes for the labels that are new or much changed, learned now if they lack one."""
    recent, counts = index.learned_parts.get("auto.recent"), index.label_counts
    learned = np.pad(
        knowledge["counts"] + knowledge["copies"], (0, len(counts) - knowledge.length("counts"))
    )
    if recent is not None:
        learned[recent["labels"]] = recent["counts"]
    changed = np.abs(counts - learned) >= np.maximum(1, _CHANGED * learned)
    due = np.flatnonzero(changed & (counts <= _FEW_DOCUMENTS))
    if len(due):
        recent = index.learned_parts["auto.recent"] = Bundle(_learn(index, due, recent))
    return recent


def _learn(index: Index, due: Array, earlier: Bundle | None) -> Arrays:
    documents, examples = _examples(index, due)
    counts = Extras(index, index.learned_parts["auto.extras"]).counts(
        Reading.stored(index, documents)
    )
    trained = index.learned_parts["auto.frequencies"]["documents"]
    examples = replace(examples, frequencies=np.pad(trained, (0, counts.width - len(trained))))
    arrays = {"labels": due, "counts": index.label_counts[due]}
    views = stored_views(index)
    for place, statistics in enumerate(views):
        vectors = seen_through(index, statistics, counts)
        weights, arrays[f"biases.{place}"] = train_view(statistics, vectors, examples)
        weights = weights.transposed()
        weights = Rows(weights.offsets, due[weights.ids], weights.values, len(index.labels))
        if earlier is not None:
            old = Rows.stored(earlier, f"weights.{place}", weights.width)
            old = Rows.concatenate([old, Rows.empty(len(weights) - len(old), old.width)])
            weights = Rows.beside([weights, old.where(~np.isin(old.ids, due, kind="table"))])
        arrays |= weights.arrays(f"weights.{place}")
    if earlier is not None:
        kept = ~np.isin(earlier["labels"], due)
        for name in ("labels", "counts", *(f"biases.{place}" for place in range(len(views)))):
            arrays[name] = np.concatenate([arrays[name], earlier[name][kept]])
    return arrays


def _examples(index: Index, labels: Array) -> tuple[Array, Examples]:
    """The labels' documents and the nearest neighbours of each, numbered among these."""
    rows = index.label_rows
    positives = rows.where(np.isin(rows.ids, labels, kind="table")).transposed().take(labels)
    own, places = np.unique(positives.ids, return_inverse=True)
    found = index.searcher.search(top_k(index.searcher.rows(own), _QUERY_TERMS), _NEIGHBOURS + 1)
    near = Rows(positives.offsets, places, None, len(own)).times(found).with_values(None)
    near = near.where(~positives.contains(near))
    documents = np.union1d(own, near.ids)
    ours, others = (
        Rows(side.offsets, np.searchsorted(documents, side.ids), None, len(documents))
        for side in (positives, near)
    )
    return documents, Examples(ours, others, len(index), np.zeros(0))
