"""The textbook examples, through the API and the command."""

import json

import pytest
from typer.testing import CliRunner

import classmark
from classmark.cli.main import app

SPORTS = [
    ("China soccer", "sports"),
    ("Japan baseball", "sports"),
    ("China trade", "politics"),
    ("Japan Japan exports", "politics"),
]
CHINA = [
    ("Chinese Beijing Chinese", "china"),
    ("Chinese Chinese Shanghai", "china"),
    ("Chinese Macao", "china"),
    ("Tokyo Japan Chinese", "other"),
]
QUERY = "Chinese Chinese Chinese Tokyo Japan"
ADD_ONE = {"alpha": 1}
CENTROID = {"tf": "log10", "idf": "plain", "beta": 0}
CASES = [
    (SPORTS, "nb", ADD_ONE, "soccer", "sports", 0.6875),
    (SPORTS, "nb", ADD_ONE, "Japan", "sports", 0.423077),
    (SPORTS, "nb", ADD_ONE, "Japan soccer", "sports", 0.617347),
    (SPORTS, "bernoulli", ADD_ONE, "soccer", "sports", 0.75),
    (SPORTS, "bernoulli", ADD_ONE, "Japan", "sports", 0.5),
    (SPORTS, "bernoulli", ADD_ONE, "Japan soccer", "sports", 0.75),
    (CHINA, "nb", ADD_ONE, QUERY, "china", 0.689759),
    (CHINA, "bernoulli", ADD_ONE, QUERY, "other", 0.808933),
    (CHINA, "rocchio", CENTROID, QUERY, "china", 0),
    (CHINA, "rocchio", CENTROID, QUERY, "other", 1),
    (CHINA, "rocchio", {**CENTROID, "similarity": "euclidean"}, QUERY, "china", 0.464102),
    (CHINA, "rocchio", {**CENTROID, "similarity": "euclidean"}, QUERY, "other", 1),
]
each_case = pytest.mark.parametrize(
    ("corpus", "method", "settings", "text", "label", "score"), CASES
)


def run(*arguments):
    result = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.stdout


def train(folder, corpus, method, settings):
    lines = [json.dumps({"text": text, "labels": [label]}) for text, label in corpus]
    (folder / "corpus.jsonl").write_text("\n".join(lines))
    assignments = [f"--set={key}={value}" for key, value in settings.items()]
    run("train", folder / "corpus.jsonl", "-o", folder / "model", "--method", method, *assignments)
    return folder / "model"


@each_case
def test_api(corpus, method, settings, text, label, score):
    (prediction,) = classmark.train(corpus, method, **settings).predict([text], limit=2)
    assert {s.label: s.score for s in prediction}[label] == score


@each_case
def test_command(tmp_path, corpus, method, settings, text, label, score):
    model = train(tmp_path, corpus, method, settings)
    line = run("predict", model, "--text", text, "--limit", 2, "--format", "jsonl")
    assert {s["label"]: s["score"] for s in json.loads(line)["labels"]}[label] == score


def test_info_shows_a_labels_prior_and_probabilities(tmp_path):
    model = train(tmp_path, SPORTS, "nb", ADD_ONE)
    facts = json.loads(run("info", model, "--label", "politics", "--format", "json"))
    assert (facts["prior"], facts["documents"]) == (0.5, 2)
    japan = next(term for term in facts["terms"] if term["term"] == "japan")
    assert japan == {"term": "japan", "probability": 0.272727, "probability elsewhere": 0.2}
    assert "0.272727" in run("info", model, "--label", "politics")


def test_a_table_goes_through_train_predict_and_add(tmp_path):
    (tmp_path / "people.csv").write_text("age,income,region,label\n35,76000,n,a\n70,79000,s,b\n")
    (tmp_path / "new.csv").write_text("region,income,age\ns,79000,68\nw,77000,20\n")
    (tmp_path / "more.csv").write_text("age,income,region,label\n20,77000,w,c\n")
    model = tmp_path / "model"

    def labels():
        lines = run("predict", model, tmp_path / "new.csv", "--format", "jsonl").splitlines()
        return [found["label"] for line in lines for found in json.loads(line)["labels"]]

    run("train", tmp_path / "people.csv", "-o", model)
    assert labels() == ["b", "a"]
    changed = classmark.load(model)
    changed.add(tmp_path / "more.csv")
    changed.save()
    assert labels() == ["b", "c"]
    run("train", tmp_path / "people.csv", "-o", model, "--method", "categorical", "--replace")
    assert classmark.load(model).settings.categorical == ("age", "income", "region")
    assert labels() == ["b"]  # The second row has no value that training saw.
