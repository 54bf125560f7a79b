import datetime
import io
import json

import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from classmark.analysis.document import Document
from classmark.formats.corpus import read
from classmark.runtime.errors import InputError

RECORDS = [
    {"id": 1, "text": "2020-01-01", "labels": ["a", "b"]},
    {"id": 2, "text": "é", "labels": []},
]
EXPECTED = [Document("2020-01-01", ("a", "b"), "1"), Document("é", (), "2")]
LINES = "".join(json.dumps(record) + "\n" for record in RECORDS)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.jsonl", LINES),
        ("a.json", LINES),
        ("a.txt", "\ufeff\n" + LINES.replace("\n", "\r\n\r\n ")),
        ("a.json", json.dumps(RECORDS, indent=2)),
        ("a.jsonl", json.dumps(RECORDS)),
        ("a.jsonl", "".join(json.dumps(record, indent=2) for record in RECORDS)),
    ],
)
def test_json_layouts(documents, any_block_size, name, content):
    assert documents(name, content) == EXPECTED


def test_records_under_a_key(documents):
    assert documents("a.json", json.dumps({"v": 1, "documents": RECORDS, "n": 2})) == EXPECTED
    with pytest.raises(InputError, match="more than one list"):
        documents("a.json", json.dumps({"data": RECORDS, "more": RECORDS}))


def test_types_and_keys_may_change(documents, any_block_size):
    lines = ['{"text": "a", "label": 1}'] * 20 + [
        '{"text": 5, "label": [2.0, 1.5, "x"], "id": 7.0}'
    ]
    found = documents("a.jsonl", "\n".join(lines))
    assert (found[0], found[-1]) == (Document("a", ("1",)), Document("5", ("2", "1.5", "x"), "7"))


def test_annif_json(documents):
    subjects = [{"uri": "http://a", "label": "A"}, {"label": "B"}]
    record = {"document_id": "d", "text": "t", "metadata": {"title": "T"}, "subjects": subjects}
    for name in ("a.json", "a.jsonl"):
        assert documents(name, json.dumps(record)) == [Document("t", ("http://a", "B"), "d", "T")]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        (b'{"text": "cut', "not valid JSON"),
        (b'["text"]', "must be an object"),
        (b"null", "must be an object"),
        (b'{"text": "a"} {"text": "b"}', "not valid JSON"),
        (b'{"text": "\xe9"}', "--encoding"),
        (b'{"text": "a", "labels": [["x"]]}', "is not a label"),
        (b'{"abstract": "a"}', "has 'abstract' but no 'text'"),
        (b'{"x": ' + b"[" * 101 + b"]" * 101 + b"}", "nested deeper"),
        (b'{"x": ' + b"[" * 100_000, "nested deeper"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_bad_lines(documents, line, message):
    with pytest.raises(InputError, match=rf"a\.jsonl, line 41: .*{message}"):
        documents("a.jsonl", LINES.encode() * 20 + line + b"\n")


def test_a_cut_array(documents):
    with pytest.raises(InputError, match="cut short"):
        documents("a.json", json.dumps(RECORDS)[:-1])


@pytest.mark.parametrize(
    "make",
    [pd.DataFrame, pl.DataFrame, pl.LazyFrame, pa.Table.from_pylist,
     lambda rows: pa.Table.from_pylist(rows).to_reader(),
     lambda rows: pd.DataFrame(rows).set_index("id")],
)  # fmt: skip
def test_frames(make):
    corpus = read(make(RECORDS))
    assert list(corpus) == list(corpus) == EXPECTED


def test_untidy_frames():
    frame = pd.DataFrame({"id": [1.0, np.nan], "text": ["a", None], "labels": [["x"], "yz"]})
    assert list(read(frame)) == [Document("a", ("x",), "1"), Document("", ("yz",))]
    columns = {"text": ["a"], "label": ["x"]}
    for table in (
        pd.DataFrame(columns, dtype="category"),
        pl.DataFrame(columns).cast(pl.Categorical),
    ):
        assert list(read(table)) == [Document("a", ("x",))]


def test_parquet(documents):
    file = io.BytesIO()
    pq.write_table(pa.Table.from_pylist(RECORDS), file, row_group_size=1)
    assert documents("a.bin", file.getvalue()) == EXPECTED
    with pytest.raises(InputError, match="Parquet file cannot be read"):
        documents("a.parquet", file.getvalue()[:-9])


def workbook(change=lambda sheet: None, **sheets):
    book, file = openpyxl.Workbook(), io.BytesIO()
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    change(sheet)
    book.save(file)
    return file.getvalue()


def test_workbook(write):
    rows = [
        ["Report"],
        [],
        ["ID", "Text", "Label"],
        [1, "a", 7],
        [2, datetime.date(2020, 1, 2)],
        [3, "c", "007"],
    ]
    content = workbook(
        lambda sheet: sheet.merge_cells("C4:C5"), Notes=[["About"], ["this"]], Data=rows
    )
    (batch,) = read(write("a.xlsx", content)).batches()
    assert [(d.id, d.text, *d.labels) for d in batch] == [
        ("1", "a", "7"),
        ("2", "2020-01-02", "7"),
        ("3", "c", "007"),
    ]
    assert batch.lines.tolist() == [4, 5, 6]


def test_two_likely_sheets(pairs):
    content = workbook(A=[["text", "label"], ["a", "x"]], B=[["text", "label"], ["b", "y"]])
    with pytest.raises(InputError, match="--sheet"):
        pairs("a.xlsx", content)
    assert pairs("a.xlsx", content, sheet="b") == [("b", ("y",))]


def test_a_far_cell_is_refused_before_it_fills_the_memory(pairs):
    content = workbook(lambda sheet: sheet.cell(1_000_000, 16_000, "x"), A=[["text"], ["a"]])
    with pytest.raises(InputError, match="past the limit"):
        pairs("a.xlsx", content)
