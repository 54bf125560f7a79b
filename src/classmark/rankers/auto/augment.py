"""Texts unlike the training corpus, made from held-out documents, that the networks also see.

Users type short queries and paste text from other fields. Without examples of those, a network
is as confident about them as about an abstract.
"""

from __future__ import annotations

import numpy as np

from classmark.analysis.fields import field_names, without_fields
from classmark.arrays.strings import Strings
from classmark.index.index import Index
from classmark.rankers.auto.schema import AnalyzedBatch
from classmark.runtime.arrays import Array

_QUERY_CHARACTERS = 100
_SLIP_EVERY = 3
#: A word is common if it is among those that make up this share of all text.
_COMMON_SHARE = 0.45
_MOST_WORDS = 200


def short_queries(index: Index, documents: Array) -> AnalyzedBatch:
    """Return each document's title or first words, every other one with typing slips."""
    fields = zip(index.strings("title", documents), index.strings("text", documents), strict=True)
    texts = [title or text[:_QUERY_CHARACTERS] for title, text in fields]
    texts[::2] = map(_mistyped, texts[::2])
    return _read(index, texts)


def near_copies(index: Index, documents: Array) -> AnalyzedBatch:
    """Return each document with a few words of the next one added, as a reply has."""
    texts = list(index.strings("text", documents))
    others = zip(texts, texts[1:] + texts[:1], strict=True)
    longer = (" ".join([text, *other.split()[: 1 + len(other) % 3]]) for text, other in others)
    return AnalyzedBatch.of(index, index.fields(documents) | {"text": Strings.of(longer)})


def missing_fields(index: Index, documents: Array) -> AnalyzedBatch:
    """Return the documents without their fields or, every third one, without some of them."""
    fields, random = index.fields(documents), np.random.default_rng(index.settings.seed)
    chances = np.where(np.arange(len(documents)) % 3, 1, 0.5)
    masks = {name: random.random(len(chances)) < chances for name in field_names(fields)}
    return AnalyzedBatch.of(index, without_fields(fields, masks))


def _mistyped(text: str) -> str:
    words = text.split()
    for at in range(len(text) % _SLIP_EVERY, len(words), _SLIP_EVERY):
        word, middle = words[at], len(words[at]) // 2
        words[at] = word[:middle] + word[middle : middle + 2][::-1] + word[middle + 2 :]
    return " ".join(words)


def out_of_domain(index: Index, source: AnalyzedBatch, count: int) -> AnalyzedBatch:
    """Return texts of the corpus's common words and of unknown or stray ones. No label fits."""
    stream, stems = source.tokens.rows, source.tokens.stems
    random = np.random.default_rng(index.settings.seed)
    uses = stream.column_counts()
    ordered = np.sort(uses)[::-1]
    least = ordered[np.searchsorted(ordered.cumsum(), _COMMON_SHARE * len(stream.ids))]
    rare = stream.ids[uses[stream.ids] <= least]
    firsts = np.full(len(uses), len(rare))
    np.minimum.at(firsts, rare, np.arange(len(rare)))
    strays = rare[np.sort(firsts[firsts < len(rare)])]
    texts = []
    for place in range(count):
        start, stop = stream.offsets[2 * (place % len(source)) :][:3:2]
        words = stream.ids[start:stop][: int(_MOST_WORDS ** random.uniform(0.3, 1))]
        others = random.choice(strays, len(words))
        unknown = random.random(len(words)) < random.uniform(0.3, 1)
        spelled = (
            stems[word] if uses[word] > least else f"zq{at}x" if unknown[at] else stems[others[at]]
            for at, word in enumerate(words.tolist())
        )
        texts.append(" ".join(spelled))
    return _read(index, texts)


def _read(index: Index, texts: list[str]) -> AnalyzedBatch:
    return AnalyzedBatch.of(index, {"title": Strings.blank(len(texts)), "text": Strings.of(texts)})
