import random

import pytest
import Stemmer
from hypothesis import given
from hypothesis import strategies as st
from text_reference import term_counts

from classmark import Document, SettingError
from classmark.analysis import analyzer, language
from classmark.analysis.analyzer import Terms
from classmark.analysis.document import Batch
from classmark.arrays.lexicon import Lexicon
from classmark.arrays.strings import Strings
from classmark.runtime import pool
from classmark.settings.settings import Settings

SPELLINGS = "the The of run running RUNS a b 5 café CAFÉS ｒｕｎ naïve—the 北京大学 京 हिन्दी 😀 …"
WORDS = SPELLINGS.split()
phrases = st.lists(st.sampled_from(WORDS), max_size=12).map(" ".join) | st.text(max_size=12)
choices = st.builds(
    Settings,
    language=st.sampled_from(["en", "de", "fi", "none"]),
    stem=st.booleans(),
    stop_list=st.sampled_from(["none", "english"]),
    title_weight=st.sampled_from([0, 0.5, 1, 3]),
    pairs=st.booleans(),
    grams=st.sampled_from([0, 0, 1, 2, 3, 5, 8]),
)
documents = st.lists(st.tuples(phrases, phrases), max_size=6)


def counted(fields, settings, lexicon=None):
    batch = Batch.of([Document(text, title=title) for title, text in fields])
    known, rows = Terms.of(batch, settings).count(lexicon or Lexicon(), grow=lexicon is None)
    terms, found = list(known.strings()), []
    for ids, counts in map(rows.row, range(len(rows))):
        found.append(dict(zip((terms[i] for i in ids), counts.tolist(), strict=True)))
        assert len(found[-1]) == len(ids)
    assert len(set(terms)) == len(terms) == rows.width
    return known, found


@given(documents, choices)
def test_counts_equal_the_reference(fields, settings):
    assert counted(fields, settings)[1] == [term_counts(*pair, settings) for pair in fields]


@given(documents, documents, choices)
def test_a_fixed_lexicon_counts_only_its_own_terms(training, fields, settings):
    lexicon, _ = counted([("", "run"), *training], settings)
    known = set(lexicon.strings())
    after, found = counted(fields, settings, lexicon)
    expected = (term_counts(*pair, settings).items() for pair in fields)
    assert after is lexicon
    assert found == [{term: n for term, n in own if term in known} for own in expected]


@pytest.mark.parametrize("threads", [1, 2, 5])
def test_any_thread_count(monkeypatch, threads):
    monkeypatch.setattr(analyzer, "_TOKENS_A_CHUNK", 128)
    draw = random.Random(1)
    words = WORDS + [f"word{number}s" for number in range(2000)]
    fields = [
        [" ".join(draw.choices(words, k=draw.randrange(n))) for n in (4, 40)] for _ in range(200)
    ]
    settings = Settings(pairs=True, grams=4, stop_list="english", title_weight=3)
    with pool.using_threads(threads):
        assert counted(fields, settings)[1] == [term_counts(*pair, settings) for pair in fields]


def test_a_worked_example():
    settings = Settings(pairs=True, stop_list="english", title_weight=3)
    assert counted([("Running dogs", "The dog of war")], settings)[1] == [
        {"run": 3, "dog": 4, "war": 1, "+run dog": 3, "+dog war": 1}
    ]


def test_a_text_of_100_000_words():
    found = counted([("", "cats and dogs bark " * 25_000)], Settings(pairs=False, grams=0))[1]
    assert found == [dict.fromkeys(["cat", "and", "dog", "bark"], 25_000)]


@pytest.mark.parametrize("name", Stemmer.algorithms())
def test_no_stemmer_loses_a_word(name):
    """Some reduce a word that looks like a suffix to nothing, which would read as a stop word."""
    suffixes = "s a e es ies on ko को मा ले ता ים ال ـ ια ος ις ый а leri ları ing"
    words = suffixes.split()
    stems = list(language.normalise_words(Strings.of(words), Settings(language=name)))
    assert stems == [Stemmer.Stemmer(name).stemWord(word) or word for word in words]


@pytest.mark.parametrize(
    ("code", "stem"), [("DE_at", "haus"), ("zh", "häuser"), ("none", "häuser")]
)
def test_language_codes(code, stem):
    assert counted([("", "Häuser")], Settings(language=code, grams=0))[1] == [{stem: 1}]


def test_an_unknown_language_offers_the_nearest():
    with pytest.raises(SettingError, match="Did you mean 'english'"):
        language.stemmer("englsh")
