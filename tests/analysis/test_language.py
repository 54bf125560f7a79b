import gzip
import itertools
import re
import string

import Stemmer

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
