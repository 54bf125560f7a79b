"""Cuts UTF-8 into raw words, numbers them through a hash table, and counts their terms.

A raw word is a run of ASCII letters, digits and any bytes past ASCII. All else that Unicode asks
is done later, once for each distinct raw word.
"""

from __future__ import annotations

import numpy as np

from classmark.runtime.arrays import PADDING, Array
from classmark.runtime.jit import kernel, load_word, part, prefetch

_LOWER = np.array(
    [byte if byte > 127 else ord(chr(byte).lower()) * chr(byte).isalnum() for byte in range(256)],
    np.uint8,
)
_MASKS = np.array([(1 << 8 * min(max(size, 0), 8)) - 1 for size in range(-8, 17)], np.uint64)
_MIX = np.uint64(0x9E3779B97F4A7C15)
_STIR = np.uint64(0xC2B2AE3D27D4EB4F)
_HALF = np.uint64(32)
_BLOCK = 64
_CACHED_STRINGS = 100_000


@part
def _split_field(text: Array, lowered: Array, at: int, bounds: Array, used: int) -> int:
    target = lowered[at:]
    edges = np.uint64(used)
    inside = False
    for i in range(len(text)):
        byte = _LOWER[text[i]]
        target[i] = byte
        # Always written and kept only at an edge: a branch here would miss once a word.
        bounds[edges] = at + i
        edges += np.uint64((byte != 0) != inside)
        inside = byte != 0
    bounds[edges] = at + len(text)
    return np.int64(edges) + inside  # type: ignore[return-value]


@kernel
def split(
    titles: Array, title_offsets: Array, texts: Array, text_offsets: Array,
    lowered: Array, bounds: Array, cuts: Array,
) -> int:  # fmt: skip
    """Write each word's start and stop in `lowered`, and the running count of words by field."""
    at = edges = 0
    for field in range(len(cuts) - 1):
        data, offsets = (texts, text_offsets) if field & 1 else (titles, title_offsets)
        text = data[offsets[field >> 1] : offsets[(field >> 1) + 1]]
        before = edges
        edges = _split_field(text, lowered, at, bounds, edges)
        cuts[field + 1] = cuts[field] + ((edges - before) >> 1)
        at += len(text)
    return edges >> 1


@part
def _hash(source: Array, start: int, size: int) -> int:
    head = min(size, 16)
    code = (load_word(source, start) & _MASKS[np.uint64(head + 8)]) * _MIX
    code ^= (load_word(source, start + 8) & _MASKS[np.uint64(head)]) * _STIR
    for i in range(16, size, 8):
        code = (code ^ code >> _HALF ^ load_word(source, start + min(i, size - 8))) * _MIX
    return (code ^ code >> _HALF) * _STIR >> _HALF  # type: ignore[no-any-return]


@part
def _hash_block(source: Array, bounds: Array, step: int, slots: Array, codes: Array) -> None:
    """Hash the next strings and fetch their slots, so that the cache misses overlap."""
    for i in range(len(codes)):
        edge = np.uint64(i * step)
        code = _hash(source, bounds[edge], bounds[edge + np.uint64(1)] - bounds[edge])
        codes[i] = code
        prefetch(slots, np.int64(code) & len(slots) - 1)


@part
def _fetch_strings(codes: Array, data: Array, offsets: Array, slots: Array) -> None:
    """Prefetch the offsets and strings that probes for these hash codes will read."""
    for code in codes:
        prefetch(offsets, np.int64(slots[code & len(slots) - 1]) - 1)
    for code in codes:
        entry = slots[code & len(slots) - 1]
        prefetch(data, offsets[entry - (entry > 0)])


@part
def _probe(
    source: Array, start: int, size: int, code: int, data: Array, offsets: Array, slots: Array
) -> int:
    """Return the slot that holds this string, or the empty one where it belongs."""
    head = min(size, 16)
    low_mask, high_mask = _MASKS[np.uint64(head + 8)], _MASKS[np.uint64(head)]
    low, high = load_word(source, start) & low_mask, load_word(source, start + 8) & high_mask
    last = np.uint64(len(slots) - 1)
    slot = np.uint64(code) & last
    while slots[slot]:
        entry = np.uint64(slots[slot])
        at = offsets[entry - np.uint64(1)]
        differs = np.uint64(offsets[entry] - at - size)
        differs |= load_word(data, at) & low_mask ^ low
        differs |= load_word(data, at + 8) & high_mask ^ high
        if not differs:
            for i in range(16, size, 8):
                inside = min(i, size - 8)
                differs |= load_word(data, at + inside) ^ load_word(source, start + inside)
            if not differs:
                break
        slot = (slot + np.uint64(1)) & last
    return slot  # type: ignore[return-value]


@kernel
def find(
    source: Array, bounds: Array, data: Array, offsets: Array, slots: Array, ids: Array
) -> None:
    """Write each string's number in the table, or -1."""
    for i in range(len(ids)):
        if i % _BLOCK == 0:
            _hash_block(source, bounds[i:], 1, slots, ids[i : i + _BLOCK])
            _fetch_strings(ids[i : i + _BLOCK], data, offsets, slots)
        slot = _probe(source, bounds[i], bounds[i + 1] - bounds[i], ids[i], data, offsets, slots)
        ids[i] = np.int64(slots[slot]) - 1


@kernel
def intern(
    source: Array, bounds: Array, step: int, data: Array, offsets: Array, slots: Array,
    count: Array, ids: Array,
) -> int:  # fmt: skip
    """Number strings, adding the new ones, until the table is full. Returns how many are done.

    String i is `source[bounds[i * step]:bounds[i * step + 1]]`.
    """
    for i in range(len(ids)):
        if i % _BLOCK == 0:
            _hash_block(source, bounds[i * step :], step, slots, ids[i : i + _BLOCK])
            if count[0] > _CACHED_STRINGS:
                _fetch_strings(ids[i : i + _BLOCK], data, offsets, slots)
        edge = np.uint64(i * step)
        start = bounds[edge]
        size = bounds[edge + np.uint64(1)] - start
        slot = _probe(source, start, size, ids[i], data, offsets, slots)
        if not slots[slot]:
            at = offsets[count[0]]
            if count[0] + 1 == len(offsets) or at + size + PADDING > len(data):
                return i
            for j in range(size):
                data[at + j] = source[start + j]
            count[0] += 1
            offsets[count[0]] = at + size
            slots[slot] = count[0]
        ids[i] = slots[slot] - 1
    return len(ids)


@kernel
def place(data: Array, offsets: Array, slots: Array) -> None:
    """Enter distinct strings in an empty table. An empty string is a gap, and is left out."""
    for i in range(len(offsets) - 1):
        if offsets[i + 1] > offsets[i]:
            slot = np.int64(_hash(data, offsets[i], offsets[i + 1] - offsets[i])) & len(slots) - 1
            while slots[slot]:
                slot = slot + 1 & len(slots) - 1
            slots[slot] = i + 1


@kernel
def count_terms(
    stream: Array, cuts: Array, title_weight: float, term_offsets: Array, terms: Array,
    sums: Array, offsets: Array, ids: Array, counts: Array,
) -> None:  # fmt: skip
    """Write each document's term counts, in order of first use. `ids` has a spare cell."""
    used = np.uint64(0)
    for document in range(len(offsets) - 1):
        first = used
        for field in range(2 * document, 2 * document + 2):
            weight = np.float32(1 if field & 1 else title_weight)
            if weight == 0:
                continue
            for word in stream[cuts[field] : cuts[field + 1]]:
                at, stop = term_offsets[word], term_offsets[np.uint64(word) + np.uint64(1)]
                while at < stop:
                    term = terms[np.uint64(at)]
                    ids[used] = term
                    used += np.uint64(sums[term] == 0)
                    sums[term] += weight
                    at += 1
        for i in range(first, used):
            counts[i] = sums[ids[i]]
            sums[ids[i]] = 0
        offsets[document + 1] = used
