import numpy as np
import pytest

from classmark.arrays.strings import Strings
from classmark.vocabulary.concept import Concept
from classmark.vocabulary.labels import Labels, compile_vocabulary

CONCEPTS = [
    Concept("D1", "Humans", ("Human", "Man")),
    Concept("D2", "Influenza, Human", ("Flu", "Cold"), broader=("D3", "elsewhere")),
    Concept("D3", "Infections", ("Cold", "humans"), notation="C01"),
]


@pytest.fixture
def labels():
    return Labels(compile_vocabulary(CONCEPTS))


@pytest.mark.parametrize(
    ("spelling", "number"),
    [("D2", 1), ("Influenza, Human", 1), ("influenza,  HUMAN", 1), ("flu", 1), ("Other", -1)],
)
def test_a_label_is_found_by_id_name_or_synonym(labels, spelling, number):
    assert labels.find(Strings.of([spelling])).tolist() == [number]


def test_a_name_beats_a_synonym_and_a_shared_synonym_names_nothing(labels):
    assert labels.find(Strings.of(["humans", "Cold"])).tolist() == [0, -1]


def test_two_spellings_are_one_label_and_strangers_are_kept(labels):
    spellings = Strings.of(["Human", "D1", "Middle Age", "Middle Age", "Flu"])
    grown, rows = labels.extended(spellings, np.array([0, 3, 3, 5]))
    assert [rows.row(row)[0].tolist() for row in range(3)] == [[0, 3], [], [3, 1]]
    assert rows.values.tolist() == [1] * 4
    assert list(grown.names) == ["Humans", "Influenza, Human", "Infections", "Middle Age"]
    assert list(grown.uris) == ["D1", "D2", "D3", ""]
    assert list(grown.notations) == ["", "", "C01", ""]
    assert [grown.broader.row(row)[0].tolist() for row in range(4)] == [[], [2], [], []]
    assert len(labels) == 3


def test_spellings_stay_as_they_are_without_a_vocabulary():
    names = ["Influenza, Human", "NA", "007", "7", "1.10", "1.1", "=SUM(A1)"]
    labels, _ = Labels().extended(Strings.of(names), np.array([0, len(names)]))
    assert list(labels.names) == names


def test_erasing_spares_the_vocabulary_and_other_numbers(labels):
    grown, _ = labels.extended(Strings.of(["x", "y"]), np.array([0, 2]))
    erased = grown.without(np.array([0, 3]))
    assert erased.find(Strings.of(["Humans", "x", "y"])).tolist() == [0, -1, 4]


def test_synonyms_have_their_owners(labels):
    synonyms, owners = labels.synonyms()
    assert list(zip(synonyms, owners, strict=True)) == [
        (synonym, number) for number, concept in enumerate(CONCEPTS) for synonym in concept.synonyms
    ]


@pytest.mark.parametrize(
    "name", ["Große Straße", " Große  Straße", "Große\u2003Straße", "Große\nStraße"]
)
def test_case_and_spacing_matter_on_neither_side(name):
    labels = Labels(compile_vocabulary([Concept("a", "Other"), Concept("b", name)]))
    for asked in "GROSSE STRASSE", "grosse\tstrasse ":
        assert labels.find(Strings.of(["other", asked, "grossestrasse"])).tolist() == [0, 1, -1]
