"""Small files that stand for far more than they hold."""

import gzip
import io
import zipfile

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from classmark.base.errors import InputError
from classmark.formats import limits
from classmark.formats.corpus import read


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


def test_a_far_cell_in_ods_but_not_its_empty_margins(pairs, any_block_size):
    assert pairs("a.ods", ods([])) == [("a", ("b",))]
    with pytest.raises(InputError, match="40,003 rows and 1,001 columns"):
        pairs("a.ods", ods(["stray"]))
