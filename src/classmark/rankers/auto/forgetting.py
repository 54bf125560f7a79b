"""Erases the pairs and character n-grams that only removed documents had."""

from __future__ import annotations

import numpy as np

from classmark.arrays.bundle import Bundle
from classmark.arrays.rows import Rows
from classmark.index.index import Index
from classmark.rankers.auto.views import Extras
from classmark.rankers.auto.wording import Reading
from classmark.runtime.arrays import Array


def forget(before: Index, after: Index) -> None:
    """Change the learned parts of `after`, which is `before` updated."""
    gone, new = _only_in(before, after), _only_in(after, before)
    if not len(gone):
        return
    parts = after.learned_parts
    extras = Extras(before, parts["auto.extras"])
    lost, gained = (
        Extras(index, parts["auto.extras"]).counts(Reading.stored(index, documents))
        .with_width(extras.first_word).column_counts()
        for index, documents in ((before, gone), (after, new))
    )  # fmt: skip
    frequencies = parts["auto.frequencies"]["documents"].copy()
    frequencies[: extras.first_word] -= np.maximum(lost - gained, 0)
    parts["auto.frequencies"] = Bundle({"documents": frequencies})
    keep = frequencies[: extras.first_word] > 0
    if keep.all():
        return
    parts["auto.extras"] = Bundle(extras.keeping(keep))
    for name, part in parts.items():
        if name.startswith(("auto.frequencies", "auto.view.", "auto.knowledge", "auto.recent")):
            arrays = {key: part[key] for key in part.names()}
            for key in part.names():
                if key in ("documents", "scales"):
                    arrays[key] = part[key][_kept(keep, part.length(key))]
                elif key.startswith("weights.") and key.endswith(".offsets"):
                    rows = Rows.stored(part, key := key.removesuffix(".offsets"), 0)
                    arrays |= rows.take(_kept(keep, len(rows))).arrays(key)
            parts[name] = Bundle(arrays)


def _only_in(index: Index, other: Index) -> Array:
    """One document for each text that the other index lacks."""
    documents = np.flatnonzero(~np.isin(index.fingerprints, other.fingerprints))
    return documents[np.unique(index.fingerprints[documents], return_index=True)[1]]


def _kept(keep: Array, length: int) -> Array:
    return np.append(np.flatnonzero(keep), np.arange(len(keep), length))
