import gzip
import itertools
import random
import re
import string

import pytest
import Stemmer

from classmark.analysis import language
from classmark.analysis.language import normalise_words
from classmark.arrays.strings import Strings
from classmark.settings.settings import Settings


def assert_stemmed_as_by_snowball(words):
    found = normalise_words(Strings.of(words), Settings.of({"method": "knn"}))
    assert list(found) == Stemmer.Stemmer("en").stemWords(words)


def test_words_spared_the_english_stemmer_are_those_it_leaves_alone():
    endings = itertools.product(string.ascii_lowercase + "1é", repeat=3)
    assert_stemmed_as_by_snowball(["generaliz" + "".join(ending) for ending in endings])


def test_the_same_on_real_words(data):
    with gzip.open(data / "medline/dev.jsonl.gz", "rt", encoding="utf-8") as lines:
        assert_stemmed_as_by_snowball(sorted(set(re.findall("[a-z0-9]+", lines.read().lower()))))


@pytest.mark.parametrize("most", [5, 10_000])
def test_remembered_stems_are_the_stemmers_own(monkeypatch, most):
    monkeypatch.setattr(language, "_FEW_WORDS", 0)
    monkeypatch.setattr(language, "_MOST_WORDS", most)
    draw = random.Random(0)
    words = ["the", "running", "runs", "häuser", "ponies", "was", "katzen", "x", "generously"]
    choices = [Settings(language=n, stop_list=s) for n in ("en", "de") for s in ("none", "english")]
    calls = [(Strings.of(draw.choices(words, k=4)), draw.choice(choices)) for _ in range(40)]
    expected = [list(normalise_words(*call)) for call in calls]
    with language.remembering(memory := {}):
        assert [list(language.terms_of(*call)) for call in calls] == expected
    assert len(memory) == len(choices)
