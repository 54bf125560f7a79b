"""MeSH headings as the labels that the user asked for."""

from __future__ import annotations

from collections.abc import Iterable
from functools import lru_cache
from itertools import chain, repeat

from classmark.formats.cells import clean_labels
from classmark.values.mesh import Heading


def heading_labels(headings: Iterable[str], target: str) -> tuple[str, ...]:
    return tuple(dict.fromkeys(chain.from_iterable(map(_labels, headings, repeat(target)))))


@lru_cache(1 << 16)
def _labels(text: str, target: str) -> tuple[str, ...]:
    heading = Heading.parse(" ".join(text.split()))
    return clean_labels(heading.labels(target)) if heading.descriptor else ()
