"""Any corpus reads back the same, and any bytes give records or a clear error."""

import csv
import io
import json
from contextlib import suppress
from unittest.mock import patch
from xml.sax.saxutils import escape

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st

from classmark.formats import limits
from classmark.formats.corpus import read
from classmark.formats.queries import read_queries
from classmark.formats.vocabularies import read_vocabulary
from classmark.runtime.errors import InputError

word = st.text("abé語\"',<&\\=1", min_size=1, max_size=5)
prose = st.lists(word, min_size=1, max_size=5).map(" ".join)
awkward = st.text("aé語😀\"',;|\n \\{[", max_size=12)
sizes = st.sampled_from([7, 64, limits.BLOCK_BYTES])


def corpora(text):
    return st.lists(
        st.tuples(text, st.lists(word, max_size=3, unique=True)), min_size=1, max_size=6
    )


def records(corpus):
    return [
        {"id": str(n), "text": text, "labels": labels} for n, (text, labels) in enumerate(corpus, 1)
    ]


def cells(corpus):
    return [
        ["id", "text", "labels"],
        *([r["id"], r["text"], json.dumps(r["labels"])] for r in records(corpus)),
    ]


def delimited(delimiter, **dialect):
    def save(corpus):
        stream = io.StringIO()
        csv.writer(stream, delimiter=delimiter, **dialect).writerows(cells(corpus))
        return stream.getvalue()

    return save


def parquet(corpus):
    stream = io.BytesIO()
    pq.write_table(pa.Table.from_pylist(records(corpus)), stream)
    return stream.getvalue()


def xlsx(corpus):
    book, stream = openpyxl.Workbook(), io.BytesIO()
    for row in cells(corpus):
        book.active.append(row)
        book.active.cell(book.active.max_row, 2).data_type = "s"
    book.save(stream)
    return stream.getvalue()


def lines(record, label, start="", end="", quote=str):
    def save(corpus):
        filled = (
            record.format(
                n=n, text=quote(text), labels="".join(map(label.format, map(quote, labels)))
            )
            for n, (text, labels) in enumerate(corpus, 1)
        )
        return start + "".join(filled) + end

    return save


TABLES = {
    "comma.csv": delimited(","),
    "semicolon.csv": delimited(";", quoting=csv.QUOTE_ALL),
    "tab.tsv": delimited("\t"),
    "lines.jsonl": lambda corpus: "\n".join(map(json.dumps, records(corpus))),
    "array.json": lambda corpus: json.dumps(records(corpus), indent=1, ensure_ascii=False),
    "table.parquet": parquet,
}
OTHERS = {
    "book.xlsx": xlsx,
    "a.annif": lines("{text}\t{labels}\n", "<{}> "),
    "a.fasttext": lines("{labels}{text}\n", "__label__{} "),
    "a.medline": lines("PMID- {n}\nAB  - {text}\n{labels}\n", "MH  - {}\n"),
    "a.smart": lines(".I {n}\n.M\n{labels}.\n.W\n{text}\n", "{}; "),
    "a.ris": lines("TY  - JOUR\nAB  - {text}\n{labels}ER  - \n", "KW  - {}\n"),
    "a.pubmed": lines(
        "<PubmedArticle><MedlineCitation><PMID>{n}</PMID><Article><Abstract><AbstractText>{text}"
        "</AbstractText></Abstract></Article><MeshHeadingList>{labels}</MeshHeadingList>"
        "</MedlineCitation></PubmedArticle>",
        "<MeshHeading><DescriptorName>{}</DescriptorName></MeshHeading>",
        "<PubmedArticleSet>",
        "</PubmedArticleSet>",
        escape,
    ),
}
WRITERS = TABLES | OTHERS


def forced(name):
    return {"input_format": name.partition(".")[2]}


@pytest.mark.parametrize("name", WRITERS)
@given(data=st.data(), size=sizes)
def test_round_trip(pairs, name, data, size):
    corpus = data.draw(corpora(awkward if name in TABLES else prose))
    if name == "a.annif":
        corpus = [
            (text, [label for label in labels if "<" not in label]) for text, labels in corpus
        ]
    if name == "a.fasttext":
        corpus = [(text, [n for n in labels if n[-1] != ","]) for text, labels in corpus]
        corpus = [(f"a {text}", labels) for text, labels in corpus]
    with patch.multiple(limits, BLOCK_BYTES=size if name != "book.xlsx" else 4096, XML_BYTES=size):
        found = pairs(name, WRITERS[name](corpus), **forced(name))
    assert found == [(text, tuple(labels)) for text, labels in corpus]


@pytest.mark.parametrize("name", WRITERS)
@given(data=st.data())
def test_damage_gives_records_or_a_clear_error(write, name, data):
    content = WRITERS[name]([("one, two", ["a", "b"]), ("é", [])])
    content = content.encode() if isinstance(content, str) else content
    junk = st.binary(max_size=4) | st.text('"\n\t,<>{}[]\\', max_size=3).map(str.encode)
    for _ in range(data.draw(st.integers(1, 3))):
        at, insert = data.draw(st.integers(0, 9999)) % (len(content) + 1), data.draw(junk)
        content = (
            content[:at]
            + insert
            + content[at + data.draw(st.sampled_from([0, len(insert), 9, 999])) :]
        )
    path = write(name, content)
    with suppress(InputError):
        read_vocabulary(path)
    for reader in (read, lambda path: read(path, **forced(name)), read_queries):
        with suppress(InputError):
            list(reader(path))
