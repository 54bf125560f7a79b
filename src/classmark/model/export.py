"""A model for sharing: fitted again on what several unrelated documents have, and without them."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from classmark.analysis.weighting import document_frequencies
from classmark.arrays.bundle import Bundle
from classmark.arrays.lexicon import Lexicon
from classmark.arrays.ranking import tie_order
from classmark.arrays.strings import Strings
from classmark.index.folds import content_order
from classmark.index.index import Index
from classmark.index.segment import Records, Segment
from classmark.prediction.classifier import Classifier
from classmark.runtime.arrays import Array
from classmark.runtime.errors import ModelError
from classmark.settings.settings import SHARED_BY, Settings
from classmark.vocabulary.labels import Labels

#: These keep single documents, or prototypes made from a few, so another method stands in.
_BY_EXAMPLE = ("knn", "gis")


def exported(index: Index) -> Index:
    """Return a fitted index that has no segments."""
    if index.settings.search_only:
        raise ModelError("This model was made with --search-only, so it has nothing to export.")
    if not index.holds_text:
        if index.segments:
            raise ModelError("This is an earlier export. Export the model that it was made from.")
        return index
    unrelated = np.zeros(len(index), np.bool_)
    order = content_order(index)
    keys = index.groups if index.settings.kind == "text" else np.arange(len(index))
    unrelated[order[np.unique(keys[order], return_index=True)[1]]] = True
    truth = index.labels_of(np.flatnonzero(unrelated))
    common = truth.column_counts() >= SHARED_BY
    # `auto` finds a vocabulary's rare labels by name, and gives them no weights.
    common[: index.labels.concepts] |= _settings(index.settings).method == "auto"
    keep = unrelated & (index.label_rows.where(common[index.label_rows.ids]).lengths > 0)
    if not keep.any():
        raise ModelError(
            f"No label has {SHARED_BY} unrelated documents, so an export would show them or be "
            "empty. Add documents first."
        )
    shared = _restricted(index, keep, common)
    curve = Classifier(shared).calibration.curve()
    # Documents and labels that were left out would all have been missed.
    wanted, depth = curve["sizes"]
    shared.learned_parts["curve"] = Bundle(
        {name: curve[name] for name in curve.names()}
        | {"accepted": curve["accepted"] * (len(truth) / len(shared))}
        | {"sizes": np.array([wanted * len(truth.ids) // shared.sizes[1], depth])}
    )
    derived = {k: part for k, part in shared.derived_parts.items() if k not in ("groups", "scan")}
    return replace(shared, segments=(), derived_parts=derived)


def _restricted(index: Index, keep: Array, common: Array) -> Index:
    """An index of the kept documents, with only the common labels and the terms that are shared."""
    settings, parts = _settings(index.settings), []
    for segment, mask in zip(index.segments, np.split(keep, index.firsts[1:-1]), strict=True):
        parts += [segment.records().take(np.flatnonzero(mask))] * bool(mask.any())
    terms = index.terms.strings()
    used = document_frequencies([part.counts for part in parts], len(terms)) >= SHARED_BY
    fixed = len(settings.numeric) if settings.kind != "matrix" else len(terms)
    used[:fixed] = False
    terms, term_numbers = _sorted(terms, used, fixed)
    labels = index.labels
    named = np.append(np.zeros(labels.concepts, np.bool_), common[labels.concepts :])
    names, label_numbers = _sorted(labels.names, named, labels.concepts)
    label_numbers[~common] = -1
    if not len(terms):
        raise ModelError(
            f"No word is in {SHARED_BY} unrelated documents, so an export would be empty. "
            "Add documents first."
        )

    def segment_of(records: Records) -> Segment:
        counts = records.counts.renumbered(term_numbers, len(terms))
        own = records.labels.renumbered(label_numbers, len(names))
        return Segment.of(replace(records, counts=counts, labels=own))

    others = Lexicon.of(names.slice(slice(labels.concepts, len(names))))
    segments = tuple(map(segment_of, parts))
    return Index(settings, Lexicon.of(terms), Labels(labels.vocabulary, others), segments)


def _sorted(strings: Strings, keep: Array, fixed: int) -> tuple[Strings, Array]:
    """The first `fixed` strings, then the kept ones in order, and each one's new number or -1.

    Strings are numbered as they are first met, so the plain list would retell the first documents.
    """
    kept = np.flatnonzero(keep)
    order = np.append(np.arange(fixed), kept[tie_order(strings.take(kept))])
    numbers = np.full(len(strings), -1)
    numbers[order] = np.arange(len(order))
    return strings.take(order), numbers


def _settings(settings: Settings) -> Settings:
    if settings.method in _BY_EXAMPLE:
        settings = settings.changed({"method": "auto" if settings.kind == "text" else "linear"})
    return replace(settings, for_export=True)
