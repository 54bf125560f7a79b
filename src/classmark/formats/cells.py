"""Turns Python values and MeSH headings into clean text and labels."""

from __future__ import annotations

import datetime
import json
import numbers
import re
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from functools import lru_cache
from itertools import chain, repeat
from typing import Any

import numpy as np

from classmark.runtime.arrays import Array
from classmark.vocabulary.mesh import Heading

#: A suggested label, its score and its URI.
Suggested = tuple[str, float, str | None]

#: The keys under which an object, such as an annotation, holds further labels.
LIST_KEYS = ("choices", "taxonomy", "labels", "result")
#: The keys under which a label given as an object holds its value, best first.
LABEL_KEYS = ("uri", "label", "name", "display_value", "display_name", "term", "value", "id")
#: What a cell of an indicator column says: that its label applies, does not, or is not known.
FLAGS = {
    **dict.fromkeys(("1", "true", "yes", "y", "x", "t", "✓"), True),
    **dict.fromkeys(("0", "false", "no", "n", "f"), False),
    **dict.fromkeys(("", "-1", "na", "n/a", "nan", "null", "?", "-"), None),
}
FRACTION = re.compile(r"0?[.,]0*[1-9]\d*|\d(\.\d+)?e-\d+")
#: The keys by which an object that names a label says whether it applies.
_VERDICTS = ("value", "selected", "checked")
_BITS = {"0": False, "1": True, "0.0": False, "1.0": True, "false": False, "true": True}
_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028\u2029\ufffe\uffff]+")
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
    labels = []
    for item in value if several else [value]:
        labels += [item] if type(item) is str else _item_labels(item)
    # A set has no order of its own, and results must not change from run to run.
    return sorted(labels) if isinstance(value, set | frozenset) else labels


def _item_labels(item: Any) -> list[str]:
    if isinstance(item, Mapping):
        named = "name" in item or "label" in item
        if item.get("was_cancelled") or (named and any(item.get(k) is False for k in _VERDICTS)):
            return []
        for key in LIST_KEYS:
            if isinstance(inner := item.get(key), list):
                # A taxonomy gives the path to each label.
                return label_texts([p[-1] if isinstance(p, list) and p else p for p in inner])
        nested = any(isinstance(value, Mapping | list) for value in item.values())
        for key in LABEL_KEYS:
            if isinstance(item.get(key), Mapping):
                # Label Studio's results hold comments and ratings beside choices.
                with suppress(ValueError):
                    return _item_labels(item[key])
                return []
            # Beside nested values, an id is that of an annotation and not of a label.
            if (text := cell_text(item.get(key))) and not (key == "id" and nested):
                return [bare_uri(text)]
        if set(map(cell_text, item.values())) <= _BITS.keys():
            return [str(name) for name, flag in item.items() if _BITS[cell_text(flag)]]
    elif not isinstance(item, Iterable) or isinstance(item, str | numbers.Number):
        return [cell_text(item)]
    raise ValueError(
        f"{str(item)[:60]} is not a label. "
        "Use a string, a number, or an object with 'uri' or 'label'."
    )


class LabelVectors:
    """Reads lists such as [1, 0, 1] as the labels 0 and 2. A source's first lists settle that."""

    def __init__(self) -> None:
        #: The length of each vector, 0 if the lists hold labels, and None until that is known.
        self.width: int | None = None
        #: The row that the latest error is about.
        self.row = 0

    def decode(self, lists: Sequence[Sequence[str]]) -> tuple[list[list[str]], Array] | None:
        """Return each row's labels and whether it is all zeros, or None if these are no vectors."""
        lists = [[cell.strip().lower() for cell in cells if cell] for cells in lists]
        if self.width is None:
            self._settle([cells for cells in lists if cells])
        if not self.width:
            return None
        for self.row, cells in enumerate(lists):
            if cells and (len(cells) != self.width or not _BITS.keys() >= set(cells)):
                raise ValueError(
                    f"the labels here are vectors of {self.width} zeros and ones, and "
                    f"[{', '.join(cells)[:60]}] is not. Round any scores, and fill every place."
                )
        labels = [[str(at) for at, cell in enumerate(cells) if _BITS[cell]] for cells in lists]
        return labels, np.array(list(map(bool, lists))) & ~np.array(list(map(bool, labels)))

    def _settle(self, lists: list[list[str]]) -> None:
        values, lengths = set(chain.from_iterable(lists)), set(map(len, lists))
        scores = values - _BITS.keys()
        if not all(map(FRACTION.fullmatch, scores)):
            self.width = 0
        elif any(len(set(cells)) < len(cells) for cells in lists):
            self.width = len(lists[0]) if len(lists[0]) > 1 else max(lengths)
        elif len(lengths) > 1 or lengths == {1}:
            self.width = 0
        # [0, 1] alone could be the two labels 0 and 1.
        elif any(cells != ["0", "1"] for cells in lists):
            self.width = len(lists[0])


def one_line(value: str) -> str:
    """Return a value without the line breaks and control characters that would end its field."""
    return _CONTROL.sub(" ", value).strip()


@lru_cache(1 << 16)
def comparable(label: str) -> tuple[str, ...]:
    """Return the forms in which a record's subject equals a label: itself, then its MeSH parts."""
    heading = Heading.recognise(label)
    names = [*heading.labels("pairs"), heading.descriptor] if heading else [label]
    forms = (" ".join(clean_label(name).casefold().split()).rstrip(".") for name in names)
    return tuple(form.replace("https://", "http://").replace(" -- ", "--") for form in forms)


@lru_cache(1 << 16)
def keyword_labels(keyword: str, target: str) -> tuple[str, ...] | None:
    """Return the labels of a keyword under a target, or None if it has no star or qualifier."""
    heading = None if "://" in keyword else Heading.recognise(keyword)
    return clean_labels(heading.labels(target)) if heading else None


def heading_labels(headings: Iterable[str], target: str | None) -> tuple[str, ...]:
    """Return the labels that MeSH headings such as `Asthma/*therapy` give under a target."""
    labels = map(_labels, headings, repeat(target or "descriptors"))
    return tuple(dict.fromkeys(chain.from_iterable(labels)))


@lru_cache(1 << 16)
def _labels(text: str, target: str) -> tuple[str, ...]:
    heading = Heading.parse(" ".join(text.split()))
    return clean_labels(heading.labels(target)) if heading.descriptor else ()
