"""Brings a model of an earlier format up to the current one, in memory, as it is opened."""

from __future__ import annotations

from typing import Any

import numpy as np

from classmark.analysis.fingerprints import text_fingerprints
from classmark.arrays.bundle import Bundle
from classmark.arrays.strings import Strings
from classmark.runtime.arrays import Array

Bundles = dict[str, Bundle]


def migrated(meta: dict[str, Any], bundles: Bundles) -> Bundles:
    """Return a stored model's bundles as the current format has them."""
    return bundles if "format" in meta else _from_format_1(meta, bundles)


def _from_format_1(meta: dict[str, Any], stored: Bundles) -> Bundles:
    bundles = dict(stored)

    def extend(name: str, arrays: dict[str, Array]) -> None:
        if name in stored:
            bundles[name] = Bundle(
                {key: stored[name][key] for key in stored[name].names()} | arrays
            )

    segments = [name.removeprefix("data/") for name in stored if name.startswith("data/")]
    for place in segments:
        text = stored[f"text/{place}"]
        if meta["settings"]["kind"] == "text" and "texts.data" in text:
            fields = Strings.stored(text, "titles"), Strings.stored(text, "texts")
            extend(f"data/{place}", {"fingerprints": text_fingerprints(*fields)})
    lengths = np.concatenate([np.diff(stored[f"data/{n}"]["labels.offsets"]) for n in segments])
    # Any document with two labels made a model multi-label, and its tables were built for that.
    multilabel = bool(lengths.max() > 1)
    extend("derived/labels", {"documents": np.array([len(lengths), len(lengths) * multilabel])})
    is_auto = meta["settings"]["method"] == "auto"
    extend("learned/decision", {"keeps_best": np.array([not (is_auto and multilabel)])})
    nothing: dict[str, Array] = {"offsets": np.zeros(1, np.int64), "ids": np.zeros(0, np.uint32)}
    extend("learned/curve", {f"scores.{k}": v for k, v in nothing.items()} | {"true": np.zeros(0)})
    if "learned/auto.first" in stored:
        extend("learned/auto.knowledge", {"copies": 0 * stored["learned/auto.knowledge"]["counts"]})
        first = _format_1_columns(sum(name.startswith("learned/auto.view.") for name in stored))
        second = f"{first} {_SECOND_COLUMNS}".split()[
            : stored["learned/auto.second"].length("lowest")
        ]
        for name, columns in (("first", first), ("second", " ".join(second))):
            extend(f"learned/auto.{name}", {"columns": np.frombuffer(columns.encode(), np.uint8)})
    return bundles


_SECOND_COLUMNS = """odds behind_first behind_second place expected companions
children grandchildren parents siblings"""


def _format_1_columns(linear_models: int) -> str:
    """The first network's inputs, which format 1 left to their order."""
    margins = [f"margin.{place}" for place in range(linear_models)]
    matches = """cover title_cover phrases near outermost earliness rarest preferred words weight
    seen trust_in_title trust"""
    return " ".join([
        "broad sharp sharpest first_ten nearest", *margins,
        *(f"{name}.gap" for name in ("sharp", "nearest", *margins)),
        *(f"name.{name}" for name in matches.split()),
        "words title_words letters title_letters worst_letters",
        "label.size label.unused label.bias label.name_precision label.name_recall",
        "document.top document.tenth document.length document.known document.labels",
        "support.0 support.1 support.2",
    ])  # fmt: skip
