import csv
import io

import pytest

from classmark.formats.corpus import read
from classmark.formats.output import safe_cell, write_csv, write_medline


def written(*paths, scored=(("a", 0.5), ("=b", 0.25))):
    stream = io.StringIO(newline="")
    write_csv(read(paths), lambda batch: [scored] * len(batch), stream)
    return list(csv.reader(io.StringIO(stream.getvalue(), newline="")))


def test_a_table_keeps_its_own_columns(write, any_block_size):
    path = write("a.csv", 'Nr;text;x;x;labels\n007;"=1+1\nb";-1,5;2;old\n')
    assert written(path) == [
        ["Nr", "text", "x", "x", "labels", "predicted_labels", "predicted_scores"],
        ["007", "'=1+1\nb", "-1,5", "2", "old", "a; =b", "0.5000; 0.2500"],
    ]


def test_sources_with_different_columns(write, any_block_size):
    lines = '{"text": "one\\rtwo"}\n{"text": "three", "n": [1]}\n'
    assert written(write("a.jsonl", lines), write("b.nbib", "PMID- 5\nTI  - t\n"), scored=()) == [
        ["text", "n", "id", "labels", "scores"],
        ["one\rtwo", "", "", "", ""],
        ["three", "[1]", "", "", ""],
        ["", "", "5", "", ""],
    ]


def test_a_record_with_no_id_and_no_cells_is_known_by_its_position(write, any_block_size):
    path = write("a.txt", "__label__a one\n__label__a two\n__label__b three\n")
    assert [row[::3] for row in written(path)] == [["id", "position"], *(["", n] for n in "123")]


def test_labels_that_hold_the_separator(write):
    rows = written(write("a.nbib", "PMID- 5\nTI  - t\n"), scored=[("a;b", 1.0)])
    assert rows == [["id", "labels", "scores"], ["5", '["a;b"]', "1.0000"]]


@pytest.mark.parametrize("text", ["=A1", "+a", "-1+2", "@a", "\tx", " =A1"])
def test_formulas_are_escaped(text):
    assert safe_cell(text) == "'" + text


@pytest.mark.parametrize("text", ["-1.5", "+3", "-1e-5", "a=b", ""])
def test_numbers_and_plain_text_are_not(text):
    assert safe_cell(text) == text


@pytest.mark.parametrize(
    ("name", "content", "opening"),
    [
        ("a.nbib", "PMID- 5\nTI  - t\n", "PMID- 5"),
        ("a.nbib", "PMC - PMC5\nTI  - t\n", "PMC - PMC5"),
        ("a.csv", "id,PubMed ID,title\n1,5,t\n", "PMID- 5"),
        ("a.csv", "id,PMID,title\n1,n/a,t\n", "OID - 1\nTI  - t"),
        ("a.csv", 'id,title\n1,"t\nPMID- 9"\n', "OID - 1\nTI  - t PMID- 9"),
        ("a.ris", "TY  - JOUR\nID  - 1\nTI  - t\nER  - \n", "GN  - Input record 1\nTI  - t"),
        ("a.ris", "TY  - JOUR\nID  - 1\nAN  - 77\nER  - \n", "OID - 77"),
        ("ohsumed", ".I 1\n.U\n87049087\n.W\nw\n", "OID - 87049087"),
    ],
)
def test_medline_calls_only_a_pmid_a_pmid(write, name, content, opening):
    stream = io.StringIO()
    write_medline(read(write(name, content)), lambda batch: [[("a", 1.0)]], stream)
    assert stream.getvalue() == f"{opening}\nMH  - a\n\n"


def test_a_row_number_in_ris_is_an_id_only_on_request(documents):
    content = "TY  - JOUR\nID  - 12\nER  - \nTY  - JOUR\nID  - doe2020\nER  - \n"
    assert [d.id for d in documents("a.ris", content)] == [None, "doe2020"]
    assert [d.id for d in documents("a.ris", content, id_column="id")] == ["12", "doe2020"]
