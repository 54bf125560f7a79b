"""Editions of a vocabulary and merged labels, through the commands and `Model`."""

import csv
import json
import os
import random
import subprocess
import sys
from pathlib import Path

import pytest
from updating import TEXT_METHODS, assert_same_scores, examples, random_text

import classmark
from classmark import Document
from classmark.vocabulary.concept import Concept

PREFIXES = """@prefix s: <http://www.w3.org/2004/02/skos/core#> . @prefix : <urn:> .
@prefix owl: <http://www.w3.org/2002/07/owl#> . @prefix dct: <http://purl.org/dc/terms/> .
"""
FIRST = """:1 a s:Concept; s:prefLabel "Jaguar"@en, "Jaguaari"@fi; s:notation "59.1" .
:2 a s:Concept; s:prefLabel "Sloops"@en . :3 a s:Concept; s:prefLabel "Boats"@en .
:5 a s:Concept; s:prefLabel "Baking"@en ."""
SECOND = """:1 a s:Concept; s:prefLabel "Jaguar (animal)"@en .
:4 a s:Concept; s:prefLabel "Jaguar"@en .
:2 s:prefLabel "Sloops"@en; owl:deprecated true; dct:isReplacedBy :3 .
:3 a s:Concept; s:prefLabel "Boats"@en . :5 owl:deprecated true; dct:isReplacedBy :6, :7 .
:6 a s:Concept; s:prefLabel "Bread"@en . :7 a s:Concept; s:prefLabel "Pastry"@en ."""
TEXTS = {1: "spotted cat hunts", 2: "one mast and sails", 3: "canoes on lakes", 5: "oven and flour"}


@pytest.fixture
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("1.ttl").write_text(PREFIXES + FIRST)
    Path("2.ttl").write_text(PREFIXES + SECOND)
    Path("corpus.tsv").write_text("".join(f"{text}\t<urn:{n}>\n" for n, text in TEXTS.items()))


def stored(path="m"):
    return {document.text: document.labels for document in classmark.load(path).documents()}


def uris(text, path="m"):
    return [suggestion.uri for suggestion in classmark.load(path).predict([text], limit=9)[0]]


MOVED = dict(zip(TEXTS.values(), [("urn:1",), ("urn:3",), ("urn:3",), ("urn:5",)], strict=True))


@pytest.mark.parametrize("method", TEXT_METHODS)
def test_an_edition_moves_documents_by_uri_and_retires_concepts(files, run, method):
    run("train", "corpus.tsv", "--vocabulary", "1.ttl", "-o", "m", "--method", method)
    assert run("vocabulary", "m", "2.ttl").code == 0
    assert stored() == MOVED
    assert uris("spotted cat")[0] == "urn:1"
    assert uris("mast and sails")[0] == "urn:3"
    assert not {"urn:2", "urn:5"} & {*uris("oven and flour"), *uris("sloops baking sails")}
    if method == "auto":
        assert uris("pastry")[0] == "urn:7"


def test_the_report_and_a_dry_run(files, run):
    run("train", "corpus.tsv", "--vocabulary", "1.ttl", "-o", "m")
    revision = classmark.load("m").stored.revision
    dry = run("vocabulary", "m", "2.ttl", "--dry-run")
    assert classmark.load("m").stored.revision == revision
    assert "3 added, 1 renamed, 1 replaced, 1 unsettled. 1 document would get" in dry.err
    assert "Baking <urn:5> 1 perhaps Bread <urn:6> or Pastry <urn:7>" in " ".join(dry.out.split())
    report = json.loads(run("vocabulary", "m", "2.ttl", "--format", "json").out)
    assert report["changes"][4] == {
        "kind": "replaced",
        "label": {"name": "Sloops", "uri": "urn:2"},
        "documents": 1,
        "to": [{"name": "Boats", "uri": "urn:3"}],
    }
    assert run("relabel", "m", "Baking", "--to", "Bread").code == 0
    assert stored()[TEXTS[5]] == ("urn:6",)
    assert "none changed" in run("vocabulary", "m", "2.ttl").err
    assert "1 correction" in run("train", "corpus.tsv", "-o", "m").error()


def test_training_follows_replacements_and_stored_documents_keep_their_uris(files, run):
    run("train", "corpus.tsv", "--vocabulary", "1.ttl", "-o", "m")
    listed = run("documents", "m", "--format", "jsonl", "--label-language", "fi")
    first = next(record for record in listed.records() if record["text"] == TEXTS[1])
    assert [first[key] for key in ("labels", "label_names", "notations")] == [
        *(["urn:1"], ["Jaguaari"], ["59.1"])
    ]
    Path("stored.jsonl").write_text(listed.out)
    trained = run("train", "stored.jsonl", "--vocabulary", "2.ttl", "-o", "later")
    assert stored("later") == MOVED
    assert "retired with no single replacement: 1 label" in trained.err


def test_labels_are_shown_in_a_chosen_language_with_their_notations(files, run):
    run("train", "corpus.tsv", "--vocabulary", "1.ttl", "-o", "m")
    predict = "predict", "m", "--text", "spotted cat", "--limit", "1", "--label-language"
    assert "Jaguaari  [59.1]  <urn:1>" in run(*predict, "finnish").out
    (label,) = run(*predict, "sv", "--format", "jsonl").records()[0]["labels"]
    assert (label["label"], label["uri"], label["notation"]) == ("Jaguar", "urn:1", "59.1")
    assert "Unknown language" in run(*predict, "qwerty").error()


def test_csv_output_tells_concepts_of_one_name_apart_and_reads_back(files, run):
    Path("v.tsv").write_text("<urn:1>\tCranes\t59\n<urn:2>\tCranes\t62\n<urn:3>\tBoats\n")
    run("train", "corpus.tsv", "--vocabulary", "v.tsv", "-o", "m", "--method", "knn")
    text = "spotted cat hunts mast sails canoes"
    written = run("predict", "m", "--text", text, "--limit", "3", "--format", "csv").out
    (row,) = csv.DictReader(written.splitlines())
    assert row["labels"] == "Cranes <urn:1>; Cranes <urn:2>; Boats"
    assert (row["uris"], row["notations"]) == ("urn:1; urn:2; urn:3", "59; 62; ")
    Path("checked.csv").write_text(written)
    assert run("add", "m", "checked.csv", "--label-separator", ";").code == 0
    assert sorted(stored()[text]) == ["urn:1", "urn:2", "urn:3"]


@pytest.mark.parametrize("namespace", ["", "http://id.nlm.nih.gov/mesh/"])
def test_a_pubmed_heading_is_known_by_its_id_before_its_name(tmp_path, namespace):
    headings = "".join(
        f'<MeshHeading><DescriptorName UI="{ui}">{name}</DescriptorName>{qualifier}</MeshHeading>'
        for ui, name, qualifier in [
            ("D1", "Wheeze", '<QualifierName MajorTopicYN="Y">therapy</QualifierName>'),
            ("D9", "Newer", ""),
            ("", "Cough", ""),
        ]
    )
    (path := tmp_path / "record.xml").write_text(
        "<PubmedArticleSet><PubmedArticle><MedlineCitation><PMID>7</PMID><Article><ArticleTitle>"
        f"Short of breath</ArticleTitle></Article><MeshHeadingList>{headings}</MeshHeadingList>"
        "</MedlineCitation></PubmedArticle></PubmedArticleSet>"
    )
    names = {"D1": "Asthma", "D2": "Wheeze", "D3": "Cough"}
    concepts = [Concept(namespace + ui, name) for ui, name in names.items()]

    def labels(documents, vocabulary=concepts):
        return set(
            next(classmark.train(documents, "knn", vocabulary=vocabulary).documents()).labels
        )

    others = {"Newer", f"{namespace}D3"}
    assert labels(path) == labels(list(classmark.read(path))) == {f"{namespace}D1", *others}
    assert labels(classmark.read(path, target="headings")) == {"Asthma/*therapy", *others}
    assert labels(path, None) == {"Wheeze", "Newer", "Cough"}
    model = classmark.train([("other words", "Cough")], "knn", vocabulary=concepts)
    model.add(path)
    assert [document.id for document in model.documents(label="Asthma")] == ["7"]


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (("vocabulary", "m", "other.tsv"), "keeps none of the model's concepts"),
        (("vocabulary", "m", "absent.ttl"), "Cannot read"),
        (("relabel", "m", "Boots", "--to", "Bread"), "Did you mean 'Boats'"),
        (("relabel", "m", "Sloops", "--to", "Bread"), "already been replaced by 'Boats'"),
        (("relabel", "m", "Boats", "--to", "urn:5"), "is retired"),
        (("relabel", "m", "Boats", "--to", " "), "the label that it becomes"),
    ],
)
def test_a_refused_change_leaves_the_model(files, run, words, message):
    Path("other.tsv").write_text("<https://example.org/1>\tJaguar\n")
    run("train", "corpus.tsv", "--vocabulary", "2.ttl", "-o", "m")
    assert message in run(*words).error()
    assert stored() == MOVED


@pytest.mark.parametrize("method", ["knn", "nb", "bernoulli", "complement", "rocchio", "linear"])
@pytest.mark.parametrize("old", [("L0", "L1"), ("L2",), ("L9", "L0")])
def test_a_relabelled_plain_model_equals_one_trained_so(method, old):
    chance = random.Random(0)
    documents = [random_text(chance, str(number)) for number in range(300)]
    model = classmark.train(documents, method)
    model.relabel(old, "L0")
    merged = [
        Document(d.text, ("L0",), d.id, d.title) if d.labels[0] in old else d for d in documents
    ]
    assert_same_scores(model, classmark.train(merged, method), documents[:40])


def test_a_name_that_two_concepts_share_is_not_enough_to_relabel():
    concepts = [Concept("a", "Cranes"), Concept("b", "Cranes")]
    model = classmark.train([("wading birds", "a"), ("hoists", "b")], "knn", vocabulary=concepts)
    with pytest.raises(classmark.SettingError, match="Cranes <a>, Cranes <b>"):
        model.relabel("cranes", "Hoists")


def test_auto_keeps_what_it_learned_through_a_replacement_and_a_reordering():
    documents = examples("train")
    names = sorted({label for document in documents for label in document.labels})
    concepts = [Concept(f"c{n}", name, (f"{name} news",)) for n, name in enumerate(names)]
    model, before = (classmark.train(documents, vocabulary=concepts) for _ in range(2))
    assert not model.vocabulary(concepts[::-1]).changes
    assert_same_scores(model, before, examples("test"))
    heir = Concept("heir", names[0], concepts[0].synonyms)
    report = model.vocabulary([Concept("c0", replaced_by=("heir",)), *concepts[1:], heir])
    assert report.documents and not report.refit
    assert_same_scores(model, before, examples("test"))


def test_auto_learns_a_small_merge_without_a_refit():
    documents = [
        Document(f"topic{n}a topic{n}b filler{k}", (f"L{n}",)) for n in range(40) for k in range(9)
    ]
    model = classmark.train([*documents, *((f"odd rare words w{k}", "small") for k in range(3))])
    assert not model.relabel("small", "L3").refit
    first, second = model.predict(["odd rare", "topic3a"], limit=1)
    assert (first[0].label, second[0].label) == ("L3", "L3")
    assert first[0].score > 0.5


def test_a_model_takes_on_a_vocabulary_and_loses_its_tree():
    documents = examples("train")
    names = sorted({label for document in documents for label in document.labels})
    model = classmark.train(documents)
    for parents in (("c0",), ()):
        model.vocabulary([Concept(f"c{n}", name, (), parents) for n, name in enumerate(names)])
        assert all(prediction[0].uri for prediction in model.predict(documents[:9], limit=1))


def test_each_name_is_matched_in_its_own_language():
    concepts = [
        Concept("a", ("Bibliotheken", "de"), translations=(("libraries", "en"),)),
        Concept("b", ("Kochen", "de"), translations=(("cooking", "en"),)),
        Concept("c", ("Städte", "de"), translations=(("cities", "en"), ("kaupungit", "fi"))),
    ]
    corpus = [("Suppe und Brot", "b"), ("soup and bread", "b")]
    model = classmark.train(corpus, vocabulary=concepts, language="de")
    texts = ["one library", "eine Bibliothek", "city", "Stadt", "kaupungissa"]
    assert [p[0].uri for p in model.predict(texts, limit=1)] == ["a", "a", "c", "c", "c"]
    model.vocabulary([Concept("b", "Kochen"), Concept("d", ("ponies", "fr"))])
    assert model.predict(["city", "Brot"], limit=1)[1][0].uri == "b"


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_random_sequences_with_kills_equal_a_plain_reference(tmp_path):
    here = Path(__file__).parent
    done = subprocess.run(
        [sys.executable, here / "edition_sequences.py", tmp_path],
        env=os.environ | {"PYTHONPATH": os.pathsep.join([str(here.parent), *sys.path])},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr[-3000:]
    outcomes = json.loads((tmp_path / "outcomes.json").read_text())
    assert {f"{c} {s}" for c in ("vocabulary", "relabel") for s in ("old", "new")} <= set(outcomes)


def test_a_new_name_does_not_inherit_the_old_ones_precision():
    chance = random.Random(0)
    corpus = [
        (f"name{n} " + " ".join(f"w{chance.randrange(99)}" for _ in range(5)), f"name{n}")
        for n in range(10)
        for _ in range(30)
    ]
    model = classmark.train(corpus)

    def matches_counted():
        return model.classifier.parameters["auto.names.counts"]["by_name"].sum(axis=(1, 2)) > 0

    assert matches_counted().all()
    model.relabel("name3", "w5")
    assert matches_counted().tolist() == [name != "w5" for name in model.index.labels.names]
