"""Cuts folded UTF-8 into words, by the kind of each character."""

from __future__ import annotations

import numpy as np

from classmark.runtime.arrays import Array
from classmark.runtime.jit import kernel, load_word, store_word

GAP, LETTER, MARK, UNSPACED, PICTURE, UNKNOWN = range(6)
_NEWLINE = ord("\n")
_HIGH_BITS = np.uint64(0x8080808080808080)


@kernel
def part_by_width(
    data: Array, offsets: Array, plain: Array, plain_offsets: Array, lines: Array, is_wide: Array
) -> int:
    """Copy ASCII strings to `plain`, and the others to `lines`. Returns the size of the lines.

    `data` and `plain` are padded.
    """
    kept = used = 0
    for string in range(len(is_wide)):
        own, target = data[offsets[string] : offsets[string + 1]], plain[plain_offsets[kept] :]
        bits = np.uint64(0)
        for i in range(0, len(own), 8):
            word = load_word(own, i)
            store_word(target, i, word)
            bits |= word << np.uint64(8 * max(i + 8 - len(own), 0))
        is_wide[string] = bits & _HIGH_BITS != 0
        if is_wide[string]:
            for i in range(len(own)):
                lines[used + i] = own[i]
            used += len(own) + 1
            lines[used - 1] = _NEWLINE
        else:
            kept += 1
            plain_offsets[kept] = plain_offsets[kept - 1] + len(own)
    return used


@kernel
def weave(is_wide: Array, cuts: Array, ids: Array, first: int, offsets: Array, out: Array) -> None:
    """A wide string takes the next given row; a plain one, the next id from `first`, if any."""
    wide = used = 0
    for string in range(len(is_wide)):
        if is_wide[string]:
            for i in range(cuts[wide], cuts[wide + 1]):
                out[used] = ids[i]
                used += 1
            wide += 1
        elif first >= 0:
            out[used] = first + string - wide
            used += 1
        offsets[string + 1] = used


@kernel
def cut_lines(
    lines: Array, kinds: Array, words: Array, word_cuts: Array, pairs: Array, pair_cuts: Array
) -> bool:
    """Write the start and stop of each word and pair, and how many there are up to each line's end.

    A word is a run of letters, or one character of another kind, with the marks that follow it. A
    pair is two adjacent words of unspaced scripts. Gives up at a character of unknown kind.
    """
    at = start = found = paired = line = 0
    current = before = np.int64(GAP)
    while at < len(lines):
        point = np.int64(lines[at])
        size = int(1 + (point >= 0xC0) + (point >= 0xE0) + (point >= 0xF0))
        if size > 1:
            point &= 0x7F >> size
            for byte in lines[at + 1 : at + size]:
                point = point << 6 | byte & 0x3F
        kind = np.int64(kinds[point])
        if kind == UNKNOWN:
            return False
        if kind != MARK and not kind == current == LETTER:
            if current == before == UNSPACED:
                pairs[2 * paired], pairs[2 * paired + 1] = words[2 * found - 2], at
                paired += 1
            if current != GAP:
                words[2 * found], words[2 * found + 1] = start, at
                found += 1
            before, current, start = current, kind, at
        if point == _NEWLINE:
            line += 1
            word_cuts[line], pair_cuts[line] = found, paired
        at += size
    return True
