import pytest

import classmark
from classmark.runtime import progress
from classmark.vocabulary.concept import Concept

VOCABULARY = [
    Concept("D1", "Lung Diseases"),
    Concept("D2", "Asthma", broader=("D1",)),
    Concept("D3", "Diabetes"),
]
ASTHMA = {"Asthma/therapy", "*Asthma/*diagnosis", "*Asthma"}
OTHERS = {"Diabetes/therapy", "Asthma/refund"}
TRAIN = [("patient", label) for label in sorted(ASTHMA | OTHERS)]


def given(model, **scope):
    return {s.label for s in model.predict(["patient"], limit=10, **scope)[0]}


@pytest.mark.parametrize("vocabulary", [None, VOCABULARY])
def test_a_descriptor_covers_its_pairs(vocabulary):
    model = classmark.train(TRAIN, "knn", vocabulary=vocabulary)
    assert given(model, within=["Asthma"]) == ASTHMA
    assert given(model, exclude=["Asthma"]) == OTHERS
    assert given(model, within="Asthma", exclude="*Asthma") == ASTHMA - {"*Asthma"}
    with pytest.raises(classmark.SettingError, match="Did you mean 'Asthma'"):
        given(model, within=["Astma"])


def test_ids_and_ancestors_cover_pairs_too():
    model = classmark.train(TRAIN, "knn", vocabulary=VOCABULARY)
    assert given(model, within=["Lung Diseases"]) == ASTHMA
    assert given(model, exclude=["D2"]) == OTHERS


def test_pairs_are_not_missing_from_the_vocabulary(monkeypatch):
    notes = []
    monkeypatch.setattr(progress, "note", notes.append)
    classmark.train(TRAIN, "knn", vocabulary=VOCABULARY)
    (missing,) = (note for note in notes if "not in the vocabulary" in note)
    assert "1 label, such as Asthma/refund" in missing
