import json
import os
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from annif_client import AnnifClient
from command_line import runner

import classmark

TEXT = "Acute carbon monoxide poisoning during pregnancy"
SUGGEST, BATCH, LEARN = (f"/v1/projects/medical/{a}" for a in ("suggest", "suggest-batch", "learn"))
FORM = {"Content-Type": "application/x-www-form-urlencoded"}


def triples(results):
    return [(result["uri"], result["label"], result["score"]) for result in results]


@pytest.mark.parametrize("method", ["knn", "auto"])
def test_annif_client_works_unchanged(learner, folder, method):
    annif = AnnifClient(api_base=f"{learner.base_url}v1/")
    assert annif.api_info == {"title": "classmark", "version": classmark.__version__}
    assert annif.projects == [annif.get_project("medical")]
    vocabulary = {"vocab_id": "medical", "languages": ["en"], "size": 14, "loaded": True}
    assert annif.projects[0] == {
        "project_id": "medical", "name": "medical", "language": "en", "vocab_language": "en",
        "backend": {"backend_id": method}, "vocab": vocabulary, "is_trained": True,
        "modification_time": classmark.load(folder).stored.modified.isoformat(),
    }  # fmt: skip
    assert learner.get("/v1/vocabs").json() == {"vocabs": [vocabulary]}
    with pytest.raises(ValueError, match="Did you mean 'medical'"):
        annif.get_project("medicl")

    results = annif.suggest("medical", TEXT, limit=2)
    assert {result["uri"] for result in results} == {"D002249", "D011247"}
    documents = [{"text": "", "document_id": "blank"}, {"text": TEXT}]
    assert annif.suggest_batch("medical", documents, limit=2) == [
        {"document_id": "blank", "results": []},
        {"document_id": None, "results": results},
    ]
    assert annif.suggest("medical", "zebrafish fins") == []
    annif.learn("medical", [{"text": "zebrafish fins", "subjects": [{"uri": "D020521"}]}])
    assert annif.suggest("medical", "zebrafish fins")[0]["label"] == "Stroke"


def test_annif_client_can_carry_the_token_in_its_url(serve, folder):
    address = serve(folder, token="open-sesame").base_url.netloc.decode()
    for credentials in ("anyone:open-sesame", "open-sesame:"):
        assert AnnifClient(api_base=f"http://{credentials}@{address}/v1/").suggest("medical", TEXT)


def test_annifs_own_http_backend_uses_a_classmark_model(reader, tmp_path):
    if not os.environ.get("CLASSMARK_ANNIF"):
        pytest.skip("set CLASSMARK_ANNIF to a virtual environment that holds Annif")
    program = Path(os.environ["CLASSMARK_ANNIF"]).absolute() / "bin" / "annif"
    (tmp_path / "projects.cfg").write_text(
        "[remote]\nname=Remote\nlanguage=en\nvocab=mesh\nbackend=http\nlimit=100\n"
        f"endpoint={reader.base_url.join(SUGGEST)}\n"
    )
    expected = reader.post(SUGGEST, data={"text": TEXT, "limit": 3}).json()["results"]
    (tmp_path / "mesh.tsv").write_text("".join(f"<{r['uri']}>\t{r['label']}\n" for r in expected))

    def annif(*words):
        options = {"cwd": tmp_path, "input": TEXT, "capture_output": True, "text": True}
        return subprocess.run([program, *words], check=True, **options).stdout

    annif("load-vocab", "mesh", "mesh.tsv", "--language", "en")
    lines = [f"<{r['uri']}>\t{r['label']}\t{r['score']:.4f}" for r in expected]
    assert annif("suggest", "remote").splitlines() == lines
    assert "True" in annif("show-project", "remote")


@pytest.mark.parametrize("method", ["knn", "nb", "auto"])
def test_command_library_and_http_agree(serve, folder, examples, capsys):
    client, path = serve(folder), examples / "test.jsonl"
    records = [json.loads(line) for line in path.read_text().splitlines()]
    printed = runner(capsys)("predict", folder, path, "--limit", 5, "--format", "jsonl").records()
    expected = [triples(line["labels"]) for line in printed]
    in_python = classmark.load(folder).predict(path, limit=5)
    assert [[(s.uri, s.label, s.score) for s in row] for row in in_python] == expected

    def suggest(record):
        form = {"text": record["text"], "metadata_title": record["title"], "limit": 5}
        return triples(client.post(SUGGEST, data=form).json()["results"])

    assert list(map(suggest, records)) == expected
    with ThreadPoolExecutor(8) as clients:
        assert list(clients.map(suggest, records)) == expected
    documents = [{"text": r["text"], "metadata": {"title": r["title"]}} for r in records]
    batch = client.post(BATCH, params={"limit": 5}, json={"documents": documents}).json()
    assert [triples(row["results"]) for row in batch] == expected
    documents = [{key: record[key] for key in ("id", "title", "text")} for record in records]
    own = client.post("/api/projects/medical/predict", json={"documents": documents}).json()
    decided = runner(capsys)("predict", folder, path, "--format", "jsonl").records()
    assert own["predictions"] == decided


def test_a_score_equal_to_the_threshold_is_kept_and_unknown_fields_are_ignored(reader):
    results = reader.post(SUGGEST, data={"text": TEXT}).json()["results"]
    form = {"text": TEXT, "threshold": results[2]["score"], "language": "en", "project": "x"}
    assert reader.post(SUGGEST, data=form).json()["results"] == results[:3]


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        (b"limit=3", "text: Field required"),
        (b"text=a&limit=-1", "limit"),
        (b"text=a&limit=1001", "1000"),
        (b"text=a&threshold=nan", "threshold"),
        (b"text=a&language=fi", "not 'fi'"),
        (b"text=caf%E9", "UTF-8"),
        (b"text=caf\xe9", "UTF-8"),
        (b"text=a" + b"&b" * 2000, "fields"),
    ],
    ids=lambda value: str(value)[:24],
)
def test_a_bad_form_is_refused_with_its_cause(reader, refusal, body, cause):
    assert cause in refusal(reader.post(SUGGEST, content=body, headers=FORM), 400)


def test_other_errors_have_annifs_statuses(reader, refusal):
    refusal(reader.post(SUGGEST, json={"text": TEXT}), 415)
    refusal(reader.post(BATCH, data={"text": TEXT}), 415)
    refusal(reader.post("/v1/projects/other/suggest", data={"text": TEXT}), 404)
    refusal(reader.get(SUGGEST), 405)
    broken = reader.post(BATCH, content="{", headers={"Content-Type": "application/json"})
    assert "not JSON" in refusal(broken, 400)
    too_many = {"documents": [{"text": "a"}] * 1001}
    assert "1000" in refusal(reader.post(BATCH, json=too_many), 400)
    lesson = [{"text": TEXT, "subjects": [{"uri": "D020521"}]}]
    assert "--learn" in refusal(reader.post(LEARN, json=lesson), 403)


def test_a_long_text_gives_the_librarys_scores(reader, trained):
    text = f"{TEXT} é " * 5000
    (expected,) = classmark.load(trained("knn")).predict([text], limit=10)
    results = reader.post(SUGGEST, data={"text": text}).json()["results"]
    assert triples(results) == [(s.uri, s.label, s.score) for s in expected]


def test_notations_are_given_and_a_label_outside_the_vocabulary_is_its_own_uri(serve, tmp_path):
    (tmp_path / "vocabulary.tsv").write_text("<http://example.org/1>\tFootball\t796.33\n")
    corpus = [("china soccer", "http://example.org/1"), ("china trade", "politics")]
    folder = tmp_path / "medical"
    classmark.train(corpus, "knn", vocabulary=tmp_path / "vocabulary.tsv", output=folder)
    client = serve(folder, learn=True)
    results = client.post(SUGGEST, data={"text": "china soccer"}).json()["results"]
    assert [(r["uri"], r["label"], r["notation"]) for r in results] == [
        ("http://example.org/1", "Football", "796.33"),
        ("politics", "politics", None),
    ]
    subjects = [{"uri": "http://example.org/2", "label": "politics"}]
    assert client.post(LEARN, json=[{"text": "ballots", "subjects": subjects}]).status_code == 204
    assert classmark.load(folder).predict(["ballots"])[0][0].label == "politics"
