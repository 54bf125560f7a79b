"""Templates, footers, duplicates, few examples and stray labels, under default settings."""

import numpy as np
import pytest
from tickets import COPIES, FOOTER, form_letters, tickets

import classmark
from classmark import Document

TEST = tickets(600, 9)


def accuracy(model, documents, change=str):
    changed = [Document(change(d.text), d.labels) for d in documents]
    return classmark.evaluate(model, changed)["accuracy"]


@pytest.mark.parametrize("verdicts", [("granted", "not granted"), ("granted", "void", "pending")])
def test_one_word_of_a_form_letter_decides(verdicts):
    model = classmark.train(form_letters(600, 0, verdicts))
    assert accuracy(model, form_letters(200, 1, verdicts)) >= 0.98


@pytest.mark.parametrize("signed", [COPIES["footer"], lambda text: f"{FOOTER} {text}"])
def test_a_shared_passage_does_not_outvote_the_rest(signed):
    model = classmark.train(tickets(200, 0))
    plain = accuracy(model, TEST)
    correction = Document(signed(tickets(1, 5)[0].text), ("L3",))
    model.add([correction])
    assert accuracy(model, TEST, signed) > plain - 0.05
    model.refit()
    assert accuracy(model, TEST, signed) > plain - 0.1
    assert accuracy(model, [correction], str.upper) == 1


def test_a_correction_carries_over_to_a_reply():
    model = classmark.train(tickets(200, 0))
    corrections = [Document(d.text, (f"L{n % 7}",)) for n, d in enumerate(tickets(10, 5))]
    model.add(corrections)
    assert accuracy(model, corrections) == 1
    assert accuracy(model, corrections, COPIES["reply"]) >= 0.7


@pytest.mark.parametrize(
    ("kind", "step", "times"), [("upper", 1, 1), ("reply", 1, 1), ("same", 9, 30)]
)
def test_duplicates_change_neither_accuracy_nor_the_precision_delivered(kind, step, times):
    train = tickets(200, 0)
    copies = [Document(COPIES[kind](d.text), d.labels) for d in train[::step]] * times
    clean, model = classmark.train(train), classmark.train(train + copies)
    assert accuracy(model, TEST) == pytest.approx(accuracy(clean, TEST), abs=0.02)
    asked = classmark.evaluate(model, TEST, precision=0.9)["at_precision"]
    assert asked["precision"] >= 0.9
    assert asked["held_out_recall"] <= asked["recall"] + 0.05


@pytest.mark.parametrize("examples", [1, 2, 3])
def test_with_few_examples_folds_do_not_mislead_the_reranker(examples):
    test = tickets(600, 9, 30, 0.5)
    model, plain = (classmark.train(tickets(30 * examples, 0, 30, 0.5), m) for m in ("auto", "knn"))
    assert accuracy(model, test) > accuracy(plain, test) - 0.05
    assert model.held_out_quality() <= accuracy(model, test)


@pytest.mark.parametrize("method", ["auto", "nb", "knn"])
@pytest.mark.parametrize("stray", [1, 12])
def test_stray_records_with_two_labels_leave_no_ticket_unrouted(method, stray):
    both = [Document(d.text, ("L0", "L1")) for d in tickets(stray, 3)]
    added = classmark.train(tickets(200, 0), method)
    added.add(both)
    for model in added, classmark.train(tickets(200, 0) + both, method):
        assert model.info()["multilabel"] == (stray > 1)
        assert all(model.predict(TEST))
        if method == "auto":
            assert {s.label for s in model.predict(both[:1])[0]} == {"L0", "L1"}


def screening(count, seed):
    """One study in ten is to be included, and is hard to tell."""
    studies = tickets(count, seed, topical=0.15)
    return [Document(d.text, ("include" if d.labels == ("L0",) else "exclude",)) for d in studies]


@pytest.mark.parametrize("method", ["auto", "nb"])
def test_a_rare_label_shows_beside_the_pooled_precision_and_can_have_its_recall(method):
    model, test = classmark.train(screening(1500, 0), method), screening(2000, 1)
    point = model.operating_point(0.9)
    assert point.worst[0].label == "include" and point.worst[0].true == 150
    assert point.worst[0].right < 0.8 * 150 and "include (found" in str(point)
    result = classmark.evaluate(model, test, precision=0.9)
    assert result["at_precision"]["worst_labels"][0]["label"] == "include"
    given = np.array(list(map(bool, model.predict(test, recall=0.9, within="include"))))
    assert given[::10].mean() >= 0.9 and given.mean() < 0.9
    assert model.operating_point(recall=0.9, within="include").recall >= 0.9
    with pytest.raises(classmark.SettingError, match=r"recall of 0\.999"):
        model.predict(test, recall=0.999, within="include")
    with pytest.raises(classmark.SettingError, match="--within"):
        model.predict(test, recall=0.9)
