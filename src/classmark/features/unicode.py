"""Folds raw words that go past ASCII, and cuts them into words by Unicode's categories."""

from __future__ import annotations

import re
import unicodedata

import numpy as np

from classmark.base.arrays import Array, offsets_of
from classmark.kernels.words import PADDING
from classmark.values.lexicon import Interner
from classmark.values.rows import Rows
from classmark.values.strings import Strings

GAP, LETTER, MARK, UNSPACED, PICTURE, _UNKNOWN = range(6)

#: Unicode's Default_Ignorable_Code_Point, which NFKC_Casefold deletes.
IGNORABLE = re.compile(
    "[\u00ad\u034f\u061c\u115f\u1160\u17b4\u17b5\u180b-\u180f\u200b-\u200f\u202a-\u202e"
    "\u2060-\u206f\u3164\ufe00-\ufe0f\ufeff\uffa0\ufff0-\ufff8\U0001bca0-\U0001bca3"
    "\U0001d173-\U0001d17a\U000e0000-\U000e0fff]"
)
# Scripts written without spaces: Thai, Lao, Myanmar, Khmer, Tai, kana, Han and Yi.
_UNSPACED = re.compile(
    "[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u1950-\u19df\u1a20-\u1aaf\u3005-\u3007\u3040-\u312f"
    "\u31f0-\u31ff\u3400-\u9fff\ua000-\ua48f\uf900-\ufaff\U0001b000-\U0001b16f"
    "\U00020000-\U0003ffff]"
)
_FIRST_PICTURE = "\u2600"
_DOT_ON_I = re.compile("\u0307(?<=[iịįḭ].)")

# Filled as characters are met: classifying all of Unicode would slow every start.
_kinds = np.full(0x110000, _UNKNOWN, np.uint8)


def fold(text: str) -> str:
    """NFKC_Casefold, and also without the dot that folding İ leaves on i."""
    text = unicodedata.normalize("NFKC", IGNORABLE.sub("", text)).casefold()
    return unicodedata.normalize("NFKC", _DOT_ON_I.sub("", text))


def _kind(character: str) -> int:
    category = unicodedata.category(character)
    if category[0] == "M":
        return MARK
    if category[0] in "LN":
        return UNSPACED if _UNSPACED.match(character) else LETTER
    return PICTURE if category == "So" and character >= _FIRST_PICTURE else GAP


def code_points(text: str) -> Array:
    return np.frombuffer(text.encode("utf-32-le", "replace"), np.uint32)


def kinds_of(points: Array) -> Array:
    for point in np.unique(points[_kinds[points] == _UNKNOWN]).tolist():
        _kinds[point] = _kind(chr(point))
    kinds: Array = _kinds[points]
    return kinds


def word_spans(kinds: Array) -> tuple[Array, Array, Array]:
    """Starts, stops and kinds of words: runs of letters, or single characters of other kinds.

    A mark belongs to the character before it.
    """
    bases = np.flatnonzero(kinds != MARK)
    kinds = kinds[bases]
    opens = (kinds != LETTER) | (np.append(GAP, kinds[:-1]) != LETTER)
    edges, kinds = np.append(bases[opens], -1), kinds[opens]
    words = np.flatnonzero(kinds != GAP)
    return edges[words], edges[words + 1], kinds[words]


def cut(raw_words: Strings) -> tuple[Strings, Rows, Rows]:
    """The distinct folded words, then for each raw word its words in order and its pairs.

    Pairs are of adjacent characters in unspaced scripts. Rows may repeat an id.
    """
    folded = fold(raw_words.lines().decode())
    points = code_points(folded)
    starts, stops, kinds = word_spans(kinds_of(points))
    paired = (kinds[:-1] == UNSPACED) & (kinds[1:] == UNSPACED) & (stops[:-1] == starts[1:])
    byte_at = offsets_of(1 + (points > 0x7F).astype(np.int8) + (points > 0x7FF) + (points > 0xFFFF))
    data = np.frombuffer(folded.encode() + bytes(PADDING), np.uint8)
    line_starts = np.append(0, np.flatnonzero(points == ord("\n")) + 1)
    interner = Interner(len(raw_words))

    def numbered(firsts: Array, lasts: Array) -> tuple[Array, Array]:
        ids = np.empty(len(firsts), np.uint32)
        interner.add_ranges(data, byte_at[np.column_stack([firsts, lasts]).ravel()], 2, ids)
        return np.searchsorted(firsts, line_starts), ids

    singles, pairs = numbered(starts, stops), numbered(starts[:-1][paired], stops[1:][paired])
    words = interner.strings
    return words, Rows(*singles, None, len(words)), Rows(*pairs, None, len(words))
