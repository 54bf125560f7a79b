import gzip

import pytest

from classmark.formats.queries import read_queries
from classmark.formats.vocabularies import read_vocabulary
from classmark.runtime.errors import InputError
from classmark.vocabulary.concept import Concept

SKOS = "http://www.w3.org/2004/02/skos/core#"
RDF = "http://www.w3.org/1999/02/22-rdf-syntax-ns#"
TURTLE = f"""@prefix s: <{SKOS}> .
<urn:a> a s:Concept; s:prefLabel "cat"@en, "kissa"@fi; s:altLabel "puss"@en; s:notation "1";
  s:broader <urn:b>, <urn:old> .
<urn:b> a s:Concept; s:prefLabel "animal"@en .
<urn:old> a s:Concept; s:prefLabel "old"@fi; <http://www.w3.org/2002/07/owl#deprecated> true .
"""
RDF_XML = f"""<rdf:RDF xmlns:rdf="{RDF}" xmlns:s="{SKOS}">
<s:Concept rdf:about="urn:a"><s:prefLabel xml:lang="en">cat</s:prefLabel></s:Concept></rdf:RDF>"""


def test_skos(write):
    assert read_vocabulary(write("v.gz", gzip.compress(TURTLE.encode())), "fi") == [
        Concept("urn:a", "kissa", ("cat", "puss"), ("urn:b",), "1"),
        Concept("urn:b", "animal"),
    ]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("v.rdf", RDF_XML),
        ("v.nt", f'<urn:a> <{RDF}type> <{SKOS}Concept> .\n<urn:a> <{SKOS}prefLabel> "cat" .\n'),
        ("v.tsv", "<urn:a>\tcat\r\n\r\n"),
        ("v.csv", "uri,label_en\nurn:a,cat\nurn:gone,\n"),
        ("v.csv", "ID;Label\nurn:a; cat\n"),
    ],
)
def test_one_concept_in_each_format(write, name, content):
    assert read_vocabulary(write(name, content), "en") == [Concept("urn:a", "cat")]


def test_annif_csv_languages(write):
    path = write("v.csv", "uri,notation,label_en,label_fi\nurn:a,1,cat,kissa\n")
    assert read_vocabulary(path, "fi") == [Concept("urn:a", "kissa", ("cat",), (), "1")]


def test_mesh_as_a_table_and_as_xml(write):
    rows = [("D1", "Eye", "Eye|Eyes", "A01"), ("D2", "Brow", "", "A01.5.3|B02")]
    table = "id\tlabel\tsynonyms\ttree_numbers\n" + "".join("\t".join(row) + "\n" for row in rows)
    records = "".join(
        f"<DescriptorRecord><DescriptorUI>{ui}</DescriptorUI><DescriptorName><String>{name}</String>"
        "</DescriptorName><TreeNumberList>"
        + "".join(f"<TreeNumber>{number}</TreeNumber>" for number in numbers.split("|"))
        + "</TreeNumberList><ConceptList><Concept><TermList>"
        + "".join(f"<Term><String>{term}</String></Term>" for term in terms.split("|"))
        + "</TermList></Concept></ConceptList></DescriptorRecord>"
        for ui, name, terms, numbers in rows
    )
    expected = [Concept("D1", "Eye", ("Eyes",)), Concept("D2", "Brow", (), ("D1",))]
    assert read_vocabulary(write("v.tsv", table)) == expected
    assert (
        read_vocabulary(write("v.xml", f"<DescriptorRecordSet>{records}</DescriptorRecordSet>"))
        == expected
    )


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("v.ttl", TURTLE + "<urn:c> oops", "line 6: this is not valid Turtle"),
        ("v.rdf", '<!DOCTYPE r [<!ENTITY x SYSTEM "x.txt">]>' + RDF_XML, "entities"),
        ("v.rdf", RDF_XML.removesuffix("</rdf:RDF>"), "cut short|not valid"),
        ("v.csv", "a,b\n1,2\n", "needs a 'label' column"),
        ("v.csv", "id,label\n1,a\n1,b\n", "is both 'a' and 'b'"),
        ("v.csv", "", "no concepts"),
    ],
    ids=lambda value: value[:12],
)
def test_bad_vocabularies(write, name, content, message):
    with pytest.raises(InputError, match=message):
        read_vocabulary(write(name, content))


@pytest.mark.parametrize(
    ("name", "count"),
    [("medline/mesh.tsv.gz", 30_764), ("formats/mesh/desc-samples.xml", 43)],
)
def test_real_vocabularies(data, name, count):
    assert len(read_vocabulary(data / name)) == count


@pytest.mark.parametrize(
    "content",
    [
        ".I  7\r\n.B\r\nold man\r\n.W\r\nwith\r\ngout\r\n",
        "<top>\n<num> Number: 7\n<title> old man\n<desc> Description:\nwith gout\n</top>\n",
        "id\ttext\n7\told man with gout\n",
        "7\told man with gout",
    ],
)
def test_queries(write, content):
    assert read_queries(write("q", content)) == [("7", "old man with gout")]
