"""A queue gives its file back with the decisions, and with all else as it was."""

import json

import openpyxl
import pyarrow as pa
import pyarrow.parquet
import pymarc
import pytest

import classmark
from classmark import SettingError

ROWS = [
    {"id": "007", "text": "Café; migraine", "year": 2001, "labels": "old"},
    {"id": "x", "text": "=wheat()", "year": 2002, "labels": "old"},
    {"id": "y", "text": "two\nlines", "year": None, "labels": None},
]


def reviewed(model, path):
    queue = model.queue(classmark.read(path), order="file")
    first, second, *_ = queue
    queue.decide(first.id, ["include", "to read"])
    queue.skip(second.id)
    path.unlink()  # The queue has a copy.
    return queue


def test_a_delimited_file_keeps_its_cells_and_separator(model, tmp_path):
    path = tmp_path / "in.csv"
    path.write_text('id;text;year\n007;"Café; migraine";2001\nx;=wheat();02\ny;"two\nlines";\n')
    queue = reviewed(model, path)
    assert [item.fields for item in queue] == [{"year": "2001"}, {"year": "02"}, {}]
    queue.write(tmp_path / "out.csv")
    assert (tmp_path / "out.csv").read_bytes().decode("utf-8-sig").split("\r\n") == [
        "id;text;year;labels;decided_by",
        '007;"Café; migraine";2001;"include; to read";person',
        "x;'=wheat();02;;skipped",
        'y;"two\nlines";;;',
        "",
    ]
    with pytest.raises(SettingError, match=r"written as \.csv"):
        queue.write(tmp_path / "out.xlsx")


@pytest.mark.parametrize("kind", ["jsonl", "json", "parquet"])
def test_typed_records_keep_their_values(model, tmp_path, kind):
    rows = [row | {"source": {"page": 3}} for row in ROWS]
    path, written = tmp_path / f"in.{kind}", tmp_path / f"out.{kind}"
    if kind == "parquet":
        pyarrow.parquet.write_table(pa.Table.from_pylist(rows), path)
    else:
        path.write_text(json.dumps(rows) if kind == "json" else "\n".join(map(json.dumps, rows)))
    reviewed(model, path).write(written)
    read_back = {
        "parquet": lambda: pyarrow.parquet.read_table(written).to_pylist(),
        "json": lambda: json.loads(written.read_text()),
        "jsonl": lambda: list(map(json.loads, written.read_text().splitlines())),
    }[kind]()
    added = [(["include", "to read"], "person"), ([], "skipped"), ([], None)]
    assert read_back == [
        row | {"reviewed_labels": labels, "reviewed_decided_by": by}
        for row, (labels, by) in zip(rows, added, strict=True)
    ]


def test_a_workbook_and_plain_documents_come_back_as_csv(model, tmp_path):
    book = openpyxl.Workbook()
    for row in (["id", "text", "year"], ["p", "aura", 2001], ["q", "soil", 2002]):
        book.active.append(row)
    book.save(tmp_path / "in.xlsx")
    suffix, content = reviewed(model, tmp_path / "in.xlsx").download()
    assert (suffix, content.splitlines()[1]) == (".csv", b"p,aura,2001,include; to read,person")
    assert model.queue(["aura"]).download()[1].splitlines()[1] == b"#1,,aura,,"


@pytest.fixture
def mixed(abstracts):
    """Gives a file's download, with a person's decision, the model's, and a skipped record."""

    def download(path):
        queue = classmark.train(abstracts(200), "knn").queue(classmark.read(path))
        first, _, third = queue
        assert first.fields == ({"authors": "Müller, A."} if path.suffix == ".ris" else {})
        queue.decide(first.id, ["include"])
        queue.skip(third.id)
        assert queue.accept(0.8) == 1
        return queue.download()

    return download


TITLES = ["Migraine", "Soil crop wheat harvest irrigation", "Other"]


def test_ris_records_get_a_keyword_and_a_note(mixed, tmp_path):
    records = [f"TY  - JOUR\r\nAU  - Müller, A.\r\nTI  - {title}\r\n" for title in TITLES]
    (tmp_path / "in.ris").write_bytes("".join(f"{r}ER  - \r\n" for r in records).encode())
    added = [
        "KW  - include\r\nN1  - classmark: decided by a person",
        "KW  - exclude\r\nN1  - classmark: decided by the model",
        "N1  - classmark: skipped",
    ]
    expected = "".join(f"{r}{new}\r\nER  - \r\n" for r, new in zip(records, added, strict=True))
    assert mixed(tmp_path / "in.ris") == (".ris", expected.encode())


def test_medline_records_get_a_heading_and_a_note(mixed, tmp_path):
    records = (f"PMID- {n}\nTI  - {title}\n\n" for n, title in enumerate(TITLES, 1))
    (tmp_path / "in.nbib").write_text("".join(records))
    second = mixed(tmp_path / "in.nbib")[1].split(b"\n\n")[1]
    assert second == b"PMID- 2\nMH  - exclude\nGN  - classmark: decided by the model"


def test_in_marc_only_the_models_subjects_are_marked_as_machine_made(mixed, tmp_path):
    fields = (
        pymarc.Field("245", pymarc.Indicators("0", "0"), [pymarc.Subfield("a", t)]) for t in TITLES
    )
    (tmp_path / "in.mrc").write_bytes(b"".join(pymarc.Record(fields=[f]).as_marc() for f in fields))
    records = pymarc.MARCReader(mixed(tmp_path / "in.mrc")[1])
    tags = [[field.tag for field in record.fields] for record in records]
    assert tags == [["245", "653"], ["245", "653", "883"], ["245"]]
