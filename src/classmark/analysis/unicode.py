"""Folds raw words that go past ASCII, and cuts them into words by Unicode's categories."""

from __future__ import annotations

import re
import unicodedata

import numpy as np

from classmark.arrays.lexicon import Interner
from classmark.arrays.rows import Rows
from classmark.arrays.strings import Strings
from classmark.kernels.characters import GAP, LETTER, MARK, PICTURE, UNKNOWN, UNSPACED, cut_lines
from classmark.runtime.arrays import PADDING, Array

#: Unicode's Default_Ignorable_Code_Point, which NFKC_Casefold deletes.
IGNORABLE = re.compile(
    "[\u00ad\u034f\u061c\u115f\u1160\u17b4\u17b5\u180b-\u180f\u200b-\u200f\u202a-\u202e"
    "\u2060-\u206f\u3164\ufe00-\ufe0f\ufeff\uffa0\ufff0-\ufff8\U0001bca0-\U0001bca3"
    "\U0001d173-\U0001d17a\U000e0000-\U000e0fff]"
)
# Scripts written without spaces: Thai, Lao, Myanmar, Khmer, Tai, kana, Han and Yi.
UNSPACED_SCRIPTS = (
    "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u1950-\u19df\u1a20-\u1aaf\u3005-\u3007\u3040-\u312f"
    "\u31f0-\u31ff\u3400-\u9fff\ua000-\ua48f\uf900-\ufaff\U0001b000-\U0001b16f"
    "\U00020000-\U0003ffff"
)
_UNSPACED = re.compile(f"[{UNSPACED_SCRIPTS}]")
_FIRST_PICTURE = "\u2600"
_DOT_ON_I = re.compile("\u0307(?<=[iịįḭ].)\u0307*")

# Filled as characters are met: classifying all of Unicode would slow every start.
_kinds = np.full(0x110000, UNKNOWN, np.uint8)


def fold(text: str) -> str:
    """Return the text under NFKC_Casefold, without the dot that folding İ leaves on i."""
    text = unicodedata.normalize("NFKC", IGNORABLE.sub("", text)).casefold()
    return unicodedata.normalize("NFKC", _DOT_ON_I.sub("", text))


def has_word(text: str) -> bool:
    """Return whether a text has a letter, a digit or a pictogram, of which words are made."""
    return any(_kind(character) not in (GAP, MARK) for character in text)


def with_dotless_i(text: str) -> str:
    """Return a text with each I lowered as in Turkish. Every character keeps its place."""
    return re.sub("I(?!\u0307)", "ı", text)


def _kind(character: str) -> int:
    category = unicodedata.category(character)
    if category[0] == "M":
        return MARK
    if category[0] in "LN":
        return UNSPACED if _UNSPACED.match(character) else LETTER
    return PICTURE if category == "So" and character >= _FIRST_PICTURE else GAP


class Cut:
    """Folded lines, cut into words and into pairs of adjacent characters in unspaced scripts.

    `words` and `pairs` have a start and a stop in `data` for each; their cuts go by line.
    """

    def __init__(self, folded: str) -> None:
        encoded = folded.encode(errors="replace")
        self.data = np.frombuffer(encoded + bytes(PADDING), np.uint8)
        # Room for the worst case; pages that are never written cost nothing.
        words, pairs = np.empty(2 * len(folded), np.int64), np.empty(2 * len(folded), np.int64)
        self.word_cuts = np.zeros(encoded.count(b"\n") + 1, np.int64)
        self.pair_cuts = self.word_cuts.copy()
        outputs = words, self.word_cuts, pairs, self.pair_cuts
        while not cut_lines(self.data[:-PADDING], _kinds, *outputs):
            _classify(folded)
        self.words, self.pairs = words[: 2 * self.word_cuts[-1]], pairs[: 2 * self.pair_cuts[-1]]


def _classify(text: str) -> None:
    points = np.frombuffer(text.encode("utf-32-le", "replace"), np.uint32)
    for point in np.unique(points[_kinds[points] == UNKNOWN]).tolist():
        _kinds[point] = _kind(chr(point))


def cut(lines: str) -> tuple[Strings, Rows, Rows]:
    """Return the distinct folded words, and each line's words in order and its pairs.

    Rows may repeat an id.
    """
    boundaries = Cut(fold(lines))
    interner = Interner(len(boundaries.word_cuts) + min(len(boundaries.pairs), 1 << 16))

    def numbered(bounds: Array) -> Array:
        ids = np.empty(len(bounds) // 2, np.uint32)
        interner.add_ranges(boundaries.data, bounds, 2, ids)
        return ids

    singles, pairs, words = numbered(boundaries.words), numbered(boundaries.pairs), interner.strings
    return (
        words,
        Rows.filled(boundaries.word_cuts, singles, None, len(words)),
        Rows.filled(boundaries.pair_cuts, pairs, None, len(words)),
    )
