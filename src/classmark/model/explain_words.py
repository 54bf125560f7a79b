"""Finds the analyzer's words in the original text, so that evidence can point at them."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

import numpy as np

from classmark.features import unicode
from classmark.features.language import normalise_words
from classmark.model.results import Span
from classmark.values.document import Document
from classmark.values.settings import Settings
from classmark.values.strings import Strings


def located_words(text: str) -> Iterator[tuple[str, int, int]]:
    """Each folded word, with its start and stop in `text`."""
    # Folded a character at a time, so that each folded character has one origin.
    table = {ord(character): unicode.fold(character) for character in set(text)}
    sizes = {point: len(folded.encode(errors="replace")) for point, folded in table.items()}
    origins = np.repeat(np.arange(len(text)), [sizes[ord(character)] for character in text])
    cut = unicode.Cut(text.translate(table) + "\n")
    folded, starts, stops = cut.data.tobytes(), cut.words[::2], cut.words[1::2]
    columns = starts, stops, origins[starts], origins[stops - 1] + 1
    for start, stop, first, last in zip(*(column.tolist() for column in columns), strict=True):
        word, source = folded[start:stop].decode(), text[first:last]
        if not word.isascii():
            # Again as a whole, to compose accents and Hangul. A character such as ㍿ holds several
            # words, and then the source will not do.
            whole = source if source.translate(table) == word else word
            # ASCII is lowered first, as in `tokenise`.
            word = unicode.fold(whole.encode().lower().decode())
        yield word, first, last


def spans_by_stem(document: Document, settings: Settings) -> dict[str, list[Span]]:
    """Where each stem stands, in reading order. Stop words are left out."""
    places = [(word, Span("title", *span)) for word, *span in located_words(document.title)]
    places += [(word, Span("text", *span)) for word, *span in located_words(document.text)]
    words = list(dict.fromkeys(word for word, _ in places))
    stems = dict(zip(words, normalise_words(Strings.of(words), settings), strict=True))
    spans: dict[str, list[Span]] = {}
    for word, span in places:
        if stems[word]:
            spans.setdefault(stems[word], []).append(span)
    return spans


def without(document: Document, field: str, spans: Sequence[Span]) -> str:
    """The title or the text, with a space in place of each span."""
    text, pieces, done = getattr(document, field), [], 0
    for span in spans:
        if span.field == field:
            pieces.append(text[done : span.start])
            done = span.stop
    return " ".join([*pieces, text[done:]])
