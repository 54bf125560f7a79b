import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from classmark.arrays.bundle import Bundle
from classmark.arrays.strings import Strings


@given(st.lists(st.text(max_size=5)), st.randoms())
def test_it_behaves_as_a_list(items, draw):
    # A slice, so that the first offset is not zero.
    strings = Strings.of(["before", *items, "after"]).slice(slice(1, len(items) + 1))
    assert list(strings) == [strings[i] for i in range(len(strings))] == items
    assert strings.decoded() == items
    assert strings.lengths.tolist() == [len(item.encode()) for item in items]
    assert list(Strings.concatenate([strings, Strings.blank(2), strings])) == [
        *items,
        "",
        "",
        *items,
    ]
    assert list(Strings.stored(Bundle(strings.arrays("x")), "x")) == items
    chosen = [draw.randrange(len(items)) for _ in items]
    assert list(strings.take(np.array(chosen, int))) == [items[i] for i in chosen]
    mask = np.array([draw.random() < 0.5 for _ in items], bool)
    assert list(strings.blanked(mask)) == ["" if mask[i] else s for i, s in enumerate(items)]


@given(st.lists(st.text(st.characters(codec="utf-8", exclude_characters="\n"), max_size=5)))
def test_lines(items):
    lines = Strings.of(["x", *items]).slice(slice(1, len(items) + 1)).lines()
    assert lines.decode() == "".join(f"{item}\n" for item in items)
    assert list(Strings.of_lines(lines)) == items


def test_a_line_break_inside_a_string_stays_there():
    assert Strings.of(["a\nb", "", "c\n"]).decoded() == ["a\nb", "", "c\n"]


def test_a_lone_surrogate_keeps_its_place():
    assert list(Strings.of(["a\ud800b"])) == ["a?b"]


def test_no_parts_make_no_strings():
    assert list(Strings.concatenate([])) == []
