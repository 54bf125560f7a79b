import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from classmark.arrays.lexicon import Interner, Lexicon, distinct
from classmark.arrays.strings import Strings

# Alike in their first 8 or 16 bytes, or but for trailing zero bytes, as the hash sees them.
keys = st.builds(
    lambda size, tail: "k" * size + tail,
    st.sampled_from([0, 7, 8, 15, 16, 40]),
    st.text("ab\0é", min_size=1, max_size=3),
)
batches = st.lists(st.lists(keys, max_size=40), max_size=5)


@given(batches)
def test_numbers_follow_first_sight(batches):
    interner, lexicon, plain = Interner(1), Lexicon(), {}
    for batch in batches:
        strings = Strings.of(batch)
        earlier, before = lexicon, [plain.get(key, -1) for key in batch]
        expected = [plain.setdefault(key, len(plain)) for key in batch]
        lexicon, numbers = lexicon.extended(strings)
        assert numbers.tolist() == interner.add(strings).tolist() == expected
        assert earlier.find(strings).tolist() == before
    assert list(interner.strings) == list(lexicon.strings()) == list(plain)


@given(st.lists(keys))
def test_distinct(items):
    strings, numbers = distinct(Strings.of(items))
    assert list(strings) == list(dict.fromkeys(items))
    assert [strings[number] for number in numbers] == items


def test_parts_and_erasure_keep_every_other_number():
    words = [f"word{number}" for number in range(23_001)]
    lexicon = Lexicon()
    for start, stop in [(0, 21_000), (21_000, 23_000), (23_000, 23_001)]:
        lexicon, _ = lexicon.extended(Strings.of(words[start:stop]))
    assert len(lexicon.parts) == 3
    assert [lexicon[n] for n in (0, 20_999, 21_000, 23_000)] == [
        words[n] for n in (0, 20_999, 21_000, 23_000)
    ]

    erased = lexicon.without(np.arange(0, len(words), 5))
    assert erased.find(Strings.of(words)).tolist() == [
        n if n % 5 else -1 for n in range(len(words))
    ]
    assert erased.find(Strings.of([""])).tolist() == [-1]
    again, numbers = erased.extended(Strings.of(["word0", "word1", "word23000"]))
    assert numbers.tolist() == [23_001, 1, 23_002]
    assert again[23_000] == ""
