"""A model for sharing: it predicts the same, and keeps no more of the documents than that takes."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from classmark.base.arrays import Array
from classmark.base.errors import ModelError
from classmark.index.segment import Records, Segment
from classmark.index.snapshot import Index
from classmark.model.classifier import Classifier
from classmark.model.renumbering import Renumbering
from classmark.values.bundle import Bundle
from classmark.values.rows import Rows
from classmark.values.settings import Settings
from classmark.values.strings import Strings

#: Methods that compare a text with each stored document, and so need each one's counts.
_BY_NEIGHBOURS = ("knn", "auto")


def without_text(classifier: Classifier) -> Index:
    index, settings = classifier.index, classifier.index.settings
    _refuse_what_would_show(settings)
    if not index.holds_text:
        return index
    classifier.calibration.curve()  # Learned from the documents, so now or never.
    learned, derived = dict(index.learned_parts), dict(index.derived_parts)
    derived.pop("scan", None)  # It has each document's terms in the order of its text.
    terms, numbers = index.terms, np.arange(len(index.terms))
    if settings.kind == "text":
        renumbering = Renumbering(index)
        learned, derived = renumbering.parts(learned), renumbering.parts(derived)
        terms, numbers = renumbering.terms, renumbering.numbers
    ranks, segments = _ranks(index.ids), []
    for first, segment in zip(index.firsts.tolist(), index.segments, strict=False):
        own, blank = ranks[first : first + len(segment)], Strings.blank(len(segment))
        # Numbers in the order of the ids, since ties go to the lower id.
        ids = Strings.of(f"{rank:0{len(str(len(index)))}}" for rank in own.tolist())
        counts = _needed(segment.counts(), settings, numbers)
        records = Records(ids, counts, segment.labels(), own.astype(np.uint64), blank, blank)
        segments.append(Segment(Segment.of(records).data, Bundle({})))
    return replace(
        index, terms=terms, segments=tuple(segments), learned_parts=learned, derived_parts=derived
    )


def reveals(settings: Settings) -> str:
    """What an export still tells its reader."""
    if settings.kind != "text":
        return "the columns, their categories and ranges, and each label's averages"
    words = "word stems and pairs of adjacent words" if settings.pairs else "word stems"
    if settings.method not in _BY_NEIGHBOURS:
        return f"the corpus's {words}, names and numbers included, and their weight for each label"
    pairs = ", and word pairs that several documents share" * (settings.method == "auto")
    return (
        "each document's labels and how often it has each word stem, names and numbers included, "
        f"in no order{pairs}"
    )


def _refuse_what_would_show(settings: Settings) -> None:
    if settings.method not in _BY_NEIGHBOURS:
        return
    if settings.kind != "text":
        raise ModelError(
            "knn needs every row of its table, so an export would hide nothing. "
            "Train a model to share with linear, rocchio or nb."
        )
    if settings.pairs:
        raise ModelError(
            f"With pairs=true, {settings.method} needs each document's word pairs, from which its "
            "sentences can be rebuilt. Train a model to share without that setting."
        )


def _ranks(strings: Strings) -> Array:
    encoded = list(map(bytes, strings.views()))
    return np.argsort(sorted(range(len(encoded)), key=encoded.__getitem__))


def _needed(counts: Rows, settings: Settings, numbers: Array) -> Rows:
    """What the method needs of the documents' counts, with each row in the order of its terms."""
    if settings.method in _BY_NEIGHBOURS:
        renumbered = Rows(counts.offsets, numbers[counts.ids], counts.values, len(numbers))
        return renumbered.transposed().transposed()
    # A table's rows keep their shape, with every cell missing.
    cells = counts.where(counts.ids < len(settings.numeric))
    return cells.with_values(np.full(len(cells.ids), np.nan))
