"""How `add` matches records with stored documents, by id and by text."""

import random
import re
from copy import copy
from dataclasses import replace
from itertools import pairwise

import pytest
from tickets import form_letters
from updating import all_bytes, examples

import classmark
from classmark import Document, InputError
from classmark.model.update import Change

FOOTER = (
    "\nThis message is meant only for the person named above. If it reached you by mistake, "
    "please tell the sender and destroy every copy. We cannot answer for harm done in transit."
)
LETTER = "Dear customer, we have looked into the claim that you sent and it was {} this morning."
LONG_WORD = re.compile("[a-z]{10,}")
OTHERS = [("Add a card to my cart", "shop"), ("The card is in the cart", "shop")]


def held(model):
    return {d.id: (d.text, *sorted(d.labels)) for d in model.documents()}


def model_of(*documents, method="knn"):
    return classmark.train([*documents, *(Document(t, (label,)) for t, label in OTHERS)], method)


@pytest.mark.parametrize("method", ["knn", "nb", "auto"])
def test_a_stored_text_with_no_id_corrects_every_copy(method):
    text = "Where is my parcel?"
    model = model_of(*(Document(text, ("shop",), name) for name in "ab"), method=method)
    before = held(model)
    assert model.add([(text, "post")]) == Change(replaced=2)
    assert held(model) == before | dict.fromkeys("ab", (text, "post"))
    assert model.predict([text])[0][0].label == "post"


def test_the_last_correction_in_a_file_counts_and_a_file_added_twice_is_stored_once():
    model = model_of(Document("Where is my parcel?", ("shop",), "a"))
    records = [("Where is my parcel?", label) for label in ("typo", "post")]
    records += [("Hello", "x"), ("Hello", "y"), ("Bye", "x"), ("Bye", "x")]
    assert model.add(records) == Change(added=4, replaced=1)
    once = held(model)
    assert once["a"] == ("Where is my parcel?", "post")
    assert "typo" not in list(model.index.labels.names)
    assert model.add(records).added == 0
    assert held(model) == once


def test_a_correction_outlives_an_edit_of_its_document_in_the_same_file():
    model = model_of(Document("Where is my parcel?", ("shop",), "a"))
    model.add([("Where is my parcel?", "post")] * 2)
    records = [Document("Where is my parcel?", ("lost",)), Document("Other", ("x",), "a")]
    assert model.add(records, replace=True) == Change(added=1, replaced=1)
    assert {("Where is my parcel?", "lost"), ("Other", "x")} <= set(held(model).values())


def test_a_derived_id_never_overwrites_the_document_that_kept_it():
    model = classmark.train(OTHERS, "knn")
    first = next(d for d in model.documents() if d.text == OTHERS[0][0])
    model.add([replace(first, text="Something else")], replace=True)
    assert [model.add(OTHERS).added, model.add(OTHERS).added] == [1, 0]
    assert held(model)[first.id] == ("Something else", "shop")


def test_equal_table_rows_are_separate_observations():
    row = {"sky": "sun", "wind": "low"}
    model = classmark.train([(row, "play"), ({"sky": "rain", "wind": "high"}, "stay")], "knn")
    assert [model.add([(row, "stay")]).added for _ in range(2)] == [1, 0]
    assert sorted(d.labels[0] for d in model.documents() if d.attributes == row) == ["play", "stay"]


@pytest.mark.parametrize(
    ("old", "new", "label"),
    [
        ("My crad was lost", "My card was lost", "other"),
        ("Pasword reset", "Password reset!", "other"),
        ("teh café is shut alot", "The café is shut a lot", "same"),
        ("Asthma in children", "Asthma in children. We followed 200 pupils for a year.", "other"),
        ("Refnd please" + FOOTER, "Refund please" + FOOTER, "other"),
        (LETTER.format("paid") + FOOTER, LETTER.format("paid in full") + FOOTER, "same"),
        ("Refund" + FOOTER, "Refund" + FOOTER + " Thank you.", "other"),
        ("我的信用咔昨天丢失了", "我的信用卡昨天丢失了", "same"),
        (
            "央行宣布下月起下调存款准被金率以支持企业",
            "央行宣布下月起下调存款准备金率以支持企业",
            "other",
        ),
        ("儿童哮喘研究", "儿童哮喘研究。我们随访了两百名学生。", "other"),
        ("บัตรเครดิตของฉันหาบเมื่อวาน", "บัตรเครดิตของฉันหายเมื่อวาน", "same"),
    ],
)
def test_an_edit_replaces_its_document(old, new, label):
    model = model_of(Document(old, ("same",), "1"))
    assert model.add([Document(new, (label,), "1")]) == Change(replaced=1)
    assert held(model)["1"] == (new, label)


@pytest.mark.parametrize("method", ["auto", "nb"])
def test_a_longer_text_may_be_reworded_unless_it_is_one_of_a_template(method):
    documents, letters = (
        [d for d in examples("train") if d.text.count(" ") > 24],
        form_letters(40, 0),
    )
    model = classmark.train(
        [*documents, *(replace(d, id=f"f{n}") for n, d in enumerate(letters))], method
    )
    for change in (
        lambda words: [*words[:9], "purple", *words[10:]],
        lambda words: words[:-3],
    ):
        edits = [replace(d, text=" ".join(change(d.text.split()))) for d in documents]
        assert copy(model).add(edits) == Change(replaced=len(documents))
    for letter in form_letters(20, 1):
        with pytest.raises(InputError, match="different"):
            model.add([replace(letter, id="f0")])


def test_a_document_may_gain_its_abstract_or_its_title():
    model = model_of(Document("", ("a",), "1", "Gout"), Document("It hurts.", ("a",), "2"))
    edits = [Document("A review.", ("b",), "1", "Gout"), Document("It hurts.", ("b",), "2", "Toe")]
    assert model.add(edits) == Change(replaced=2)


@pytest.mark.parametrize(
    ("old", "new", "label"),
    [
        ("My card was lost", "My card was stolen", "same"),
        ("My card is empty", "My cart is empty", "same"),
        ("Order 1234 is late", "Order 1235 is late", "same"),
        ("Account locked", "Account blocked", "same"),
        ("I can log in", "I can not log in", "same"),
        ("Help", "Help me to reset my password", "same"),
        ("Refund please" + FOOTER, "Lost card" + FOOTER, "same"),
        ("Refund" + FOOTER, "Refund of the late fee" + FOOTER, "same"),
        (LETTER.format("paid"), LETTER.format("refused"), "same"),
        (LETTER.format("paid") + FOOTER, LETTER.format("not paid") + FOOTER, "other"),
        (
            "Can I have a new card sent to Spain?",
            "Can I have a new virtual card sent to Spain?",
            "same",
        ),
        ("My phone is gone.", "My phone is gone. Can anyone use my account?", "same"),
        (LETTER.format("paid") + FOOTER, LETTER.format("paid"), "same"),
        ("我要退货" + FOOTER, "我要退款" + FOOTER, "same"),
        ("我的信用卡昨天丢失了", "我的信用卡昨天被盗了", "same"),
        ("第三季度的销售报告已经发布", "第四季度的销售报告已经发布", "same"),
    ],
)
def test_a_different_text_stops_the_whole_add(old, new, label):
    model = model_of(Document(old, ("same",), "1"))
    before, records = held(model), [Document("Fresh", ("x",), "2"), Document(new, (label,), "1")]
    with pytest.raises(InputError, match="the id '1' belongs to a different stored document"):
        model.add(records)
    assert held(model) == before
    assert model.add(records, replace=True) == Change(added=1, replaced=1)


def test_any_one_slip_in_a_long_word_is_an_edit_and_any_other_example_is_not():
    chance, documents = random.Random(0), [d for d in examples("train") if LONG_WORD.search(d.text)]

    def with_slip(document):
        at = chance.choice([word.start() for word in LONG_WORD.finditer(document.text)]) + 3
        return replace(document, text=document.text[:at] + "q" + document.text[at + 1 :])

    model = classmark.train(list(map(with_slip, documents)), "knn")
    for stored, other in pairwise(documents):
        with pytest.raises(InputError, match="different"):
            model.add([replace(other, id=stored.id)])
    assert model.add(documents) == Change(replaced=len(documents))


def test_a_table_row_may_be_filled_in_or_mended_but_not_swapped():
    cells = {"a": 0.1, "b": 2.0, "c": 3.0, "d": "red", "e": "round", "f": None}
    rows = [Document(labels=("x",), id="1", attributes=cells)]
    model = classmark.train([*rows, replace(rows[0], id="2", attributes=cells | {"f": 1.0})], "knn")
    with pytest.raises(InputError, match=r"a=0\.1.*a=9"):
        model.add([replace(rows[0], attributes=cells | {"a": 9.0, "d": "blue"})])
    assert model.add([replace(rows[0], attributes=cells | {"b": 2.5, "f": 7.0})]).replaced == 1


@pytest.mark.parametrize("kind", ["csv", "ris", "folder"])
def test_following_the_advice_keeps_sources_that_each_number_from_one(run, tmp_path, kind):
    def source(text):
        path = tmp_path / f"{text.split()[0]}.{kind}"
        if kind == "folder":
            (path / "spam").mkdir(parents=True)
            (path / "spam" / "1.txt").write_text(text)
        elif kind == "ris":
            path.write_text(f"TY  - JOUR\nID  - Ref1\nTI  - {text}\nKW  - spam\nER  - \n")
        else:
            path.write_text(f"id,text,label\n1,{text},spam\n")
        return path

    folder = tmp_path / "model"
    assert run("train", source("Cheap watches"), "-o", folder, "--method", "knn").code == 0
    for total, text in enumerate(["Win a cruise", "Free money"], 2):
        before, path = all_bytes(folder), source(text)
        message = run("add", folder, path).error()
        assert all(part in message for part in (path.name, "Cheap watches", text, "--replace"))
        assert all_bytes(folder) == before
        advice = re.search(r"--id-prefix \S+", message)[0].split()
        for _ in range(2):
            assert f"has {total} documents" in run("add", folder, path, *advice).err
    assert "Added 0, replaced 1" in run("add", folder, path, "--replace").err
