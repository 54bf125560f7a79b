from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from text_reference import term_counts

from classmark import Document, InputError
from classmark.analysis.document import Batch
from classmark.arrays.lexicon import Lexicon
from classmark.arrays.strings import Strings
from classmark.index import intake as module
from classmark.index.index import Index
from classmark.index.intake import Intake
from classmark.settings.settings import Settings
from classmark.vocabulary.labels import Labels

SETTINGS = Settings(method="knn")


def taken(*batches, settings=SETTINGS):
    intake = Intake(settings, Lexicon(), Labels())
    segments = intake.read(b if isinstance(b, Batch) else Batch.of(b) for b in batches)
    return Index(settings, intake.terms, intake.labels, tuple(segments)), intake.tally


def ids_of(*batches):
    return list(taken(*batches)[0].ids)


def test_a_derived_id_follows_content_and_not_position():
    one, other = Document("one", ("a", "b")), Document("other", ("a",))
    assert ids_of([one, other]) == ids_of([other], [replace(one, labels=("b", "a"))])[::-1]


def test_title_text_and_labels_each_change_a_derived_id():
    documents = [
        Document(text, (label,), title=title)
        for title, text in [("", "ab"), ("a", "b"), ("b", "a"), ("ab", "")]
        for label in "xy"
    ]
    assert len({ids_of([document])[0] for document in documents}) == 8


def test_repeats_without_ids_all_count_and_given_ids_stay():
    same = Document("same", ("a",))
    first, given, second, third = ids_of([same, replace(same, id="007"), same], [same])
    assert (given, second, third) == ("007", f"{first}-2", f"{first}-3")


def test_the_same_record_twice_is_stored_once():
    a, b = Document("x", ("p", "q"), "a"), Document("y", ("p",), "b")
    index, tally = taken([a, a, b], [b, replace(a, labels=("q", "p"))])
    assert (list(index.ids), tally.records, tally.repeated) == (["a", "b"], 5, 3)


@pytest.mark.parametrize("change", [{"text": "y"}, {"title": "t"}, {"labels": ("q",)}])
@pytest.mark.parametrize("between", [0, 3000])
def test_two_records_with_one_id_are_an_error_with_the_line(change, between):
    first = Document("x", ("p",), "7")
    others = [replace(first, id=f"other{number}") for number in range(between)]
    last = Batch.of([Document("unlabelled"), replace(first, **change)])
    with pytest.raises(InputError, match=r"c\.csv, line 9: .* id '7'"):
        taken([first], others, replace(last, source="c.csv", lines=np.array([8, 9])))


@pytest.mark.parametrize(("search_only", "kept"), [(False, ["b"]), (True, ["a", "b", "c"])])
def test_unlabelled_records_are_counted_or_kept_for_search(search_only, kept):
    batches = [Document("x", id="a"), Document("y", ("p",), "b")], [Document("z", id="c")]
    index, tally = taken(*batches, settings=replace(SETTINGS, search_only=search_only))
    assert (list(index.ids), tally.unlabelled) == (kept, 3 - len(kept))


@given(
    st.lists(
        st.lists(st.tuples(st.text("ab ", max_size=30), st.text("bcé ", max_size=30)), max_size=9),
        min_size=1,
        max_size=5,
    ),
    st.integers(1, 7),
    st.sampled_from([1, 20, 100, 10**6]),
)
def test_cutting_into_segments_loses_nothing(fields, most_documents, most_bytes):
    batches = [
        [Document(text, (f"L{row}",), f"{n}.{row}", title) for row, (title, text) in enumerate(own)]
        for n, own in enumerate([[("first", "")], *fields])
    ]
    documents = [d for batch in batches for d in batch if term_counts(d.title, d.text, SETTINGS)]
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(module, "SEGMENT_DOCUMENTS", most_documents)
        patch.setattr(module, "SEGMENT_BYTES", most_bytes)
        index, _ = taken(*batches)

    for records in (segment.records() for segment in index.segments):
        assert 1 <= len(records) <= most_documents
        assert np.diff(records.text_offsets)[:-1].sum() < most_bytes
    numbers = index.find(Strings.of(document.id for document in documents))
    assert numbers.tolist() == list(range(len(index)))
    backwards, documents = numbers[::-1], documents[::-1]
    assert list(index.strings("text", backwards)) == [d.text for d in documents]
    assert list(index.strings("title", backwards)) == [d.title for d in documents]
    counts, labels = index.counts(backwards), index.labels_of(backwards)
    for row, document in enumerate(documents):
        found = {index.terms[int(term)]: n for term, n in zip(*counts.row(row), strict=True)}
        assert found == term_counts(document.title, document.text, SETTINGS)
        assert tuple(index.labels.names.take(labels.row(row)[0])) == document.labels
