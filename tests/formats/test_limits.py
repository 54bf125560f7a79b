"""Small files that stand for far more than they hold."""

import gzip
import io
import sys
import zipfile

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from classmark.formats import limits
from classmark.formats.corpus import read
from classmark.formats.tables.arrow import plain_size
from classmark.runtime.errors import InputError


def test_a_monotonous_file_is_refused_before_its_first_batch(write, monkeypatch):
    monkeypatch.setattr(limits, "UNPACKED_BYTES", 30 * limits.MIB)
    path = write("a.csv.gz", gzip.compress(b"text\n" + b"x\n" * 20 * limits.MIB))
    with pytest.raises(InputError, match="unpacks to more than"):
        next(read(path).batches())


def test_a_monotonous_file_within_the_limit_is_read_once(write):
    path = write("a.csv.gz", gzip.compress(b"text\n" + b"x\n" * limits.MIB))
    assert sum(map(len, read(path).batches())) == limits.MIB


@pytest.mark.parametrize("start", ["TY  - JOUR\nAB  - ", ".I 1\n.W\n"])
def test_a_record_of_too_many_lines(documents, monkeypatch, start):
    monkeypatch.setattr(limits, "RECORD_LINES", 100)
    with pytest.raises(InputError, match=r"line 1: .* limit of 100 lines"):
        documents("a.txt", start + "x\n" * 200)


def test_too_many_columns(documents):
    with pytest.raises(InputError, match="line 1: 20,001 columns"):
        documents("a.csv", "text" + ",x" * limits.COLUMNS + "\na\n")


@pytest.mark.parametrize("shape", ["text", "dictionary", "list"])
def test_parquet_whose_later_rows_repeat_a_long_text(write, monkeypatch, shape):
    monkeypatch.setattr(limits, "RECORD_BYTES", 100_000)
    monkeypatch.setattr(limits, "UNPACKED_BYTES", 1)
    texts = pa.DictionaryArray.from_arrays(np.repeat([0, 1], [300, 5000]), ["a", "b" * 10_000])
    if shape == "list":
        texts = pa.ListArray.from_arrays(np.arange(len(texts) + 1), texts)
    file = io.BytesIO()
    pq.write_table(pa.table({"text": texts}), file, store_schema=shape == "dictionary")
    before, held = pa.total_allocated_bytes(), []
    check = limits.check_unpacked

    def watching(*sizes):
        held.append(pa.total_allocated_bytes() - before)
        check(*sizes)

    monkeypatch.setattr(limits, "check_unpacked", watching)
    with pytest.raises(InputError, match="unpacks to more than"):
        list(read(write("a.parquet", file.getvalue())))
    assert max(held) < 5_000_000


def parquet(columns, **options):
    file = io.BytesIO()
    pq.write_table(pa.table(columns), file, compression="zstd", **options)
    return file.getvalue()


def repeated(text, count):
    return pa.DictionaryArray.from_arrays(np.zeros(count, np.int32), [text])


def in_first_row(values, rows):
    return pa.ListArray.from_arrays([0] + [len(values)] * rows, values)


DELTA = {"use_dictionary": False, "column_encoding": "DELTA_BYTE_ARRAY"}
SWOLLEN = {
    "shared prefixes": lambda: parquet({"text": ["x" * 10_000] * 1000}, **DELTA),
    "fixed width": lambda: parquet({"text": pa.array([b"x" * 10_000] * 1000, pa.binary(10_000))}),
    "missing rows": lambda: parquet({"text": pa.nulls(3_000_000)}),
    "a run in a list": lambda: parquet({"text": in_first_row(pa.nulls(3_000_000), 1)}),
    "a run of numbers": lambda: parquet({"text": np.zeros(500_000)}),
    "a dictionary in one row": lambda: parquet(
        {"text": in_first_row(repeated("x" * 10_000, 1000), 2000)}
    ),
}


@pytest.mark.parametrize("shape", SWOLLEN)
def test_swollen_parquet_is_refused_before_it_is_unpacked(documents, monkeypatch, shape):
    monkeypatch.setattr(limits, "UNPACKED_BYTES", limits.MIB)
    monkeypatch.delattr(pq.ParquetFile, "iter_batches")
    with pytest.raises(InputError, match="unpacks to more than"):
        documents("a.parquet", SWOLLEN[shape]())


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux caps memory")
def test_a_parquet_row_too_large_to_try(documents):
    content = parquet(
        {"text": in_first_row(repeated("x" * 100_000, 15_000), 20_000)}, store_schema=False
    )
    with pytest.raises(InputError, match="limit of memory"):
        documents("a.parquet", content)


def test_parquet_with_shared_prefixes_within_the_limit(documents, monkeypatch):
    monkeypatch.setattr(limits, "UNPACKED_BYTES", limits.MIB)
    texts = [f"record {number}" for number in range(3000)]
    assert [d.text for d in documents("a.parquet", parquet({"text": texts}, **DELTA))] == texts


def test_parquet_whose_schema_disagrees_with_its_columns(documents):
    optional, required = b"\x25\x02\x18\x04text", b"\x25\x00\x18\x04text"
    content = parquet({"text": ["a", None]}, store_schema=False)
    assert optional in content
    with pytest.raises(InputError, match="cannot be read"):
        documents("a.parquet", content.replace(optional, required))


def test_one_long_parquet_row_among_short_ones(documents, monkeypatch):
    monkeypatch.setattr(limits, "RECORD_BYTES", 10_000)
    content = parquet({"text": ["a"] * 70 + ["b" * 20_000] + ["c"] * 99}, use_dictionary=False)
    with pytest.raises(InputError, match="line 71: this record is longer"):
        documents("a.parquet", content)


@pytest.mark.parametrize(
    "wrap",
    [
        lambda texts: texts,
        lambda texts: texts.cast(pa.string()).cast(pa.string_view()),
        lambda texts: pa.StructArray.from_arrays([texts], ["a"]),
        lambda texts: pa.ListArray.from_arrays(range(101), texts),
        lambda texts: pa.MapArray.from_arrays(range(101), ["key"] * 100, texts),
    ],
)
def test_shared_text_counts_each_time(wrap):
    assert 10_000 <= plain_size(wrap(repeated("x" * 1000, 100)).slice(5, 10)) < 10_500


def ods(last_row):
    def row(*cells):
        filled = (
            '<table:table-cell office:value-type="string"><text:p>{}</text:p></table:table-cell>'
        )
        return "".join(map(filled.format, cells))

    gap = '<table:table-cell table:number-columns-repeated="1000"/>'
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest/>")
        archive.writestr(
            "content.xml",
            '<office:document-content><table:table table:name="A">'
            f"<table:table-row>{row('text', 'label')}{gap}</table:table-row>"
            f"<table:table-row>{row('a', 'b')}{gap}</table:table-row>"
            f'<table:table-row table:number-rows-repeated="40000">{gap}</table:table-row>'
            f"<table:table-row>{gap}{row(*last_row)}</table:table-row>"
            "</table:table></office:document-content>",
        )
    return file.getvalue()


def test_a_far_cell_in_ods_but_not_its_empty_margins(pairs):
    assert pairs("a.ods", ods([])) == [("a", ("b",))]
    with pytest.raises(InputError, match="stray far cell"):
        pairs("a.ods", ods(["stray"]))
