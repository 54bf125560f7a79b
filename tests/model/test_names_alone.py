"""Models that start from a vocabulary, with no corpus."""

import pytest
from command_line import runner, write_jsonl
from encoders import MINILM, Spelling
from tickets import tickets

import classmark
from classmark.vocabulary.concept import Concept


@pytest.fixture
def names(tmp_path):
    (tmp_path / "names.txt").write_text("card_arrival\nlostPassword\nRefund request\n")
    return tmp_path / "names.txt"


def best(model, text):
    return [suggestion.label for suggestion in model.predict([text], 1)[0]]


def test_names_suggest_and_an_unrelated_text_gets_nothing(names):
    model = classmark.train(vocabulary=names)
    assert best(model, "where is my card?") == ["card_arrival"]
    assert best(model, "refunds, please") == ["Refund request"]
    assert best(model, "the password is gone") == ["lostPassword"]
    assert best(model, "nice weather") == []


def test_an_encoder_reads_the_names_meaning(names):
    model = classmark.train(vocabulary=names, encoder=MINILM)
    assert best(model, "I want my money back") == ["Refund request"]
    assert best(model, "cannot log in") == ["lostPassword"]


def test_a_synonym_counts_as_the_name():
    concepts = [Concept("u1", "Fungi", ("mushrooms",)), Concept("u2", "Mush dogs")]
    assert best(classmark.train(vocabulary=concepts), "picking mushrooms") == ["Fungi"]


def test_a_thesaurus_gives_several_labels():
    concepts = [Concept(f"u{n}", f"topic{n}") for n in range(300)]
    (labels,) = classmark.train(vocabulary=concepts).predict(["On topic7 and topic9"])
    assert {suggestion.label for suggestion in labels} == {"topic7", "topic9"}


@pytest.mark.parametrize("encoder", [None, Spelling()])
def test_each_correction_helps_until_the_model_fits_itself(encoder, tmp_path):
    (tmp_path / "names.txt").write_text("\n".join(f"L{n}" for n in range(10)))
    model = classmark.train(vocabulary=tmp_path / "names.txt", encoder=encoder)
    documents, test, accuracies = tickets(400, 0), tickets(500, 1), []
    for span in (slice(10), slice(10, 100), slice(100, 400)):
        model.add(documents[span])
        accuracies.append(classmark.evaluate(model, test)["accuracy"])
    assert 0.15 < accuracies[0] < accuracies[1] < accuracies[2]
    fitted = classmark.train(documents, vocabulary=tmp_path / "names.txt", encoder=encoder)
    assert accuracies[2] == pytest.approx(classmark.evaluate(fitted, test)["accuracy"], abs=0.02)


def test_the_audit_finds_a_wrong_label_before_the_model_is_fitted(tmp_path):
    (tmp_path / "names.txt").write_text("L0\nL1\nL2")
    model = classmark.train(vocabulary=tmp_path / "names.txt", encoder=Spelling())
    first, *others = tickets(90, 0, labels=3, topical=0.8)
    model.add([classmark.Document(first.text, ("L1",), id="wrong"), *others])
    assert (model.audit()[0].id, model.audit()[0].suggested) == ("wrong", "L0")


def test_every_command_works_or_says_why_not(names, tmp_path, capsys):
    run, model = runner(capsys), tmp_path / "model"
    assert "Give a corpus" in run("train", "-o", model).error()
    assert "Only auto" in run("train", "--vocabulary", names, "-o", model, "--method", "nb").error()
    assert "rough" in run("train", "--vocabulary", names, "-o", model).err
    record = {"id": "1", "text": "The envelope never came", "labels": ["card_arrival"]}
    corpus = write_jsonl(tmp_path / "one.jsonl", [record])
    for _ in range(2):
        for command, *words in (
            ["info"], ["info", "--label", "card_arrival"], ["documents"], ["refit"],
            ["search", "card"], ["evaluate", corpus], ["predict", "--text", "card", "--explain"],
        ):  # fmt: skip
            outcome = run(command, model, *words)
            assert outcome.code == 0, (command, outcome.err)
        assert run("predict", model, "--text", "card", "--precision", "0.9").error()
        assert "Add documents" in run("export", model, "-o", tmp_path / "out").error()
        assert run("add", model, corpus).code == 0
        assert best(classmark.load(model), "no envelope yet") == ["card_arrival"]
        assert run("remove", model, "1").code == 0
        assert best(classmark.load(model), "no envelope yet") == []
