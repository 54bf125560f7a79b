import bz2
import codecs
import gzip
import lzma

import pytest

from classmark.formats.corpus import read
from classmark.runtime.errors import InputError

CLEAN = 'text,label\n"Café, ""au"" lait\nplease",a\nsecond,b\n'
EXPECTED = [('Café, "au" lait\nplease', ("a",)), ("second", ("b",))]
SAVED = {
    "clean": CLEAN,
    "bom": codecs.BOM_UTF8 + CLEAN.encode(),
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "no final newline": CLEAN.rstrip(),
    "blank rows": "\n" + CLEAN.replace("a\nsecond", "a\n\n,\n  \nsecond") + ",\n\n",
    "semicolons": 'text;label\n"Café, ""au"" lait\nplease";a\nsecond;b\n',
    "tabs": 'text\tlabel\n"Café, ""au"" lait\nplease"\ta\nsecond\tb\n',
    "sep line": 'sep=;\ntext;label\n"Café, ""au"" lait\nplease";a\nsecond;b\n',
    "header case": CLEAN.replace("text,label", " TEXT ,Label "),
    "title rows": "Tickets\nExported today,\n\n" + CLEAN,
    "wide title row": "Exported,today,by me\n" + CLEAN,
    "joined files": CLEAN.replace("second", "\ufefftext,label\nsecond"),
    "padded": 'label, text\na, "Café, ""au"" lait\nplease"\nb, second\n',
    "extra columns": ',text,x,label,\n0,"Café, ""au"" lait\nplease",1,a,\n1,second,2,b\n',
    "trailing separators": CLEAN.replace(",b\n", ",b,,\n"),
    "markdown": f"```csv\n{CLEAN}```\n",
    "gzip": gzip.compress(CLEAN.encode()),
    "bzip2": bz2.compress(CLEAN.encode()),
    "xz": lzma.compress(CLEAN.encode()),
}


@pytest.mark.parametrize("name", ["a.csv", "A.CSV.GZ", "export"])
@pytest.mark.parametrize("form", SAVED)
def test_files_as_people_save_them(pairs, any_block_size, form, name):
    assert pairs(name, SAVED[form]) == EXPECTED


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_other_encodings_must_be_named(pairs, any_block_size, encoding):
    with pytest.raises(InputError, match=r"a\.csv, line [12]: .*--encoding"):
        pairs("a.csv", CLEAN.encode(encoding))
    assert pairs("a.csv", CLEAN.encode(encoding), encoding=encoding) == EXPECTED


def test_lines_count_quoted_breaks_and_blank_rows(write, any_block_size):
    corpus = read(write("a.csv", 'Title\ntext,label\n"a\nb",x\n\nc,y\n'))
    assert [line for batch in corpus.batches() for line in batch.lines] == [3, 6]
    assert corpus.summary()[0].skipped == 1


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("a,x\nb, c,y\n", "line 3: this row has 3 cells"),
        ('a,x\n"b,y\nc,z\n', "line 3: a quote opens"),
        ('"a,x\nb,y\n"c",z\n', "line 2: a quote opens"),
    ],
)
def test_broken_rows_are_never_merged_or_dropped(pairs, any_block_size, rows, message):
    with pytest.raises(InputError, match=message):
        pairs("a.csv", "text,label\n" + rows)


def test_quotes_in_unquoted_files_are_text(pairs):
    texts = ['"Open only', 'a 5" disk"', '"Hi" she said']
    expected = [(text, ("x",)) for text in texts]
    assert pairs("a.tsv", "text\tlabel\n" + "".join(f"{t}\tx\n" for t in texts)) == expected
    assert pairs("a.tsv", 'text\tlabel\n"one\tx\ntwo"\ty\n') == [('"one', ("x",)), ('two"', ("y",))]
    assert pairs("a.csv", "text,label\n" + "".join(f"{t},x\n" for t in texts[1:])) == expected[1:]


def test_one_column_keeps_its_commas(pairs):
    assert pairs("a.csv", 'text\none, two\n"three, four"\n') == [
        ("one, two", ()),
        ("three, four", ()),
    ]


def test_annif_tsv(pairs, any_block_size):
    content = (
        '"Quoted ¤ x\t<http://a> http://b\n\nnone\t\nno tab\nin\tside\t<http://a>\t<http://c>\n'
    )
    assert pairs("a.tsv", content) == [
        ('"Quoted ¤ x', ("http://a", "http://b")),
        ("none", ()),
        ("no tab", ()),
        ("in\tside", ("http://a", "http://c")),
    ]


def test_annif_csv(documents):
    (document,) = documents("a.csv", "document_id,text,subject_uris\nd1,t,<http://a> http://b\n")
    assert (document.id, document.labels) == ("d1", ("http://a", "http://b"))


@pytest.mark.parametrize(
    "content", ["Complaint,Team\nlost card,a\nlate,b\n", "one text\ta\nanother\tb\n"]
)
def test_an_unnamed_table_is_not_one_text(documents, content):
    with pytest.raises(InputError, match="--text-column"):
        documents("export.txt", content)
