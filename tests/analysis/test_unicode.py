import sys
import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st
from text_reference import folded

from classmark.analysis import unicode


def test_every_character_folds_as_the_reference_does():
    characters = [chr(point) for point in range(sys.maxunicode + 1)]
    text = "\n".join(c for c in characters if unicodedata.category(c) not in ("Cs", "Co"))
    assert unicode.fold(text).split("\n") == folded(text).split("\n")


@given(st.text(st.sampled_from("iIİı\u0307\u0301\u0323\u0345ᾳǰΣςßẞﬁ①ｶﾞ\u00adᄀ\u1161")))
def test_spellings_that_unicode_calls_equal_fold_alike(text):
    forms = {unicodedata.normalize(form, text) for form in ("NFC", "NFD")}
    assert {unicode.fold(form) for form in forms} == {unicode.fold(text)}


@pytest.mark.parametrize("mark", ["", "\u0301", "\u0323", "\u0328"])
def test_dotted_capital_i_is_i_whatever_mark_follows(mark):
    assert unicode.fold(f"İ{mark}") == unicode.fold(f"i{mark}")
