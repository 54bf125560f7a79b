import random
import sys
import unicodedata

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from text_reference import words_and_pairs

from classmark.analysis import tokens
from classmark.arrays.rows import Rows
from classmark.arrays.strings import Strings
from classmark.runtime import pool


def fields_of(titles, texts):
    """The words and pairs of each title and text in turn."""
    found = tokens.tokenise(Strings.of(titles), Strings.of(texts))
    words = list(found.words)

    def lists(rows):
        ids, cuts = rows.ids.tolist(), rows.offsets.tolist()
        return [ids[cuts[row] : cuts[row + 1]] for row in range(len(rows))]

    spelled = found.spelled or Rows.one_each(np.arange(len(words)), len(words))
    paired = found.paired or Rows.empty(len(spelled), len(words))
    return [
        tuple([words[word] for raw in field for word in table[raw]] for table in tables)
        for shard in found.shards
        for tables in [(lists(shard.localise(spelled)), lists(shard.localise(paired)))]
        for field in lists(shard.stream)
    ]


def words_of(text):
    return fields_of([""], [text])[1][0]


def check(titles, texts):
    fields = [field for pair in zip(titles, texts, strict=True) for field in pair]
    for field, found in zip(fields, fields_of(titles, texts), strict=True):
        assert found == words_and_pairs(field), ascii(field[:80])


def test_all_of_unicode_alone_and_inside_a_word():
    characters = [chr(point) for point in range(sys.maxunicode + 1)]
    assigned = [c for c in characters if unicodedata.category(c) not in ("Cn", "Cs", "Co")]
    # The ideographs past the first plane are alike, and half of all characters.
    assigned = [c for c in assigned if not "\U00020000" < c < "\U0002f800" or ord(c) % 64 == 0]
    texts = [f"{c} x{c}Y" for c in [*assigned, "\ue000", "\U0010ffff", "\u0378"]]
    texts = [" ".join(texts[start : start + 8]) for start in range(0, len(texts), 8)]
    check([""] * len(texts), texts)


@given(st.lists(st.tuples(st.text(), st.text(st.sampled_from("aZ9 -\n\0é\u0301İ中文ก\u0e34😀—")))))
def test_any_texts(documents):
    check([title for title, _ in documents], [text for _, text in documents])


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("", []),
        (" \t\r\n\u00a0", []),
        ("hepatitis B, hepatitis C", ["hepatitis", "b", "hepatitis", "c"]),
        ("UK IL-6 p53 5-HT", ["uk", "il", "6", "p53", "5", "ht"]),
        ("café cafe\u0301 CAFÉ", ["café"] * 3),
        ("İstanbul istanbul I\u0307STANBUL", ["istanbul"] * 3),
        ("ＦＵＬＬ\u00a0ﬁt Straße", ["full", "fit", "strasse"]),
        ("co\u00adoperate \ufeffa", ["cooperate", "a"]),
        ("हिन्दी मानक", ["हिन्दी", "मानक"]),
        ("ΟΔΟΣ οδος", ["οδοσ"] * 2),
        ("한국어 문서", ["한국어", "문서"]),
        ("one\n", ["one"]),
        ("lone\ud800surrogate", ["lone", "surrogate"]),
    ],
)
def test_words(text, words):
    assert words_of(text) == words


@pytest.mark.parametrize(
    ("text", "words", "pairs"),
    [
        ("北京大学", "北 京 大 学", "北京 京大 大学"),
        ("東京のDNA。駅", "東 京 の dna 駅", "東京 京の"),
        ("กินข้าว", "กิ น ข้ า ว", "กิน นข้ ข้า าว"),
    ],
)
def test_scripts_without_spaces_give_characters_and_pairs(text, words, pairs):
    assert fields_of([""], [text])[1] == (words.split(), pairs.split())


def test_a_word_never_runs_from_one_field_into_the_next():
    check(["a", "", "中", "d"], ["b", "c", "文", ""])


def test_long_words_that_differ_in_one_byte_stay_apart():
    words = [
        "x" * place + "y" + "x" * (size - place)
        for size in (7, 8, 15, 16, 17, 33, 300_000)
        for place in {0, size // 2, size}
    ]
    assert words_of(" ".join(words * 2)) == words * 2


@pytest.mark.parametrize("threads", [1, 2, 5])
def test_many_steps_shards_and_table_growths(monkeypatch, threads):
    monkeypatch.setattr(tokens, "_STEP_BYTES", 256)
    monkeypatch.setattr(tokens, "_SHARD_BYTES", 4096)
    draw = random.Random(0)

    def text(most):
        return "".join(draw.choices("abcdefgHIJ123é中    ", k=draw.randrange(most)))

    with pool.using_threads(threads):
        check([text(9) for _ in range(300)], [text(300) for _ in range(300)])


def test_texts_as_dense_in_words_as_can_be():
    check(["a"] * 500, ["a b c"] * 500)
