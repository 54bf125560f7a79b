"""Finds labels from a few typed letters of a name, a synonym or a notation, or from an id."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from classmark.arrays.bundle import Bundle
from classmark.arrays.strings import Strings
from classmark.index.index import Index
from classmark.review.lookup import find_labels
from classmark.runtime.arrays import Array
from classmark.vocabulary.labels import Labels

_MOST_WORDS = 10


@dataclass(frozen=True)
class _LabelNames:
    written: Strings
    folded: Any
    owners: Array
    is_name: Array

    @classmethod
    def of(cls, names: Strings, *aliases: tuple[Strings, Array]) -> _LabelNames:
        written = Strings.concatenate([names, *(strings for strings, _ in aliases)])
        owners = np.concatenate([np.arange(len(names)), *(numbers for _, numbers in aliases)])
        return cls(written, _folded(written), owners, np.arange(len(written)) < len(names))


# A vocabulary outlasts corrections, and is by far the larger part.
_of_vocabulary: WeakKeyDictionary[Bundle, _LabelNames] = WeakKeyDictionary()
_of_others: WeakKeyDictionary[Labels, _LabelNames] = WeakKeyDictionary()


def complete(index: Index, typed: str, limit: int) -> list[dict[str, Any]]:
    """Return matching labels: by whole name first, then by its start, its words, or any part."""
    labels, counts = index.labels, index.label_counts
    query = _folded(Strings.of([typed]))[0].as_py()
    exact = find_labels(labels, [typed.strip()])[0]
    matches = [m for part in _spellings(labels) for m in _matches(part, query, counts, limit)]
    aliases: dict[int, str | None] = {exact: None} if exact >= 0 else {}
    for _, number, alias in sorted(matches, key=lambda match: match[0]):
        aliases[number] = alias
    return [
        {
            "label": labels.names[number],
            "uri": labels.uris[number] or None,
            "matched": alias,
            "documents": int(counts[number]),
        }
        for number, alias in aliases.items()
        if not labels.retired[number]
    ][:limit]


def _spellings(labels: Labels) -> list[_LabelNames]:
    if labels not in _of_others:
        _of_others[labels] = _LabelNames.of(labels.others.strings())
    if labels.vocabulary is None:
        return [_of_others[labels]]
    if labels.vocabulary not in _of_vocabulary:
        notations = labels.notations, np.arange(len(labels))
        names = labels.names.blanked(~labels.in_vocabulary | labels.retired)
        _of_vocabulary[labels.vocabulary] = _LabelNames.of(names, labels.synonyms(), notations)
    return [_of_vocabulary[labels.vocabulary], _of_others[labels]]


def _folded(strings: Strings) -> Any:
    """Return an Arrow array without case or accents, and with a space around each word."""
    buffers = pa.py_buffer(strings.offsets), pa.py_buffer(strings.data)
    array = pa.LargeStringArray.from_buffers(len(strings), *buffers)
    array = pc.utf8_lower(pc.utf8_normalize(array, "NFKD"))
    array = pc.replace_substring_regex(array, r"[\x{300}-\x{36f}]", "")
    space, nothing = (pa.scalar(text, pa.large_string()) for text in (" ", ""))
    array = pc.binary_join_element_wise(space, array, space, nothing)
    return pc.replace_substring_regex(array, r"[\pP\pZ\s]+", " ")


def _contains(array: Any, part: str) -> Array:
    mask: Array = pc.match_substring(array, part).to_numpy(zero_copy_only=False)
    return mask


def _matches(
    spellings: _LabelNames, query: str, counts: Array, limit: int
) -> list[tuple[tuple[int, ...], int, str | None]]:
    """Return the best labels' sort keys, numbers, and the aliases that matched."""
    if not (words := query.split()[:_MOST_WORDS]):
        return []
    rows, folded = np.arange(len(spellings.owners)), spellings.folded
    for word in sorted(words, key=len, reverse=True):
        kept = _contains(folded, word)
        rows, folded = rows[kept], folded.filter(kept)
    tests = [
        pc.equal(folded, query).to_numpy(zero_copy_only=False),
        pc.starts_with(folded, query.rstrip()).to_numpy(zero_copy_only=False),
        np.logical_and.reduce([_contains(folded, f" {word}") for word in words]),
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
