"""Results taken apart: by label, by a label's frequency in training, and by what was confused."""

from __future__ import annotations

from functools import cache
from typing import Any

import numpy as np

from classmark.evaluation.trial import Trial
from classmark.metrics.confusion import NO_LABEL, confused_pairs, confusion
from classmark.metrics.sets import Counts
from classmark.runtime.arrays import Array
from classmark.vocabulary.labels import Labels
from classmark.vocabulary.mesh import CHECK_TAGS

Table = list[dict[str, Any]]

#: The fewest training documents of each band of labels.
_BANDS = (0, 1, 5, 20, 100, 1_000, 10_000)
_CONFUSED_PAIRS = 50


def by_label(counts: Counts, trained: Array, labels: Labels) -> Table:
    """Each label that is true or given in the test corpus, commonest first."""
    used = np.flatnonzero(counts.true + counts.decided)
    own = counts.take(used)
    columns = {
        "training": trained[used], "true": own.true, "given": own.decided, "right": own.right,
        "precision": own.precision, "recall": own.recall, "f1": own.f1,
    }  # fmt: skip
    cells = zip(*(column.tolist() for column in columns.values()), strict=True)
    rows: Table = [
        {"label": name, **({"uri": uri} if uri else {}), **dict(zip(columns, row, strict=True))}
        for name, uri, row in zip(
            labels.names.take(used), labels.uris.take(used), cells, strict=True
        )
    ]
    return sorted(rows, key=lambda row: (-row["true"], row["label"]))


def by_frequency(counts: Counts, trained: Array) -> Table:
    bands = np.searchsorted(_BANDS, trained, side="right") - 1
    used = counts.true + counts.decided > 0
    rows = []
    for band in np.unique(bands[used]).tolist():
        own = counts.take(used & (bands == band))
        rows.append({
            "training": _band_name(band), "labels": len(own.true), "true": int(own.true.sum()),
            "given": int(own.decided.sum()), **own.pooled()._asdict(),
        })  # fmt: skip
    return rows


def _band_name(band: int) -> str:
    if band + 1 == len(_BANDS):
        return f"{_BANDS[band]}+"
    return f"{_BANDS[band]}-{_BANDS[band + 1] - 1}" if band else "0"


def confusions(trial: Trial, multilabel: bool) -> dict[str, Table]:
    """The most confused pairs and, for a single-label task, the matrix's cells that are not 0."""
    tables = {"confused_pairs": confused_pairs(trial.truth, trial.decided, _CONFUSED_PAIRS)}
    if not multilabel:
        tables["confusion"] = confusion(trial.truth, trial.decided)
    # Each name is decoded once, however many cells it is in.
    name = cache(lambda label: None if label == NO_LABEL else trial.labels.names[label])
    return {
        key: [
            {"true": name(true), "given": name(given), "count": n}
            for true, given, n in zip(*(column.tolist() for column in cells), strict=True)
        ]
        for key, cells in tables.items()
    }


def check_tags(trial: Trial) -> Array:
    """Those labels, true or ranked, that are MeSH check tags."""
    labels = trial.labels
    used = np.flatnonzero(trial.truth.column_counts() + trial.ranking.column_counts())
    spellings = zip(labels.names.take(used), labels.uris.take(used), strict=True)
    tags = [
        name.lstrip("*") in CHECK_TAGS or uri.rpartition("/")[2] in CHECK_TAGS
        for name, uri in spellings
    ]
    return used[np.array(tags, np.bool_)]
