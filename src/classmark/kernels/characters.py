"""Passes over UTF-8 characters: cutting words in any script, and hashing texts."""

from __future__ import annotations

import numpy as np

from classmark.runtime.arrays import Array
from classmark.runtime.jit import kernel, load_word, store_word

GAP, LETTER, MARK, UNSPACED, PICTURE, UNKNOWN = range(6)
_NEWLINE = ord("\n")
_HIGH_BITS = np.uint64(0x8080808080808080)
#: The bytes that a character may fold to. The next cell has their number plus one, or 0 if unknown.
FOLDED_BYTES = 15
_MIX = np.uint64(0x9E3779B97F4A7C15)
_HALF = np.uint64(32)
_ZERO, _TEN, _POINT = np.uint8(ord("0")), np.uint8(10), ord(".")


@kernel
def partition_ascii(
    data: Array, offsets: Array, plain: Array, plain_offsets: Array, lines: Array, non_ascii: Array
) -> int:
    """Copy ASCII strings to `plain`, and the others to `lines`. Returns the size of the lines.

    `data` and `plain` are padded.
    """
    kept = used = 0
    for string in range(len(non_ascii)):
        chars, target = data[offsets[string] : offsets[string + 1]], plain[plain_offsets[kept] :]
        bits = np.uint64(0)
        for i in range(0, len(chars), 8):
            word = load_word(chars, i)
            store_word(target, i, word)
            bits |= word << np.uint64(8 * max(i + 8 - len(chars), 0))
        non_ascii[string] = bits & _HIGH_BITS != 0
        if non_ascii[string]:
            for i in range(len(chars)):
                lines[used + i] = chars[i]
            used += len(chars) + 1
            lines[used - 1] = _NEWLINE
        else:
            kept += 1
            plain_offsets[kept] = plain_offsets[kept - 1] + len(chars)
    return used


@kernel
def interleave_rows(
    non_ascii: Array, cuts: Array, ids: Array, first: int, offsets: Array, out: Array
) -> None:
    """Write a row a string: the next input row, or for ASCII the next id from `first`, if any."""
    wide = used = 0
    for string in range(len(non_ascii)):
        if non_ascii[string]:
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
    at = start = count = paired = line = 0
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
                pairs[2 * paired], pairs[2 * paired + 1] = words[2 * count - 2], at
                paired += 1
            if current != GAP:
                words[2 * count], words[2 * count + 1] = start, at
                count += 1
            before, current, start = current, kind, at
        if point == _NEWLINE:
            line += 1
            word_cuts[line], pair_cuts[line] = count, paired
        at += size
    return True


@kernel
def hash_plain(
    titles: Array, title_offsets: Array, texts: Array, text_offsets: Array, plain: Array,
    folded: Array, buffer: Array, hashes: Array,
) -> int:  # fmt: skip
    """Hash each title and text together. Returns -1, or a character that `folded` lacks.

    `plain` maps ASCII to its lower case, or to 0 to leave it out. `buffer` holds the longest
    document, with room for folding. A document whose hash is not 0 is done.
    """
    for document in range(len(hashes)):
        if hashes[document]:
            continue
        used = np.uint64(0)
        for field in range(2):
            data, offsets = (texts, text_offsets) if field else (titles, title_offsets)
            text, at = data[offsets[document] : offsets[document + 1]], 0
            while at < len(text):
                byte = text[np.uint64(at)]
                at += 1
                if byte < 0x80:
                    buffer[used] = kept = plain[byte]
                    used += np.uint64(kept != 0)
                    # 1.5 is not 15.
                    if np.uint8(byte - _ZERO) < _TEN and at + 1 < len(text):
                        gap = text[at] < 0x80 and not plain[text[at]]
                        buffer[used] = _POINT
                        used += np.uint64(gap and np.uint8(text[at + 1] - _ZERO) < _TEN)
                    continue
                more = 1 + (byte >= 0xE0) + (byte >= 0xF0)
                point = np.int64(byte) & 0x3F >> more
                for later in text[at : at + more]:
                    point = point << 6 | later & 0x3F
                at, spelling = at + more, folded[min(point, len(folded) - 1)]
                if not spelling[FOLDED_BYTES]:
                    return min(point, len(folded) - 1)
                store_word(buffer, used, load_word(spelling, 0))
                store_word(buffer, used + np.uint64(8), load_word(spelling, 8))
                used += np.uint64(spelling[FOLDED_BYTES] - 1)
        store_word(buffer, used, np.uint64(0))
        code = used
        for i in range(0, used, 8):
            code = (code ^ code >> _HALF ^ load_word(buffer, i)) * _MIX
        hashes[document] = (code ^ code >> _HALF) * _MIX | np.uint64(1)
    return -1
