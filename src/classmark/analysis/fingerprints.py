"""Fingerprints: equal for texts that are the same, with case, spacing and punctuation aside."""

from __future__ import annotations

import unicodedata

import numpy as np

from classmark.analysis.unicode import fold
from classmark.arrays.strings import Strings
from classmark.kernels.characters import FOLDED_BYTES, hash_plain
from classmark.runtime.arrays import PADDING, Array


def _significant(character: str) -> bytes:
    """Return a character's folded letters, digits and symbols, so "C++" is not "C#"."""
    if character in "`´":  # Typed for apostrophes.
        return b""
    decomposed = unicodedata.normalize("NFKD", fold(character))
    kept = (c for c in decomposed if unicodedata.category(c)[0] in "LNMS" or c in "#%")
    return "".join(kept).encode()[:FOLDED_BYTES]


_PLAIN = np.array([sum(_significant(chr(point))) for point in range(128)], np.uint8)
# Filled as characters are met: folding all of Unicode would slow every start.
_folded = np.zeros((0x110000, FOLDED_BYTES + 1), np.uint8)


def text_fingerprints(titles: Strings, texts: Strings) -> Array:
    """Return a 64-bit hash of each title and text together, wherever the title ends."""
    longest = int((titles.lengths + texts.lengths).max(initial=0))
    # Room for the worst case; pages that are never written cost nothing.
    buffer, hashes = np.empty(8 * longest + 2 * PADDING, np.uint8), np.zeros(len(texts), np.uint64)
    fields = titles.data, titles.offsets, texts.data, texts.offsets
    while (point := hash_plain(*fields, _PLAIN, _folded, buffer, hashes)) >= 0:
        spelling = _significant(chr(point))
        _folded[point, : len(spelling)] = list(spelling)
        _folded[point, FOLDED_BYTES] = len(spelling) + 1
    return hashes
