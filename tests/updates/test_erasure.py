"""What a removed document leaves behind: nothing."""

import pytest
from command_line import write_jsonl
from updating import EXAMPLES, TEXT_METHODS, all_bytes, examples, record

import classmark
from classmark.arrays.strings import Strings
from classmark.rankers.auto.schema import grams_of

SECRET = {
    "id": "patient-xq7731",
    "title": "Zorblatt syndrome",
    "text": "Mrs Quuxwick had asthma, Mrs Quuxwick said, and was wheezing beside the gas heater.",
    "labels": ["Asthma", "Vexqor Fever"],
}
TRACES = [b"xq7731", b"zorblat", b"quuxwick", b"vexqor", b"wheezing beside the gas"]


def traces_in(folder):
    content = all_bytes(folder).lower()
    return [trace for trace in TRACES if trace in content]


@pytest.mark.parametrize("how", ["remove", "replace"])
@pytest.mark.parametrize("method", TEXT_METHODS)
def test_a_trained_document_leaves_no_trace(method, how, run, tmp_path):
    corpus = write_jsonl(tmp_path / "c.jsonl", [SECRET, *map(record, examples("train")[::4])])
    folder = tmp_path / "m"
    vocabulary = ["--vocabulary", EXAMPLES / "vocabulary.tsv"] * (how == "remove")
    assert run("train", corpus, "-o", folder, "--method", method, *vocabulary).code == 0
    assert traces_in(folder) == TRACES
    if how == "remove":
        assert run("remove", folder, SECRET["id"]).code == 0
        assert traces_in(folder) == []
    else:
        revised = {"id": SECRET["id"], "text": "Withheld.", "labels": ["Asthma"]}
        assert (
            run("add", folder, write_jsonl(tmp_path / "r.jsonl", [revised]), "--replace").code == 0
        )
        assert traces_in(folder) == [b"xq7731"]
    model, query = classmark.load(folder), f"{SECRET['title']} {SECRET['text']}"
    hits = model.search(query, 100, pseudo=3).ids
    assert hits
    assert SECRET["id"] not in hits
    (prediction,) = model.predict([query], 100, explain=True)
    shown = [example.id for each in prediction for example in each.evidence.documents]
    assert shown
    assert SECRET["id"] not in shown
    assert {each.label for each in prediction}.isdisjoint({"", "Vexqor Fever"})


@pytest.mark.parametrize("method", ["auto", "gis", "knn"])
def test_an_added_document_leaves_no_trace(method, folder_of, run, tmp_path):
    folder = folder_of(method)
    assert run("add", folder, write_jsonl(tmp_path / "c.jsonl", [SECRET])).code == 0
    assert run("add", folder, EXAMPLES / "test.jsonl").code == 0
    assert traces_in(folder) == TRACES
    assert run("remove", folder, SECRET["id"]).code == 0
    assert traces_in(folder) == []


@pytest.mark.parametrize("holders", [1, 2, 3])
def test_auto_forgets_the_fragments_and_pairs_of_removed_documents(holders):
    notes = [(f"{word} says the code is 4929, asthma child", "Asthma") for word in "xyz"[:holders]]
    secrets = [classmark.Document(text, (label,), text[0]) for text, label in notes]
    model, test = classmark.train([*secrets, *examples("train")]), examples("test")
    before = classmark.evaluate(model, test)["map"]

    def traces():
        extras = model.classifier.parameters["auto.linear.ngrams"]
        one, other = model.index.terms.find(Strings.of(["asthma", "child"])).tolist()
        pairs = Strings.stored(extras, "keys").used.view("<u8")
        fragments = set(grams_of(Strings.of(["4929"])).ids) & set(extras["grams"])
        return bool(fragments), one << 32 | other in pairs

    for secret in secrets:
        assert traces() == (holders > 1, holders > 1)
        model.remove(secret.id)
    assert traces() == (False, False)
    assert classmark.evaluate(model, test)["map"] == pytest.approx(before, abs=0.02)


def test_pairs_and_grams_go_too(tmp_path):
    folder, documents = tmp_path / "m", [SECRET, *map(record, examples("train")[:9])]
    classmark.train(documents, "nb", pairs=True, grams=5, output=folder)
    assert b"uuxwi" in all_bytes(folder)
    with classmark.edit(folder) as model:
        model.remove(SECRET["id"])
    assert b"uux" not in all_bytes(folder)


@pytest.mark.parametrize("method", ["knn", "categorical", "linear"])
def test_a_row_takes_its_own_category_with_it(method, run, tmp_path):
    table, folder = tmp_path / "t.csv", tmp_path / "m"
    table.write_text("id,town,pet,label\nxq7731,Quuxwick,cat,Vexqor\n2,Ely,dog,a\n3,Hull,cat,b\n")
    columns = ["--feature-column", "town", "--feature-column", "pet"]
    assert run("train", table, "-o", folder, "--method", method, *columns).code == 0
    assert len(traces_in(folder)) == 3
    assert run("remove", folder, "xq7731").code == 0
    assert traces_in(folder) == []
