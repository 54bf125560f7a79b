"""Fingerprints and groups of near-duplicates, and the splits that keep to them."""

import random
import re
import unicodedata

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from tickets import COPIES, form_letters, tickets

import classmark
from classmark import Document
from classmark.analysis.fingerprints import text_fingerprints
from classmark.arrays.strings import Strings
from classmark.index.folds import assign_folds


def fingerprint(text, title=""):
    return text_fingerprints(Strings.of([title]), Strings.of([text])).item()


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("My card, please!", " my  CARD please\n"),
        ("can't e-mail", "Can’t email"),
        ("Café Straße", "cafe\u0301 STRASSE"),
        ("한국어", unicodedata.normalize("NFD", "한국어")),
        ("股票，下跌。", "股票 下跌"),
    ],
)
def test_case_spacing_and_punctuation_make_no_other_text(one, other):
    assert fingerprint(one) == fingerprint(other)


@pytest.mark.parametrize(
    ("one", "other"),
    [("1.5 mg", "15 mg"), ("in C++", "in C#"), ("👍", "👎"), ("cafe", "café"), ("a b", "b a")],
)
def test_digits_symbols_accents_and_order_do(one, other):
    assert fingerprint(one) != fingerprint(other)


@given(st.lists(st.text("abAB .,é中ß", max_size=12), min_size=2, max_size=30))
def test_fingerprints_are_equal_just_when_the_plain_texts_are(texts):
    plain = [re.sub(r"[ .,]", "", text.casefold()) for text in texts]
    hashes = text_fingerprints(Strings.of(t[:3] for t in texts), Strings.of(t[3:] for t in texts))
    assert len(set(zip(plain, hashes.tolist(), strict=True))) == len(set(plain)) == len(set(hashes))


def index_of(documents):
    return classmark.train(documents, "nb").index


@pytest.mark.parametrize("kind", COPIES)
def test_a_copy_shares_its_group_and_its_fold_in_any_order(kind):
    originals = tickets(200, 0)
    documents = originals + [Document(COPIES[kind](d.text), d.labels) for d in originals[::2]]
    index = index_of(documents)
    for keys in index.groups, assign_folds(index, 5):
        assert np.mean(keys[200:] == keys[:200:2]) > 0.95
    assert len(set(index.groups[:200])) > 190
    assert index_of(documents[::-1]).groups[::-1].tolist() == index.groups.tolist()


def test_the_letters_of_a_template_are_not_one_group():
    assert np.unique(index_of(form_letters(400, 0)).groups, return_counts=True)[1].max() <= 40


def test_evaluate_counts_copies_of_training_texts():
    train = tickets(100, 0)
    test = [
        Document(copy(d.text), d.labels) for copy, d in zip(COPIES.values(), train, strict=False)
    ]
    result = classmark.evaluate(classmark.train(train, "nb"), test + tickets(20, 1))
    assert result["seen_in_training"] == len(COPIES)


def test_tune_is_not_flattered_by_replies():
    draw = random.Random(0)
    noise = [Document(d.text, (draw.choice("ab"),)) for d in tickets(200, 0)]
    replies = [Document(f"Re: {d.text}", d.labels) for d in noise]
    assert classmark.tune(noise + replies, "knn", k=[1, 2]).candidates[0].mean < 0.65


def test_numbers_that_would_be_rounded_together_are_refused():
    rows = [({"time": 1.8e9 + n}, "ab"[n % 2]) for n in range(9)]
    with pytest.raises(classmark.InputError, match="Subtract 1800000000 "):
        classmark.train(rows)
