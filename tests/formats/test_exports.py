"""Records as other programs export them, in several shapes of each kind."""

import csv
import io
import json
import random
import re
import shlex
import subprocess
import sys

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from command_line import runner

import classmark
from classmark.analysis.document import Document
from classmark.formats.corpus import as_batches, read
from classmark.formats.markup import plain_text
from classmark.runtime.errors import InputError, SettingError

#: Stands for the labels of a record to which none applies.
NONE = "none applies"


def jsonl(*records):
    return "".join(json.dumps(record) + "\n" for record in records)


def labelled(*labels, key="label"):
    return jsonl(*({"text": "t", key: cell} for cell in labels))


def table(*rows, delimiter=","):
    stream = io.StringIO()
    csv.writer(stream, delimiter=delimiter).writerows(rows)
    return stream.getvalue()


def cells(*labels):
    return table(["text", "label"], *(["t", cell] for cell in labels))


def parquet(columns, **features):
    stream, about = io.BytesIO(), {"huggingface": json.dumps({"info": {"features": features}})}
    pq.write_table(pa.table(columns).replace_schema_metadata(about), stream)
    return stream.getvalue()


def ris(*records):
    return "".join("TY  - JOUR\n" + "".join(f"{f}\n" for f in r) + "ER  - \n" for r in records)


def tree(root, files):
    for name, content in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return root


def labels_of(documents):
    return [NONE if d.negative else " ".join(d.labels) for d in documents]


def annotation(*choices, **more):
    return {"id": 9, "result": [{"value": {"choices": choices}}, {"value": {"rating": 3}}], **more}


AB = {"label_columns": ["a", "b"]}
CLASSES = {"names": ["a", "b"], "_type": "ClassLabel"}
LABELS = {
    "vectors": (labelled([1, 0, 0], [0, 1, 1], [0, 0, 0], None), {}, ["0", "1 2", NONE, ""]),
    "two-place vectors": (labelled([0, 1], [1, 0]), {}, ["1", "0"]),
    "vectors of floats": (labelled([1.0, 0.0, 1.0]), {}, ["0 2"]),
    "vectors of booleans": (labelled([True, False, False]), {}, ["0"]),
    "vectors as text": (cells("[1, 0, 0]", "[0 1 1]", "[0. 0. 1.]"), {}, ["0", "1 2", "2"]),
    "vectors as tuples": (cells("(1, 0, 0)", "(0, 1, 1)"), {}, ["0", "1 2"]),
    "named flags": (labelled([{"name": n, "value": n == "b"} for n in "ab"]), {}, ["b"]),
    "vectors with a separator": (cells("1;0;0", "0;1;1"), {"label_separator": ";"}, ["0", "1 2"]),
    "vectors in Parquet": (parquet({"text": ["t"], "labels": [[0, 0, 1]]}), {}, ["2"]),
    "a marked negative": (
        jsonl(*({"text": "t", "labels": [], "negative": n} for n in (True, None))),
        {},
        [NONE, ""],
    ),
    "class numbers, not vectors": (labelled([0], [0, 1], [1]), {}, ["0", "0 1", "1"]),
    "indicators": ("text,a,b\nt,1.0,0\nt,1,1e0\nt,0,0\nt,,\n", AB, ["a", "a b", NONE, ""]),
    "indicators in words": ("text,a,b\nt,TRUE,no\nt,False,No\nt,-1,-1\n", AB, ["a", NONE, ""]),
    "indicators as ticks": ("text,a,b\nt,x,\nt,,X\nt,,\n", AB, ["a", "b", NONE]),
    "an object of flags": (labelled({"a": 1, "b": 0}, {"a": 0, "b": 0}), {}, ["a", NONE]),
    "spaCy's cats": (labelled({"a": 0.0, "b": 1.0}, key="cats"), {}, ["b"]),
    "flags as text": (cells('{"a": true, "b": false}'), {}, ["a"]),
    "repeated columns": ("text,Labels,Labels\nt,a,b\nt,,c\nt,,\n", {}, ["a b", "c", ""]),
    "repeats through pandas": ("text,Labels,Labels.1\nt,a,b\nt,c,\n", {}, ["a b", "c"]),
    "numbered columns": ("text,Tag 1,Tag 2\nt,a,b\nt,c,\n", {}, ["a b", "c"]),
    "named columns": (
        "text,a,b\nt,x,no\nt,red,big\nt,blue,old\n",
        AB,
        ["x no", "red big", "blue old"],
    ),
    "named columns of codes": ("text,a,b\nt,1,7\nt,4,0\n", AB, ["1 7", "4 0"]),
    "code book": (
        parquet({"text": ["t"] * 3, "label": [1, 0, -1]}, label=CLASSES),
        {},
        ["b", "a", ""],
    ),
    "code book of lists": (
        parquet({"text": ["t", "t"], "labels": [[0, 1], [1]]}, labels={"feature": CLASSES}),
        {},
        ["a b", "b"],
    ),
    "names beside numbers": ("text,label,label_text\nt,0,a\nt,1,b\n", {}, ["a", "b"]),
    "rejected": (
        jsonl(*({"text": "t", "label": a, "answer": a} for a in ("reject", "accept", "ignore"))),
        {},
        ["accept"],
    ),
    "rejected, in a table": ("text,label,answer\nt,a,accept\nt,b,reject\n", {}, ["a"]),
    "accepted options": (
        jsonl(*({"text": "t", "accept": c, "answer": "accept"} for c in (["a", "b"], []))),
        {},
        ["a b", NONE],
    ),
    "an answer that is no verdict": ("text,label,answer\nt,a,reject\nt,b,maybe\n", {}, ["a", "b"]),
    "choices in a cell": (cells("a", '{"choices": ["a", "b"]}'), {}, ["a", "a b"]),
    "choices in an object": (labelled("a", {"choices": ["a", "b"]}, key="topic"), {}, ["a", "a b"]),
    "annotations": (
        json.dumps(
            [
                {"data": {"text": "t"}, "annotations": annotations}
                for annotations in (
                    [annotation("a", "b")],
                    [annotation("c", was_cancelled=True)],
                    [],
                )
            ]
        ),
        {},
        ["a b", "", ""],
    ),
    "an object with a name": (labelled({"id": 4, "name": "a"}, key="category"), {}, ["a"]),
    "brackets": (cells("[a, b]", "[a]", "[]"), {}, ["a b", "a", ""]),
    "brackets and semicolons": (cells("[a; b]"), {}, ["a b"]),
    "braces": (cells("{a,b}"), {}, ["a b"]),
    "fastText": ("__label__a, __label__b t\n__label__a,__label__c t\n", {}, ["a b", "a c"]),
    "fastText, comma apart": ("__label__1 , t\n__label__a,b t\n", {}, ["1", "a,b"]),
    "names with marks": (
        cells("C#", "C++", "a/b", "http://x#y"),
        {},
        ["C#", "C++", "a/b", "http://x#y"],
    ),
    "quoted Annif": (
        '"a ""t"""\t"<http://a> <http://b>"\n"t"\t""\n',
        {},
        ["http://a http://b", ""],
    ),
    "Annif, text quoted": ('"a\nt"\t<http://a>\nt\t<http://b>\n', {}, ["http://a", "http://b"]),
}


@pytest.mark.parametrize("shape", LABELS)
def test_labels(documents, shape):
    content, options, expected = LABELS[shape]
    assert labels_of(documents("export", content, **options)) == expected


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        (labelled([1, 0, 0], [0, 1]), {}, "line 2: .*vectors of 3"),
        (labelled([0.9, 0.1], [0.2, 0.8]), {}, "line 1: .*Round"),
        ("text,a,b\nt,0.9,0.1\nt,0.2,0.8\n", AB, "line 2: '0.9' in column 'a'"),
        ("text,a,b\n" + "t,1,0\n" * 9 + "t,maybe,0\n", AB, "line 11: 'maybe' in column 'a'"),
        (parquet({"text": ["t"], "label": [2]}, label=CLASSES), {}, "names 2 classes"),
    ],
    ids=range(5),
)
def test_labels_that_cannot_be_read(documents, content, options, message):
    with pytest.raises(InputError, match=message):
        documents("export", content, **options)


def test_every_layout_of_labels_gives_the_same_labels(documents):
    flags = np.random.default_rng(0).random((60, 4)) < 0.3
    expected = [" ".join(map(str, np.flatnonzero(row))) or NONE for row in flags]
    vectors = flags.astype(int).tolist()
    columns = table(["text", *range(4)], *(["t", *row] for row in vectors))
    assert labels_of(documents("a.csv", columns, label_columns=range(4))) == expected
    assert labels_of(documents("a.jsonl", labelled(*vectors))) == expected
    assert labels_of(read(pd.DataFrame({"text": "t", "labels": list(flags)}))) == expected
    assert labels_of(next(as_batches([("t", row) for row in flags]))) == expected


OAI = """<?xml version="1.0"?><OAI-PMH xmlns="http://www.openarchives.org/OAI/2.0/"><ListRecords>
<record><header status="deleted"><identifier>gone</identifier></header></record>
<record><header><identifier>7</identifier></header><metadata>{}</metadata></record>
<resumptionToken>next</resumptionToken></ListRecords></OAI-PMH>""".format
DC = 'xmlns:dc="http://purl.org/dc/elements/1.1/" xmlns:t="http://purl.org/dc/terms/"'
DSPACE_FIELDS = [
    ("title", "none", "Peat"),
    ("description", "provenance", "Submitted by a user"),
    ("description", "abstract", "Bogs store water."),
    ("subject", "none", "a"),
    ("subject", "lcsh", "b"),
    ("subject", "ddc", "550"),
]
RECORD = {"id": "7", "title": "Peat", "text": "Bogs store water.", "tags": ["a", "b"]}
TEXT = RECORD["text"]
JIRA = {"id": 7, "fields": {"summary": "Peat", "description": TEXT, "labels": ["a", "b"]}}
EXPORTS = {
    "DSpace": "id,dc.contributor.author,dc.title[en],dc.title[fi],dc.description.abstract[],"
    "dc.subject[en],dc.subject.lcsh,dc.subject.ddc\n"
    f'7,"Doe, A.",,Peat,{TEXT},a||b::x1::600,b,550\n',
    "Dublin Core": f"dc:identifier,dc:title,dc:description,dc:subject\n7,Peat,{TEXT},a||b\n",
    "Jira": f"Summary,Issue key,Labels,Labels,Description\nPeat,7,a,b,{TEXT}\n",
    "Jira's API": json.dumps({"total": 1, "issues": [JIRA]}),
    "ServiceNow": f'number,short_description,description,category\n7,Peat,{TEXT},"[a, b]"\n',
    "RefWorks": f"Id\tTitle Primary\tKeywords\tAbstract\n7\tPeat\t[a,b]\t{TEXT}\n",
    "Scopus": f"Title,Abstract,Author Keywords,EID\nPeat,{TEXT},a; b,7\n",
    "Zotero": f"Key,Item Type,Title,Abstract Note,Manual Tags\n7,book,Peat,{TEXT},a; b\n",
    "Web of Science, tabs": f"\ufeffPT\tTI\tDE\tID\tAB\tUT\nJ\tPeat\ta; b\tX; Y\t{TEXT}\t7\t\n",
    "Web of Science, as CSV": f"TI,DE,ID,AB,UT\nPeat,a; b,X,{TEXT},7\n",
    "Web of Science, tags": "FN X\nVR 1.0\nPT J\nTI\xa0Peat\nDE a;\n   b\n"
    "AB Bogs store\n   water.\nUT 7\nER\n\nEF",
    "Web of Science, no header": f"PT J\nTI Peat\nDE a; b\nID X\nAB {TEXT}\nUT 7\nER\n",
    "Cochrane": "Record #1 of 1\nProvider: X\n\nTY  -  JOUR\nAN  -  7\nTI  -  Peat\n"
    f"AB  -  {TEXT}\nKW  -  a\nKW  -  b\nER  -  \n",
    "RIS, TY not first": f"AN  - 7\nTY  - JOUR\nTI  - Peat\nAB  - {TEXT}\nKW  - a\nb\nER  -",
    "MEDLINE below a note": f"Search: bogs\n\nPMID- 7\nTI  - Peat\nAB  - {TEXT}\nMH  - a\nMH  - b",
    "under any key": json.dumps({"message": "ok", "result": [RECORD]}),
    "under two keys": json.dumps(
        {"links": [{"rel": "x"}], "hits": {"hits": [{"_source": RECORD}]}}
    ),
    "one record with a list": json.dumps({"replies": [{"text": "no"}], **RECORD}),
    "by column": pd.DataFrame([RECORD]).to_json(),
    "as rows": pd.DataFrame([RECORD]).to_json(orient="split"),
    "oai_dc": OAI(
        f"<dc {DC}><dc:title>Peat</dc:title><dc:description>Bogs store\n water.</dc:description>"
        "<dc:subject>a</dc:subject><dc:subject>b</dc:subject></dc>"
    ),
    "qdc": OAI(
        f"<qualifieddc {DC}><dc:title>Peat</dc:title><dc:description>Thesis</dc:description>"
        "<t:abstract>Bogs store water.</t:abstract><dc:subject>a</dc:subject>"
        "<t:subject>b</t:subject></qualifieddc>"
    ),
    "dim": OAI(
        "<dim>"
        + "".join(
            '<field mdschema="dc" element="{}" qualifier="{}">{}</field>'.format(*f)
            for f in DSPACE_FIELDS
        )
        + "</dim>"
    ),
    "xoai": OAI(
        '<metadata><element name="dc">'
        + "".join(
            '<element name="{}"><element name="{}"><element name="en">'
            '<field name="value">{}</field></element></element></element>'.format(*f)
            for f in DSPACE_FIELDS
        )
        + "</element></metadata>"
    ),
    "dublin_core": "<dublin_core>"
    + "".join(
        '<dcvalue element="{}" qualifier="{}">{}</dcvalue>'.format(*f)
        for f in [*DSPACE_FIELDS, ("identifier", "uri", "7")]
    )
    + "</dublin_core>",
}


@pytest.mark.parametrize("exporter", EXPORTS)
def test_exports(documents, exporter):
    expected = Document("Bogs store water.", ("a", "b"), "7", "Peat")
    assert documents("export.txt", EXPORTS[exporter]) == [expected]


@pytest.mark.parametrize(
    ("exporter", "options", "labels"),
    [
        ("dim", {"subject_source": "lcsh"}, "b"),
        ("dim", {"label_column": "dc.subject.ddc"}, "550"),
        ("DSpace", {"label_column": "dc.subject"}, "a b"),
        ("Web of Science, no header", {"label_column": "ID"}, "X"),
        ("Web of Science, tabs", {"label_column": "ID"}, "X Y"),
        ("Cochrane", {"label_column": "ty"}, "JOUR"),
    ],
)
def test_fields_can_be_named(documents, exporter, options, labels):
    assert labels_of(documents("export", EXPORTS[exporter], **options)) == [labels]
    with pytest.raises(InputError, match="'dc.nothing'"):  # noqa: RUF043
        documents("export", EXPORTS[exporter], label_column="dc.nothing")


@pytest.mark.parametrize(
    "spelling",
    [
        "*Asthma/dt [Drug Therapy]",
        "Asthma/*drug therapy",
        "Asthma / Drug Therapy*",
        "Asthma [*drug therapy]",
        "Asthma/*DT",
    ],
)
@pytest.mark.parametrize(
    ("target", "labels"),
    [
        ("descriptors", "Asthma Humans"),
        ("major", "Asthma"),
        ("pairs", "Asthma/drug therapy Humans"),
    ],
)
def test_mesh_in_every_format(documents, spelling, target, labels):
    keywords = [spelling, "Humans"]
    for content in ris([f"KW  - {k}" for k in keywords]), labelled(keywords), cells(str(keywords)):
        assert labels_of(documents("export", content, target=target)) == [labels]


def test_mesh_is_assumed_only_where_it_is_usual(documents):
    keywords = ["*Anxiety", "Asthma/di, th [Diagnosis, Therapy]", "HIV/AIDS", "PET/CT", "A*", "a/b"]
    descriptors = ["Anxiety Asthma HIV/AIDS PET/CT A* a/b"]
    assert labels_of(documents("a", ris([f"KW  - {k}" for k in keywords]))) == descriptors
    assert labels_of(documents("a", labelled(keywords, key="MeSH Terms"))) == descriptors
    assert labels_of(documents("a", labelled(keywords))) == [" ".join(keywords)]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ('<div style="font: Arial">Caf&eacute;&nbsp;bill</div><p>late</p>', "Café bill late"),
        ("<style>p {color: red}</style><!-- x -->one<br>t<b>w</b>o", "one two"),
        ("Tom &amp; Jo&#39;s 10<sup>3</sup>", "Tom & Jo's 10^3"),
        ("&lt;p&gt;R&amp;amp;D&lt;/p&gt;", "R&D"),
        ("Acme &lt;ACM> &amp; 1 &lt; 2", "Acme &lt;ACM> & 1 < 2"),
        ("<p>Mail <jo@example.org> if p<0.05", "Mail <jo@example.org> if p<0.05"),
        ("Use a <div> for R&D; a<b and c>d", "Use a <div> for R&D; a<b and c>d"),
    ],
)
def test_html_is_not_words(documents, text, words):
    for content in jsonl({"text": "a"}, {"text": text}), ris([f"AB  - {text}"]):
        assert documents("export", content)[-1].text.split() == words.split()


def test_only_texts_that_cannot_hold_markup_are_passed_over(documents):
    pieces, draw = ["<b>", "</b>", "&amp;", "&#65;", "<", "&", " ", "é"], random.Random(0)
    texts = ["".join(draw.choices(pieces, k=draw.randrange(4))) for _ in range(300)]
    read_back = documents("a.jsonl", jsonl(*({"text": text} for text in texts)))
    assert [d.text for d in read_back] == list(map(plain_text, texts))


NOISE = random.Random(0).randbytes(3000)


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        ("@article{a,\n title={A}\n}\n@book{b,\n title={B}\n}\n", {}, "tagged format"),
        ("%0 Book\n%T A\n\n%0 Book\n%T B\n", {}, "tagged format"),
        ("=LDR  00000nam\n=245  10$aA\n", {}, "tagged format"),
        ("TI: A\nAU: X\nAB: a\n\nTI: B\nAU: Y\nAB: b\n", {}, "tagged format"),
        ("<rows><row><a>A</a></row><row><a>B</a></row></rows>", {}, "root <rows>"),
        (OAI("<mods><title>A</title></mods>"), {}, "metadataPrefix=oai_dc"),
        (f'<?xml version="1.0"?><rss {DC}><item/></rss>', {}, "no Dublin Core records"),
        ('<OAI-PMH><error code="badVerb"/></OAI-PMH>', {}, "no Dublin Core records"),
        ("5.1,3.5,a\n4.9,3.0,b\n", {}, "no header"),
        ("PT J\nTI A\n", {}, "cut short"),
        ("some words", {"input_format": "ris"}, "not RIS"),
        (NOISE, {}, "not read"),
        (NOISE, {"encoding": "latin-1"}, "not read"),
        (NOISE, {"encoding": "latin-1", "input_format": "lines"}, "not read"),
        (parquet({"text": ["t"]}), {"input_format": "text"}, "this is parquet"),
        ("My card was lost today,cards\nThe parcel is late,post\n", {}, "no header"),
        ("owls;<http://a>\nsoup;<http://b>\n", {}, "no header"),
        ("Lost card,cards\nNew card,cards\n", {}, "no header"),
        ("Where is my new card,question\nWhy is it late,question\n", {}, "no header"),
    ],
    ids=range(19),
)
def test_what_is_never_taken_for_a_text(documents, content, options, message):
    with pytest.raises(InputError, match=message):
        documents("export.csv" if "header" in message else "export.txt", content, **options)


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        (
            {
                "label=a%2Fb/0.parquet": parquet({"text": ["one"]}),
                "label=__HIVE_DEFAULT_PARTITION__/0.parquet": parquet({"text": ["two"]}),
                "_SUCCESS": "",
            },
            [("two", ()), ("one", ("a/b",))],
        ),
        ({"year=1/label=a/0.csv": "text\none\n"}, [("one", ("a",))]),
        ({"a.txt": "one", "a.annif": "<http://a>\tA\t0.5\n"}, [("one", ())]),
        (
            {"a.txt": "one", "a.key": "x", "b.json": '{"text": "two", "subjects": [{"uri": "y"}]}'},
            [("one", ("x",)), ("two", ("y",))],
        ),
        (
            {"item_1/dublin_core.xml": EXPORTS["dublin_core"], "item_1/paper.pdf": "%PDF-"},
            [("Bogs store water.", ("a", "b"))],
        ),
    ],
)
def test_folders(tmp_path, files, expected):
    assert [(d.text, d.labels) for d in read(tree(tmp_path, files))] == expected


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("1.parquet", parquet({"text": ["t"]}), "holds records"),
        ("1.txt", ris(["TI  - A"]), "holds records"),
        ("1.dat", NOISE, "not read"),
    ],
    ids=range(3),
)
def test_a_class_folder_holds_only_texts(tmp_path, name, content, message):
    with pytest.raises(InputError, match=message):
        list(read(tree(tmp_path, {f"a/{name}": content, "b/1.txt": "t"}), encoding="latin-1"))


@pytest.mark.parametrize(
    ("content", "option"),
    [
        (cells("a"), {"sheet": "One"}),
        (cells("a"), {"decimal": ","}),
        (cells("a"), {"target": "pairs"}),
        (cells("a"), {"subject_source": "lcsh"}),
        ("PMID- 1\nTI  - A\n", {"label_column": "OT"}),
        ("__label__a t\n", {"label_separator": ";"}),
        (parquet({"text": ["t"]}), {"encoding": "cp1252"}),
    ],
    ids=range(7),
)
def test_an_option_with_no_effect_is_an_error(documents, content, option):
    flag = "--" + next(iter(option)).replace("_", "-")
    with pytest.raises(SettingError, match=f"{flag} has no effect"):
        documents("export", content, **option)


@pytest.fixture
def run(capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return runner(capsys)


LONG = "my card was charged twice this week"


@pytest.mark.parametrize(
    ("content", "text", "labels"),
    [
        *((cells("a", "b", f"a{m}b"), "t", ["a", "b"]) for m in ("#", "/", " ", "+", "\t", "||")),
        (cells("1 0 0", "0 1 1"), "t", ["1", "2"]),
        (ris(["AB  - t", "KW  - a; b"]), "t", ["a", "b"]),
        (f"Title,More details,label\nHelp,{LONG},a\n", LONG, ["a"]),
        (f"Gripe,label\n{LONG},a\n", LONG, ["a"]),
        ("text,label\nté,a\n".encode("utf-16"), "té", ["a"]),
    ],
    ids=range(11),
)
def test_following_a_remedy_gives_the_right_result(run, write, content, text, labels):
    words = ["train", write("a.csv", content), "-o", "m", "--method", "knn"]
    message = run(*words).error().replace("$'\\t'", "'\t'")
    offered = re.search(r"Pass (.*?) to |(--text-column), such as ('.*?')|utf-16", message)
    remedy = " ".join(filter(None, offered.groups())) or "--encoding utf-16"
    assert run(*words, *shlex.split(remedy)).code == 0
    last = run("documents", "m", "--format", "jsonl").records()[-1]
    assert (last["text"], sorted(last["labels"])) == (text, labels)


def test_predict_names_the_columns_that_it_reads(run, write):
    classmark.train([("card", "a"), ("parcel", "b")], "knn", output="m")
    unread = run("predict", "m", write("a.csv", f"Title,Body,Notes\nHelp,card,{LONG}\n"))
    assert "title from Title; text from Body; not read, though longer: Notes" in unread.err
    assert (
        "'Details' holds longer"
        in run("predict", "m", write("a.csv", f"Title,Details\nHelp,{LONG}\n")).error()
    )
    names = write("a.csv", 'Title,People\ncard,"Ann Doe, Bo Roe, Cy Poe, Di Moe"\n')
    assert run("predict", "m", names).code == 0
    assert "no effect" in run("predict", "m", "--text", "card", "--sheet", "One").error()


def test_two_reference_libraries_do_not_share_ids(write):
    first = write("a.ris", ris(["TI  - owls", "KW  - a", "ID  - 1"]))
    model = classmark.train(read(first), "knn")
    model.add(read(write("b.ris", ris(["TI  - roses", "KW  - b", "ID  - 1"]))))
    assert sorted(d.title for d in model.documents()) == ["owls", "roses"]


def test_times_in_nanoseconds_need_no_pandas(write):
    times = pa.array([1_500_000_000_123_456_789], pa.timestamp("ns"))
    columns = {"text": ["t"], "at": times, "all": pa.ListArray.from_arrays([0, 1], times)}
    script = (
        "import sys; sys.modules['pandas'] = None\n"
        "from classmark.formats import corpus, output\n"
        "output.write_csv(corpus.read(sys.argv[1]), lambda batch: [[]], sys.stdout)"
    )
    command = [sys.executable, "-c", script, write("a.parquet", parquet(columns))]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert done.stdout.count("2017-07-14 02:40:00.123456789") == 2
