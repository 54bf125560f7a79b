import re

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

import classmark
from classmark.arrays.rows import Rows
from classmark.arrays.strings import Strings
from classmark.search.snippets import SNIPPET_CHARACTERS, snippets_of

WEIGHTS = {"cat": 0.5, "bär": 0.25, "猫": 1.0}
WORDS = [*WEIGHTS, "", "\n", "a", "other", "filling" * 3, "ü" * 50, "-" * 39 + "cat"]


def slow_snippet(text):
    text = " ".join(text.split())
    if len(text) <= SNIPPET_CHARACTERS:
        return text
    pieces = list(re.finditer(r"\S{1,40}", text))
    windows = [
        [piece for piece in pieces[at:] if piece.end() <= first.start() + SNIPPET_CHARACTERS]
        for at, first in enumerate(pieces)
    ]
    totals = [sum(WEIGHTS.get(piece[0], 0) for piece in window) for window in windows]
    if first := totals.index(max(totals)):
        match = next(at for at in range(first, len(pieces)) if pieces[at][0] in WEIGHTS)
        closing = next(at for at, window in enumerate(windows) if window[-1] is pieces[-1])
        first = max(first, min(match - 3, closing))
    start, stop = windows[first][0].start(), windows[first][-1].end()
    return "… " * (start > 0) + text[start:stop] + " …" * (stop < len(text))


@given(st.lists(st.lists(st.sampled_from(WORDS), max_size=60).map(" ".join), max_size=4))
def test_snippets_are_the_slow_ones(texts):
    index = classmark.train([" ".join(WEIGHTS), "other"], search_only=True, stem=False).index
    terms = index.terms.find(Strings.of(WEIGHTS))
    vector = Rows(np.array([0, 3]), terms, list(WEIGHTS.values()), len(index.terms))
    texts = [*texts, "filling " * 40 + "cat bär " + "filling " * 40]
    assert snippets_of(index, texts, vector) == list(map(slow_snippet, texts))
