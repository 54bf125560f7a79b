import gzip
import io
import itertools
import subprocess
import sys
from contextlib import nullcontext
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

from classmark.analysis.document import Batch, Document
from classmark.formats import limits
from classmark.formats.corpus import as_batches, read
from classmark.runtime import progress
from classmark.runtime.errors import InputError


def tree(root, files):
    for name, content in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(content)
    return root


def test_ris(documents):
    content = (
        "Provider: X\n\n1.\nTY  - JOUR\nT1  - A\nN2  - one\ntwo\nKW  - a, b\nc\nKW  - d\nID  - 4\n"
        "ER  -\nLink to the record\nTY  - BOOK\nTI  - B\nER  - \n"
    )
    assert documents("a.txt", content) == [
        Document("one two", ("a, b", "c", "d"), None, "A"),
        Document(title="B"),
    ]
    with pytest.raises(InputError, match=r"line 14: .*cut short"):
        documents("a.ris", content[:-7])


@pytest.mark.parametrize("mark", ["\u00a0\u00a0-\u00a0", "  – "])
def test_ris_that_passed_through_a_web_page_or_word_processor(pairs, mark):
    content = "TY  - JOUR\nAB  - text\nKW  - one\nER  - \n".replace("  - ", mark)
    assert pairs("a.txt", content) == [("text", ("one",))]


def test_fasttext_and_plain_text(pairs):
    content = "__label__a __label__b one\n\ntwo __label__c\n"
    assert pairs("a.txt", content) == [("one", ("a", "b")), ("two", ("c",))]
    prose = "Dear all, the text, as sent,\nwas late.\n"
    assert pairs("a.txt", prose) == [(prose.strip(), ())]
    assert len(pairs("a.txt", prose, input_format="lines")) == 2


def test_class_folders(tmp_path):
    files = {"a/1": "both", "b/1": "both", "a/2": "x", "b/2": "y", "a/.DS_Store": "", "README": ""}
    found = [(d.id, d.text, d.labels) for d in read(tree(tmp_path, files))]
    assert found == [("a/1", "both", ("a", "b")), ("a/2", "x", ("a",)), ("b/2", "y", ("b",))]


def test_annif_folder(tmp_path):
    files = {
        "x.txt": "one",
        "x.tsv": "<http://a>\tA\nB\n",
        "y.txt": "two",
        "y.key": "C",
        "z.txt": "3",
    }
    found = [(d.id, d.labels) for d in read(tree(tmp_path, files))]
    assert found == [("x", ("http://a", "B")), ("y", ("C",)), ("z", ())]


@pytest.mark.parametrize("second", [("b.json", '{"text": "two"}'), ("b.csv", "text\ntwo\n")])
def test_folder_of_corpus_files(tmp_path, second):
    root = tree(tmp_path, dict([("a.json", '{"text": "one"}'), second, ("a.json.md5", "x")]))
    assert [d.text for d in read(root)] == ["one", "two"]


def test_standard_input_and_several_formats_can_be_read_again(write, monkeypatch):
    monkeypatch.setattr(sys, "stdin", SimpleNamespace(buffer=io.BytesIO(b"text,label\none,a\n")))
    corpus = read(["-", write("a.jsonl", '{"text": "two"}')], pd.DataFrame({"text": ["three"]}))
    for again in (corpus, corpus, corpus.with_options(every_record=True)):
        assert [d.text for d in again] == ["one", "two", "three"]
    assert [s.format for s in corpus.summary()] == ["csv", "jsonl", "table"]


def test_a_missing_file_fails_at_once(write):
    with pytest.raises(InputError, match=r"no such file.*'train\.csv'"):
        read(write("train.csv", "").with_name("trian.csv"))


def test_progress_adds_up_to_the_file(write, any_block_size):
    path, steps, totals = write("a.csv.gz", gzip.compress(b"text\n" + b"words\n" * 50)), [], []
    listener = SimpleNamespace(
        task=lambda _, total: totals.append(total) or nullcontext(steps.append)
    )
    with progress.listening(listener):
        list(read(path))
    assert [sum(steps)] == totals == [path.stat().st_size]


def test_reading_loads_only_what_it_needs(write):
    path = (
        write("a.csv", "id,age,class\n1,2.5,a\n"),
        write("a.jsonl", '{"text": "a", "labels": ["b"]}'),
    )
    script = (
        "import sys; from classmark.formats.corpus import read\n"
        "assert not {'pyarrow', 'lxml', 'numba'} & set(sys.modules)\n"
        "assert len(list(read(sys.argv[1:]))) == 2\n"
        "assert not {'pandas', 'lxml', 'numba'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script, *path], check=True)


@pytest.mark.parametrize(
    ("name", "start", "filler"),
    [
        ("a.jsonl", '{"text": "', "x"),
        ("a.json", '[{"text": "', "x"),
        ("a.csv", 'text,label\n"', "x\n"),
        ("a.xml", "<PubmedArticleSet><PubmedArticle>", "x\n"),
        ("a.nbib", "PMID- 1\nAB  - ", "      x\n"),
        ("a.ris", "TY  - JOUR\nAB  - ", "xx\n"),
        ("a.all", ".I 1\n.W\n", "x\n"),
        ("a.txt", "", "x\n"),
    ],
)
def test_record_limit(documents, monkeypatch, name, start, filler):
    for limit, size in {"RECORD_BYTES": 1000, "BLOCK_BYTES": 300, "XML_BYTES": 300}.items():
        monkeypatch.setattr(limits, limit, size)
    with pytest.raises(InputError, match="longer than the limit"):
        documents(name, start + filler * 5000)


def test_unpacking_limit(documents, monkeypatch):
    monkeypatch.setattr(limits, "UNPACKED_BYTES", 100_000)
    with pytest.raises(InputError, match="unpacks to more than"):
        documents("a.csv.gz", gzip.compress(b"text\n" + b"x\n" * 500_000))


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        ("one text", [Document("one text")]),
        (np.array(["a", "b"]), [Document("a"), Document("b")]),
        (pd.Series(["a", None]), [Document("a"), Document("")]),
        ([("a", "x;y"), ("b", " z")], [Document("a", ("x;y",)), Document("b", ("z",))]),
        ([("a", 1), ("b", np.int64(2))], [Document("a", ("1",)), Document("b", ("2",))]),
        (
            [("a", ["x", "x", ""]), ["b", {"z", "y"}]],
            [Document("a", ("x",)), Document("b", ("y", "z"))],
        ),
        ([{"id": 1, "text": "a", "label": "x;y"}], [Document("a", ("x;y",), "1")]),
        (
            [Document("a", "xy"), "b", {"text": "c"}],
            [Document("a", ("xy",)), Document("b"), Document("c")],
        ),
        (
            [({"age": 3, "sex": "f"}, "x")],
            [Document("", ("x",), attributes={"age": 3, "sex": "f"})],
        ),
        ([{"age": 3, "sex": "f"}], [Document(attributes={"age": 3, "sex": "f"})]),
        ([((3, "f"), "x")], [Document("", ("x",), attributes={"0": 3, "1": "f"})]),
        (np.array([[3, 4]]), [Document(attributes={"0": 3, "1": 4})]),
        (Batch.of([Document("a")]), [Document("a")]),
        ([], []),
    ],
)
def test_python_objects(given, expected):
    assert [document for batch in as_batches(given) for document in batch] == expected


@pytest.mark.parametrize(
    "given", [5, None, b"x", [b"x"], [5], [("a", [["x"]])], [{"gripe": "a b c d e"}]]
)
def test_other_objects_are_refused(given):
    with pytest.raises(InputError):
        list(as_batches(given))


def test_iterables_are_read_lazily():
    assert 0 < len(next(as_batches(itertools.repeat("x" * 100_000)))) < 200
