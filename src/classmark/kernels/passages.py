"""Finds the passage of each text that holds most of a query. Texts have single spaces."""

from __future__ import annotations

from classmark.runtime.arrays import Array
from classmark.runtime.jit import kernel

_SPACE = ord(" ")
# Bounded, so that a script without spaces has pieces too.
_PIECE_CHARACTERS = 40
_LEAD_PIECES = 3
_TIE = 5e-7


@kernel
def cut_pieces(data: Array, offsets: Array, cuts: Array, edges: Array, spans: Array) -> None:
    """Write where each piece starts in `data`, and its start and stop in its text's characters."""
    pieces = 0
    for text in range(len(offsets) - 1):
        character = size = 0
        for at in range(offsets[text], offsets[text + 1]):
            if data[at] & 0xC0 == 0x80:
                continue
            character += 1
            if data[at] == _SPACE:
                size = 0
                continue
            if size % _PIECE_CHARACTERS == 0:
                edges[pieces], spans[pieces, 0] = at, character - 1
                pieces += 1
            spans[pieces - 1, 1] = character
            size += 1
        cuts[text + 1] = pieces
    edges[pieces] = offsets[-1]


@kernel
def best_passages(cuts: Array, spans: Array, gains: Array, width: int, passages: Array) -> None:
    """Write each text's best window. Ties prefer the opening, then a start near the match."""
    for text in range(len(cuts) - 1):
        opening, last = cuts[text], cuts[text + 1]
        first, end, final, total, most = opening, opening, last, 0.0, -1.0
        for start in range(opening, last):
            while end < last and spans[end, 1] <= spans[start, 0] + width:
                total += gains[end]
                end += 1
            if total > most + _TIE:
                first, most = start, total
            final = min(final, start if end == last else last)
            total -= gains[start]
        if first > opening:
            match = first
            while match < last - 1 and gains[match] <= 0:
                match += 1
            first = max(first, min(match - _LEAD_PIECES, final))
        end = first
        while end < last and spans[end, 1] <= spans[first, 0] + width:
            passages[text, 0], passages[text, 1] = spans[first, 0], spans[end, 1]
            end += 1
