"""Plain text, as one document or one a line, and fastText's labelled lines."""

from __future__ import annotations

import re
from collections.abc import Iterator

from classmark.formats.cells import clean_labels
from classmark.formats.records.batching import Record
from classmark.formats.source import Source
from classmark.values.document import Document

_LABEL = re.compile(r"(?<!\S)__label__(\S+)\s*")


def read_text(source: Source) -> Iterator[Record]:
    identifier = source.name if str(source.path) == source.name else None
    yield Document(source.text().strip(), id=identifier), 1


def read_lines(source: Source) -> Iterator[Record]:
    return ((Document(text.strip()), line) for line, text in source.lines() if text.strip())


def read_fasttext(source: Source) -> Iterator[Record]:
    for line, text in source.lines():
        if text.strip():
            parts = _LABEL.split(text)
            yield Document("".join(parts[::2]).strip(), clean_labels(parts[1::2])), line
