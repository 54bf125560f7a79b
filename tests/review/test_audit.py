import csv
import io
import json
from dataclasses import replace

import pytest
from command_line import runner
from tickets import tickets

import classmark
from classmark import Document, InputError, ModelError

WRONG = {"7": "L0", "52": "L5", "133": "L9"}


@pytest.fixture(scope="module")
def clean():
    return [replace(each, id=str(n)) for n, each in enumerate(tickets(200, 0, topical=0.6))]


@pytest.fixture(scope="module")
def noisy(clean):
    return [replace(d, labels=(WRONG[d.id],)) if d.id in WRONG else d for d in clean]


@pytest.mark.parametrize("method", ["auto", "nb"])
def test_wrong_labels_come_first_with_the_right_one_and_its_evidence(clean, noisy, method):
    findings = classmark.train(noisy, method).audit()
    assert {finding.id for finding in findings[:3]} == set(WRONG)
    suspicions = [finding.suspicion for finding in findings]
    assert suspicions == sorted(suspicions, reverse=True)
    for finding in findings[:3]:
        (right,) = clean[int(finding.id)].labels
        assert (finding.doubted, finding.suggested) == (WRONG[finding.id], right)
        assert {clean[int(d.id)].labels for d in finding.evidence.documents} == {(right,)}


def test_documents_added_since_training_are_audited_as_the_others(noisy):
    model = classmark.train(noisy[:30])
    model.add(noisy[30:])
    assert {finding.id for finding in model.audit(3)} == set(WRONG)


def test_with_several_labels_it_finds_a_missing_and_a_wrong_one(clean):
    pairs = zip(clean, [*clean[3:], *clean[:3]], strict=True)
    records = [Document(f"{a.text} {b.text}", a.labels + b.labels, a.id) for a, b in pairs]
    kept, dropped = records[10].labels
    records[10] = replace(records[10], labels=(kept,))
    extra = next(f"L{n}" for n in range(9) if f"L{n}" not in records[20].labels)
    records[20] = replace(records[20], labels=(*records[20].labels, extra))
    records[30] = replace(records[30], labels=(*records[30].labels, "used once"))
    findings = classmark.train(records).audit(explain=False)
    first = {finding.id: (finding.doubted, finding.suggested) for finding in findings[:2]}
    assert first == {"10": (None, dropped), "20": (extra, None)}
    assert "used once" not in {finding.doubted for finding in findings}


def test_near_duplicates_are_listed_only_if_their_labels_disagree(clean):
    copies = [
        Document(f"{clean[1].text} thanks", ("L4",), "differs"),
        Document(f"{clean[2].text} thanks", clean[2].labels, "agrees"),
    ]
    findings = classmark.train(clean + copies).audit(explain=False)
    assert findings[0].id == "differs"
    listed = {finding.id: finding.duplicates for finding in findings if finding.duplicates}
    assert listed == {"differs": ("1",), "1": ("differs",)}


def test_a_table_is_audited_by_its_own_method():
    rows = [Document(labels=("ab"[n >= 20],), id=str(n), attributes={"x": n}) for n in range(40)]
    rows[3] = replace(rows[3], labels=("b",))
    assert classmark.train(rows).audit(1)[0].id == "3"


def test_the_formats_of_the_command_agree(noisy, tmp_path, capsys):
    records = [replace(noisy[7], id="=1+1"), *noisy[8:]]
    classmark.train(records, output=tmp_path / "model")

    def printed(kind):
        return runner(capsys)("audit", tmp_path / "model", "--limit", 3, "--format", kind).out

    findings = list(map(json.loads, printed("jsonl").splitlines()))
    assert {finding["id"] for finding in findings} == {"=1+1", "52", "133"}
    rows = list(csv.DictReader(io.StringIO(printed("csv"))))
    assert [row["id"] for row in rows] == [each["id"].replace("=", "'=") for each in findings]
    assert [row["suggested"] for row in rows] == [each["suggested"] for each in findings]
    assert printed("table").split()[:2] == [f"{findings[0]['suspicion']:.2f}", findings[0]["id"]]


def test_a_model_that_cannot_be_audited_says_why(clean, tmp_path):
    with pytest.raises(InputError, match="two different"):
        classmark.train([("one text", "a")]).audit()
    with pytest.raises(InputError, match="search-only"):
        classmark.train(clean, search_only=True).audit()
    with pytest.raises(ModelError, match="export"):
        classmark.train(clean, "nb").export(tmp_path / "export").audit()
