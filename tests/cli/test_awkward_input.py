"""Awkward texts, labels and arguments, from a file to the command's output."""

import csv
import io
import os
import subprocess
import sys
from pathlib import Path

import pytest
from command_line import runner, write_jsonl

EXAMPLES = Path(__file__).parents[2] / "examples"


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    return runner(capsys)


def train(run, rows, *options, method="knn"):
    with Path("train.csv").open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([("text", "label"), *rows])
    outcome = run("train", "train.csv", "-o", "model", "--method", method, *options)
    assert outcome.code == 0, outcome.err
    return outcome.err


def predict(run, texts, *options):
    path = write_jsonl(Path("new.jsonl"), [{"text": text} for text in texts])
    return run("predict", "model", path, "--format", "jsonl", *options).records()


def best(run, texts):
    return [[label["label"] for label in line["labels"]] for line in predict(run, texts)]


@pytest.mark.parametrize("method", ["auto", "knn"])
def test_texts_that_differ_in_little_are_told_apart(run, method):
    asked = {
        "hepatitis B": "Hepatitis b",
        "hepatitis C": "Hepatitis c",
        "UK": "uk",
        "IL-6": "il 6",
        "IL-2": "il 2",
        "p53": "ｐ５３",
        "5-HT": "5\u00a0HT",
        "İstanbul": "istanbul",
        "café": "cafe\u0301",
        "हिन्दी मानक": "मानक",
        "北京大学的学生": "大学",
        "ภาษาไทยง่าย": "ไทย",
    }
    train(run, [(text, text) for text in asked] * 2, method=method)
    assert best(run, asked.values()) == [[text] for text in asked]


def test_empty_long_and_unended_texts(run):
    train(run, [("soccer ball", "sports"), ("trade ball", "politics")], method="nb")
    texts = ["", "soccer", " \n", "soccer\n", "unheard", "trade " * 100_000]
    lines = predict(run, texts)
    assert [line["id"] for line in lines] == [None] * 6
    assert all(line["reason"] and not line["labels"] for line in lines[::2])
    assert lines[1]["labels"] == lines[3]["labels"]
    assert lines[5]["labels"] == [{"label": "politics", "score": 1.0}]
    assert predict(run, ["ball"], "--threshold", "0.9")[0]["labels"] == []


def test_labels_come_back_as_written_and_only_csv_escapes_them(run):
    labels = ["Influenza, Human", "NA", "007", "1.10", "=SUM(A1)", "-5"]
    texts = [f"word{number}" for number in range(len(labels))]
    train(run, zip(texts, labels, strict=True))
    assert best(run, texts) == [[label] for label in labels]
    rows = csv.DictReader(io.StringIO(run("predict", "model", "new.jsonl", "--format", "csv").out))
    assert [row["labels"] for row in rows] == [*labels[:4], "'=SUM(A1)", "-5"]


def test_space_and_composition_make_no_new_label(run):
    assert "1 label," in train(run, [("a", "le café"), ("b", " le\u00a0cafe\u0301\u00a0")])
    assert "1 label," in train(run, [("a", "le thé x"), ("b", "le\u00a0thé x")])


@pytest.mark.parametrize("other", ["AGED", "Ａｇｅｄ", "Aged."])
def test_labels_that_nearly_agree_are_both_named(run, other):
    assert f"'Aged' and '{other}'" in train(run, [("a", "Aged"), ("b", other)])


def test_a_label_outside_the_vocabulary_is_kept_and_counted(run):
    rows = [("wheeze", "Asthma"), ("toe", "Gout"), ("joint", "Gout")]
    said = train(run, rows, "--vocabulary", EXAMPLES / "vocabulary.tsv")
    assert "not in the vocabulary: 1 label, such as Gout (2)" in said
    assert best(run, ["toe"]) == [["Gout"]]


def test_predicting_leaves_the_folder_as_it_was(run):
    train(run, [("soccer", "sports"), ("trade", "politics")], method="auto")
    before = {path: path.read_bytes() for path in Path("model").iterdir()}
    assert predict(run, ["soccer and new words"], "--explain")[0]["labels"]
    assert {path: path.read_bytes() for path in Path("model").iterdir()} == before


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["predict", "train.csv", "model"], "Name the model first"),
        (["train", "model", "-o", "other"], "this is a model"),
        (["predict", "model", "where is my parcel"], "--text"),
        (["train", EXAMPLES / "thesaurus/subjects.ttl", "-o", "other"], "--vocabulary"),
        (["train", EXAMPLES / "pubmed/descriptors.xml", "-o", "other"], "--vocabulary"),
        (["predict", "model", "--text", "caf\udce9"], "locale"),
        (["search", "model", "caf\udce9"], "locale"),
    ],
)
def test_a_misplaced_or_undecodable_argument(run, words, message):
    train(run, [("soccer", "sports")])
    assert message in run(*words).error()


@pytest.mark.parametrize("command", ["info model --label a --format json", "search model b"])
def test_an_ascii_terminal_is_no_error(run, command):
    train(run, [("b päivä", "a")])
    done = subprocess.run(
        [sys.executable, "-m", "classmark", *command.split()],
        env=os.environ | {"PYTHONIOENCODING": "ascii"},
        capture_output=True,
        timeout=120,
    )
    assert done.returncode == 0, done.stderr
    assert ("päivä".encode() if "json" in command else rb"p\xe4iv\xe4") in done.stdout
