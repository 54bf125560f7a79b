"""Finds labels from a few typed letters of a name, a synonym or a notation, or from an id."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from classmark.base.arrays import Array
from classmark.index.snapshot import Index
from classmark.values.bundle import Bundle
from classmark.values.labels import Labels
from classmark.values.strings import Strings

_MOST_WORDS = 10


@dataclass(frozen=True)
class _Spellings:
    written: Strings
    folded: Any
    owners: Array
    is_name: Array

    @classmethod
    def of(cls, names: Strings, first: int, *aliases: tuple[Strings, Array]) -> _Spellings:
        written = Strings.concatenate([names, *(strings for strings, _ in aliases)])
        owners = np.concatenate([first + np.arange(len(names)), *(own for _, own in aliases)])
        return cls(written, _folded(written), owners, np.arange(len(written)) < len(names))


# A vocabulary outlasts corrections, and is by far the larger part.
_of_vocabulary: WeakKeyDictionary[Bundle, _Spellings] = WeakKeyDictionary()
_of_others: WeakKeyDictionary[Labels, _Spellings] = WeakKeyDictionary()


def complete(index: Index, typed: str, limit: int) -> list[dict[str, Any]]:
    """Best first: the whole spelling, its start, starts of its words, then any part of it."""
    labels, counts = index.labels, index.label_counts
    query = _folded(Strings.of([typed]))[0].as_py()
    exact = int(labels.find(Strings.of([typed.strip()]))[0])
    matches = [m for part in _spellings(labels) for m in _matches(part, query, counts, limit)]
    found: dict[int, str | None] = {exact: None} if exact >= 0 else {}
    for _, number, alias in sorted(matches, key=lambda match: match[0]):
        found[number] = alias
    return [
        {
            "label": labels.names[number],
            "uri": labels.uris[number] or None,
            "matched": alias,
            "documents": int(counts[number]),
        }
        for number, alias in list(found.items())[:limit]
    ]


def _spellings(labels: Labels) -> list[_Spellings]:
    if labels not in _of_others:
        _of_others[labels] = _Spellings.of(labels.others.strings(), labels.concepts)
    if labels.vocabulary is None:
        return [_of_others[labels]]
    if labels.vocabulary not in _of_vocabulary:
        own = slice(0, labels.concepts)
        notations = labels.notations.slice(own), np.arange(labels.concepts)
        _of_vocabulary[labels.vocabulary] = _Spellings.of(
            labels.names.slice(own), 0, labels.synonyms(), notations
        )
    return [_of_vocabulary[labels.vocabulary], _of_others[labels]]


def _folded(strings: Strings) -> Any:
    """Without case or accents, with a space before each word and after the last."""
    buffers = pa.py_buffer(strings.offsets), pa.py_buffer(strings.data)
    array = pa.LargeStringArray.from_buffers(len(strings), *buffers)
    array = pc.utf8_lower(pc.utf8_normalize(array, "NFKD"))
    array = pc.replace_substring_regex(array, r"[\x{300}-\x{36f}]", "")
    space, nothing = (pa.scalar(text, pa.large_string()) for text in (" ", ""))
    array = pc.binary_join_element_wise(space, array, space, nothing)
    return pc.replace_substring_regex(array, r"[\pP\pZ\s]+", " ")


def _holds(array: Any, part: str) -> Array:
    found: Array = pc.match_substring(array, part).to_numpy(zero_copy_only=False)
    return found


def _matches(
    spellings: _Spellings, query: str, counts: Array, limit: int
) -> list[tuple[tuple[int, ...], int, str | None]]:
    """The best labels' sort keys, numbers, and the aliases that matched."""
    if not (words := query.split()[:_MOST_WORDS]):
        return []
    rows, folded = np.arange(len(spellings.owners)), spellings.folded
    for word in sorted(words, key=len, reverse=True):
        kept = _holds(folded, word)
        rows, folded = rows[kept], folded.filter(kept)
    tests = [
        pc.equal(folded, query).to_numpy(zero_copy_only=False),
        pc.starts_with(folded, query.rstrip()).to_numpy(zero_copy_only=False),
        np.logical_and.reduce([_holds(folded, f" {word}") for word in words]),
    ]
    owners, is_name = spellings.owners[rows], spellings.is_name[rows]
    tiers = np.select(tests, [0, 1, 2], 3)
    keys = np.array([tiers, -counts[owners].astype(int), ~is_name, spellings.written.lengths[rows]])
    order = np.lexsort(keys[::-1])
    firsts = np.sort(np.unique(owners[order], return_index=True)[1])[:limit]
    return [
        (tuple(keys[:, i]), int(owners[i]), None if is_name[i] else spellings.written[rows[i]])
        for i in order[firsts]
    ]
