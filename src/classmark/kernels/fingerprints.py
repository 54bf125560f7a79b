"""Hashes texts by their letters, digits and symbols alone."""

from __future__ import annotations

import numpy as np

from classmark.runtime.arrays import Array
from classmark.runtime.jit import kernel, load_word, store_word

#: The bytes that a character may fold to. The next cell has their number plus one, or 0 if unknown.
FOLDED_BYTES = 15
_MIX = np.uint64(0x9E3779B97F4A7C15)
_HALF = np.uint64(32)
_ZERO, _TEN, _POINT = np.uint8(ord("0")), np.uint8(10), ord(".")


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
