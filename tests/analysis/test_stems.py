import random

import pytest

from classmark.analysis import stems
from classmark.analysis.language import normalise_words
from classmark.arrays.strings import Strings
from classmark.settings.settings import Settings


@pytest.mark.parametrize("most", [5, 10_000])
def test_remembered_stems_are_the_stemmers_own(monkeypatch, most):
    monkeypatch.setattr(stems, "_FEW_WORDS", 0)
    monkeypatch.setattr(stems, "_MOST_WORDS", most)
    draw = random.Random(0)
    words = ["the", "running", "runs", "häuser", "ponies", "was", "katzen", "x", "generously"]
    choices = [Settings(language=n, stop_list=s) for n in ("en", "de") for s in ("none", "english")]
    calls = [(Strings.of(draw.choices(words, k=4)), draw.choice(choices)) for _ in range(40)]
    expected = [list(normalise_words(*call)) for call in calls]
    with stems.remembering(memory := {}):
        assert [list(stems.terms_of(*call)) for call in calls] == expected
    assert len(memory) == len(choices)
