"""Turns Python values and MeSH headings into clean text and labels."""

from __future__ import annotations

import datetime
import json
import numbers
import re
import unicodedata
from collections.abc import Iterable, Mapping
from functools import lru_cache
from itertools import chain, repeat
from typing import Any

import numpy as np

from classmark.vocabulary.mesh import Heading

#: The keys under which a label given as an object holds its value, best first.
LABEL_KEYS = ("uri", "label", "name", "id")
_URI = re.compile(r"<[^<>]+>|(https?://|urn:).+")


def cell_text(value: Any) -> str:
    """Return a cell as text. 7.0 is "7", since spreadsheets turn whole numbers into floats."""
    if isinstance(value, str):
        return value
    if value is None or type(value).__name__ in ("NAType", "NaTType"):
        return ""
    if isinstance(value, bool | np.bool_):
        return "true" if value else "false"
    if isinstance(value, float | np.floating):
        if value != value:
            return ""
        return str(int(value)) if value.is_integer() and abs(float(value)) < 1e21 else str(value)
    if isinstance(value, datetime.datetime) and value.time() == datetime.time():
        return value.date().isoformat()
    if isinstance(value, list | dict):
        return json.dumps(value, ensure_ascii=False, default=str)
    return str(value)


def clean_label(label: str) -> str:
    label = label.strip()
    return label if label.isascii() else unicodedata.normalize("NFC", label.replace("\xa0", " "))


def clean_labels(labels: Iterable[str]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(filter(None, map(clean_label, labels))))


def are_uris(text: str) -> bool:
    return bool(text.strip()) and all(map(_URI.fullmatch, text.split()))


def bare_uri(uri: str) -> str:
    return uri[1:-1] if uri.startswith("<") and uri.endswith(">") else uri


def label_texts(value: Any) -> list[str]:
    """Return the labels in a value, which is a string, a number, an object or several of them."""
    if isinstance(value, str):
        return [value]
    several = isinstance(value, Iterable) and not isinstance(value, Mapping | bytes)
    labels = [
        item if type(item) is str else _label(item) for item in (value if several else [value])
    ]
    # A set has no order of its own, and results must not change from run to run.
    return sorted(labels) if isinstance(value, set | frozenset) else labels


def _label(item: Any) -> str:
    if isinstance(item, Mapping):
        for key in LABEL_KEYS:
            if text := cell_text(item.get(key)):
                return bare_uri(text)
    elif not isinstance(item, Iterable) or isinstance(item, str | numbers.Number):
        return cell_text(item)
    raise ValueError(
        f"{str(item)[:60]} is not a label. "
        "Use a string, a number, or an object with 'uri' or 'label'."
    )


def heading_labels(headings: Iterable[str], target: str) -> tuple[str, ...]:
    """Return the labels that MeSH headings such as `Asthma/*therapy` give under a target."""
    return tuple(dict.fromkeys(chain.from_iterable(map(_labels, headings, repeat(target)))))


@lru_cache(1 << 16)
def _labels(text: str, target: str) -> tuple[str, ...]:
    heading = Heading.parse(" ".join(text.split()))
    return clean_labels(heading.labels(target)) if heading.descriptor else ()
