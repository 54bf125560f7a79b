import gzip
import json
import random

import pytest

from classmark.formats.queries import read_queries
from classmark.formats.vocabularies import read_vocabulary
from classmark.runtime.errors import InputError

SKOS = "http://www.w3.org/2004/02/skos/core#"
RDF = "http://www.w3.org/1999/02/22-rdf-syntax-ns#"
PREFIXES = f"""@prefix s: <{SKOS}> . @prefix rdfs: <http://www.w3.org/2000/01/rdf-schema#> .
@prefix owl: <http://www.w3.org/2002/07/owl#> . @prefix dct: <http://purl.org/dc/terms/> .
@prefix xl: <http://www.w3.org/2008/05/skos-xl#> . @prefix rdf: <{RDF}> . @prefix : <urn:> .
"""
TURTLE = f"""{PREFIXES}
:a a s:Concept; s:prefLabel "cat"@en, "kissa"@fi; s:altLabel "puss"@en; s:notation "1";
  s:broader :b, :old; s:scopeNote "Not lions."@en; s:definition "A small feline."@en, "Eläin."@fi .
:b a s:Concept; s:prefLabel "animal"@en .
:old a s:Concept; s:prefLabel "old"@fi; owl:deprecated true .
"""
RDF_XML = f"""<rdf:RDF xmlns:rdf="{RDF}" xmlns:s="{SKOS}">
<s:Concept rdf:about="urn:a"><s:prefLabel xml:lang="en">cät</s:prefLabel></s:Concept></rdf:RDF>"""
JSON_LD = {
    "@context": {"s": SKOS, "name": {"@id": "s:prefLabel", "@container": "@language"}},
    "@graph": [{"@id": "urn:a", "@type": "s:Concept", "name": {"en": "cät"}}],
}


def concepts(path, language="en"):
    """Each concept's name, with whatever else the vocabulary says of it."""
    scheme = read_vocabulary(path)
    uris = list(scheme.uris)
    facts = {uri: {"name": name} for uri, name in zip(uris, scheme.names(language), strict=True)}
    for key in ("alternative", "definitions"):
        literals = getattr(scheme, key)
        for text, concept, tag in zip(
            literals.texts, literals.concepts, literals.languages, strict=True
        ):
            facts[uris[concept]].setdefault(key, []).append(
                f"{text}@{literals.tags[tag]}".rstrip("@")
            )
    for number, uri in enumerate(uris):
        more = {
            "notation": scheme.notations[number],
            "retired": bool(scheme.retired[number]),
            "broader": [uris[n] for n in scheme.broader.row(number)[0]],
            "replaced_by": [uris[n] for n in scheme.replacements.row(number)[0]],
        }
        facts[uri] |= {key: value for key, value in more.items() if value}
    return facts


def test_skos(write):
    assert concepts(write("v.gz", gzip.compress(TURTLE.encode())), "fi") == {
        "urn:a": {
            "name": "kissa",
            "alternative": ["puss@en"],
            "definitions": ["A small feline. Not lions.@en", "Eläin.@fi"],
            "notation": "1",
            "broader": ["urn:b"],
        },
        "urn:b": {"name": "animal"},
        "urn:old": {"name": "old", "retired": True},
    }


def declared(encoding):
    return f'<?xml version="1.0" encoding="{encoding}"?>\n{RDF_XML}'.encode(encoding)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("v.rdf", RDF_XML),
        ("latin.rdf", declared("ISO-8859-1")),
        ("windows.xml", declared("windows-1252")),
        ("wide.rdf", declared("UTF-16")),
        ("v.jsonld", json.dumps(JSON_LD)),
        ("v.json", json.dumps(JSON_LD, indent=1)),
        ("v.nt", f'<urn:a> <{RDF}type> <{SKOS}Concept> .\n<urn:a> <{SKOS}prefLabel> "cät" .\n'),
        ("v.trig", PREFIXES + ':g { :a a s:Concept; s:prefLabel "cät" }'),
        ("rdfs.ttl", PREFIXES + ':a a s:Concept; rdfs:label "cät"@en .'),
        ("both.ttl", PREFIXES + ':a a s:Concept; rdfs:label "1 cät"@en; s:prefLabel "cät"@en .'),
        ("xl.ttl", PREFIXES + ':a a s:Concept; xl:prefLabel [ xl:literalForm "cät"@en ] .'),
        (
            "subclass.ttl",
            PREFIXES + ":U rdfs:subClassOf :T . :T rdfs:subClassOf s:Concept, :U .\n"
            ':a a :U; s:prefLabel "cät" . :list a s:Collection; s:prefLabel "pets" .',
        ),
        ("v.tsv", "<urn:a>\tcät\r\n\r\n"),
        ("quoted.tsv", '"<urn:a>"\t"cät"\n'),
        ("saved.csv", "urn:a;cät;\n"),
        ("v.csv", "uri,label_en\nurn:a,cät\n,\n"),
        ("v.csv", "ID;Label\nurn:a; cät\n"),
        ("v.jsonl", '{"id": "urn:a", "label": "cät"}\n'),
    ],
    ids=lambda value: str(value)[:12],
)
def test_one_concept_in_each_format(write, name, content):
    assert concepts(write(name, content)) == {"urn:a": {"name": "cät"}}


def test_replacements_as_publishers_state_them(write):
    turtle = """
    :now a s:Concept; dct:replaces :gone, :kept . :kept a s:Concept .
    :untyped rdfs:label "Old"; owl:deprecated "true"; dct:isReplacedBy :now .
    :split a s:Concept; dct:isReplacedBy :now, :elsewhere .
    :fine a s:Concept; owl:deprecated false; s:definition [ rdf:value "In use." ] .
    """
    path = write("v.ttl", PREFIXES + turtle)
    scheme = read_vocabulary(path)
    uris = [uri.removeprefix("urn:") for uri in scheme.uris] + [None]
    assert {uris[n]: uris[successor] for n, successor in enumerate(scheme.successors)} == {
        **{uri: uri for uri in ("now", "kept", "fine")},
        "gone": "now",
        "untyped": "now",
        "split": None,
        "elsewhere": None,
    }
    assert concepts(path)["urn:fine"]["definitions"] == ["In use."]


def test_the_order_of_triples_does_not_matter(write):
    triples = [
        *(f":{n} a s:Concept ." for n in range(9)),
        *(f':{n} s:prefLabel "{name}{n}"@en .' for n in range(9) for name in "xyz"),
        *(f':{n} s:notation "{n}{digit}" .' for n in range(9) for digit in "12"),
        *(f":{n} s:broader :{n // 2} . :{n // 3} s:narrower :{n} ." for n in range(9)),
    ]
    random.Random(0).shuffle(triples)
    assert list(concepts(write("v.ttl", PREFIXES + "\n".join(triples))).items()) == [
        (
            f"urn:{n}",
            {"name": f"x{n}", "notation": f"{n}1"}
            | ({"broader": sorted({f"urn:{n // 2}", f"urn:{n // 3}"})} if n else {}),
        )
        for n in range(9)
    ]


def test_a_table_with_languages_definitions_and_retired_rows(write):
    table = (
        "uri,notation,label_en,label_pt-BR,synonyms_en,Scope note,replaced_by\n"
        "urn:a,1,cat,gato,puss|moggy,Felines.,\nurn:gone,,,,,,\nurn:b,,mog,,,,urn:a\n"
    )
    assert concepts(write("v.csv", table), "pt") == {
        "urn:a": {
            "name": "gato",
            "notation": "1",
            "alternative": ["puss@en", "moggy@en"],
            "definitions": ["Felines."],
        },
        "urn:gone": {"name": "urn:gone", "retired": True},
        "urn:b": {"name": "mog", "retired": True, "replaced_by": ["urn:a"]},
    }


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("v.txt", "Birds, wild\n\n 3D printing \r\nBirds, wild\nName\n"),
        ("v", "label\nBirds, wild\n3D printing\nName"),
        ("v.csv", '"Birds, wild"\n3D printing\nName\n'),
        ("v.csv", '"Label"\n"Birds, wild"\n"3D printing"\n"Name"\n'),
    ],
)
def test_a_list_of_names(write, name, content):
    names = ["Birds, wild", "3D printing", "Name"]
    assert concepts(write(name, content)) == {name: {"name": name} for name in names}


def test_mesh_as_a_table_and_as_xml(write):
    rows = [("D1", "Eye", "Eyes", "A01", "It sees."), ("D2", "Brow", "", "A01.5.3|B02", "")]
    header = ("id", "label", "synonyms", "tree_numbers", "definition")
    table = "".join("\t".join(row) + "\n" for row in [header, *rows])
    records = "".join(
        f"<DescriptorRecord><DescriptorUI>{ui}</DescriptorUI><DescriptorName><String>{name}</String>"
        "</DescriptorName><TreeNumberList>"
        + "".join(f"<TreeNumber>{number}</TreeNumber>" for number in numbers.split("|"))
        + f"</TreeNumberList><ConceptList><Concept><ScopeNote>{note}\n </ScopeNote><TermList>"
        + "".join(f"<Term><String>{term}</String></Term>" for term in (name, terms))
        + "</TermList></Concept></ConceptList></DescriptorRecord>"
        for ui, name, terms, numbers, note in rows
    )
    expected = {
        "D1": {"name": "Eye", "alternative": ["Eyes"], "definitions": ["It sees."]},
        "D2": {"name": "Brow", "broader": ["D1"]},
    }
    assert concepts(write("v.tsv", table)) == expected
    assert (
        concepts(write("v.xml", f"<DescriptorRecordSet>{records}</DescriptorRecordSet>"))
        == expected
    )


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("v.ttl", TURTLE + "<urn:c> oops", "line 9: this is not valid Turtle"),
        ("v.ttl", PREFIXES, "no concepts"),
        ("v.rdf", '<!DOCTYPE r [<!ENTITY x SYSTEM "x.txt">]>' + RDF_XML, "entities"),
        ("v.rdf", RDF_XML.removesuffix("</rdf:RDF>"), "cut short|not valid"),
        ("v.rdf", '<?xml version="1.0" encoding="x-odd"?>' + RDF_XML, "'x-odd' is unknown"),
        ("v.jsonld", '{"@context": "context.jsonld"}', "nothing is fetched"),
        ("v.jsonld", '{"@graph": [', "not valid JSON-LD"),
        ("deep.jsonld", '{"a:\\"]":' * 101 + "1" + "}" * 101, "nested deeper"),
        ("v.csv", "a,b\n1,2\n", "needs a 'label' column"),
        ("v.csv", "id,label\n1,a\n1,b\n", "is both 'a' and 'b'"),
        ("v.txt", "Vögel".encode("cp1252"), "line 1: .* Save the vocabulary as UTF-8"),
        ("v.csv", "", "no concepts"),
    ],
    ids=lambda value: str(value)[:12],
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
