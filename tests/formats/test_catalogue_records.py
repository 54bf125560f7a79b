"""MARC and RIS records, read and given back with labels. pymarc and rispy read the results."""

import io
import json
import unicodedata

import pymarc
import pytest
import rispy
from hypothesis import given
from hypothesis import strategies as st

import classmark
from classmark.analysis.document import Document
from classmark.cli.main import main
from classmark.formats import output
from classmark.formats.corpus import read
from classmark.runtime.errors import InputError, SettingError

BEES, OWLS = "http://www.yso.fi/onto/yso/p1", "http://example.org/owls"


def record(*lines):
    """A record from lines such as `650 .0 $aBees.`, where a full stop is a blank indicator."""
    made = pymarc.Record(leader="00000nam a2200000 a 4500")
    for line in lines:
        if line < "010":
            made.add_field(pymarc.Field(line[:3], data=line[4:]))
        else:
            parts = [pymarc.Subfield(part[0], part[1:]) for part in line[8:].split("$")]
            made.add_field(pymarc.Field(line[:3], list(line[4:6].replace(".", " ")), parts))
    return made


def lines_of(parsed):
    return [
        f"{f.tag} {f.data}"
        if f.control_field
        else f"{f.tag} {''.join(f.indicators).replace(' ', '.')} "
        + "".join(f"${code}{value}" for code, value in f.subfields)
        for f in parsed.fields
    ]


def iso(*records):
    return b"".join(each.as_marc() for each in records)


def xml(*records):
    inside = b"\n".join(pymarc.record_to_xml(each, namespace=True) for each in records)
    return b'<collection xmlns="http://www.loc.gov/MARC21/slim">' + inside + b"</collection>"


def marc8(*lines):
    """Each "~" stands for MARC-8's diaeresis, which precedes its letter."""
    data = iso(record(*lines)).replace(b"~", b"\xe8")
    return data[:9] + b" " + data[10:]


def parsed(data, kind):
    stream = io.BytesIO(data)
    return pymarc.parse_xml_to_array(stream) if kind == "marcxml" else [*pymarc.MARCReader(stream)]


def written(kind, path, suggestions, **options):
    stream = io.BytesIO()
    writer = getattr(output, f"write_{kind}")
    writer(read(path, **options), lambda batch: [suggestions] * len(batch), stream)
    return stream.getvalue()


BOOK = [
    "001 b1",
    "035 .. $a(X)9",
    "245 10 $aTown bees :$ba guide /$cby A. Doe.",
    "520 .. $aHives on roofs.",
    "600 10 $aDoe, A.$edepicted.",
    "650 .0 $aBee culture$zFinland.",
    f"650 .7 $amehiläiset$2yso/fin$0(X)1$0{BEES}",
    "650 12 $aAsthma$xtherapy.",
    "653 .. $ahoney$aroofs",
    "655 .7 $aHandbooks.$2lcgft",
    "700 1. $aRoe, B.",
]
SUBJECTS = ("Doe, A.", "Bee culture--Finland", BEES, "Asthma", "honey", "roofs")
SAVED = {
    "ISO 2709": iso,
    "a line each": lambda *records: b"\r\n".join(map(iso, records)) + b"\r\n",
    "UTF-8 under a blank mark": lambda *records: iso(*records).replace(b"nam a22", b"nam  22"),
    "MARCXML": xml,
    "no namespace": lambda *records: xml(*records).replace(b" xmlns=", b" about="),
    "OAI-PMH": lambda *records: (
        b'\n<?xml version="1.0"?><OAI-PMH xmlns="urn:oai">'
        + b"".join(b"<record><metadata>%b</metadata></record>" % xml(each) for each in records)
        + b"</OAI-PMH>"
    ),
}


@pytest.mark.parametrize("form", SAVED)
def test_records_as_systems_save_them(documents, any_block_size, form):
    deleted = record("001 b2")
    deleted.leader.record_status = "d"
    assert documents("export", SAVED[form](record(*BOOK), deleted, record("245 00 $aOwls."))) == [
        Document("Hives on roofs.", SUBJECTS, "b1", "Town bees : a guide"),
        Document(title="Owls"),
    ]


@pytest.mark.parametrize("save", [iso, xml])
def test_fields_and_vocabulary_can_be_named(documents, save):
    def book(**options):
        return documents("export", save(record(*BOOK)), **options)[0]

    assert book(subject_source="yso").labels == (BEES,)
    assert book(subject_source="lcsh", label_column="650a").labels == ("Bee culture",)
    assert book(subject_source="mesh", target="pairs").labels == ("Asthma/therapy",)
    assert book(target="major").labels == ("Asthma",)
    named = book(label_column="655", text_columns=["245a", "700"], id_column="035")
    assert named == Document("Roe, B.", ("Handbooks",), "(X)9", "Town bees")
    with pytest.raises(InputError, match="no record has the field '690'"):
        book(label_column="690")
    with pytest.raises(InputError, match="one of 'lcsh', 'mesh', 'yso/fin'"):
        book(subject_source="gnd")
    with pytest.raises(SettingError, match="not a MARC field"):
        book(label_column="subjects")


def test_a_model_remembers_its_fields_for_marc_alone(write):
    model = classmark.train(read(write("a", iso(record(*BOOK))), label_column="655"), "knn")
    assert classmark.evaluate(model, read(write("b", xml(record(*BOOK)))))["accuracy"] == 1
    table = write("c.csv", "text,label\nbees,Handbooks\n")
    assert classmark.evaluate(model, read(table))["accuracy"] == 1


def test_other_scripts_and_encodings(documents):
    assert documents("a", marc8("245 00 $aP~oll~ot"))[0].title == "Pöllöt"
    linked = iso(record("245 00 $6880-01$aSovy", "880 00 $6245-01$aСовы"))
    assert documents("a", linked)[0].title == "Sovy Совы"
    latin = iso(record("245 00 $aP~ll")).replace(b"~", b"\xf6")
    with pytest.raises(InputError, match=r"field 245 of record 1 .*--encoding"):
        documents("a", latin)
    assert documents("a", latin, encoding="latin-1")[0].title == "Pöll"


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (iso(record(*BOOK), record(*BOOK))[:-30], "record 2 has no end"),
        (iso(record(*BOOK), record(*BOOK)).replace(b"Hives", b"Hive"), "record 1 is damaged"),
        (xml(record(*BOOK))[:-30], "malformed, cut short"),
        (b'<!DOCTYPE c [<!ENTITY x "y">]>' + xml(record(*BOOK)), "declares entities"),
    ],
    ids=range(4),
)
def test_damaged_records(documents, content, message):
    with pytest.raises(InputError, match=message):
        documents("export", content)


@pytest.mark.parametrize("kind", ["marc", "marcxml"])
@pytest.mark.parametrize("form", ["ISO 2709", "MARCXML", "no namespace", "OAI-PMH"])
def test_subjects_are_added_once_and_marked_as_machine_made(write, form, kind):
    original = [*BOOK, "883 1. $84\\p$aother", "999 .. $alocal"]
    present = [("Bees", 1, BEES), ("bee culture--finland", 1, None), ("Asthma", 1, "D001249")]
    new = [("Owls", 0.75, OWLS), ("<Dusk> & dawn", 0.5, None), ("Lung", 0.25, "D008168")]
    data = written(kind, write("a", SAVED[form](record(*original))), present + new)
    (result,) = parsed(data, kind)
    today = result.get_fields("883")[-1]["d"]
    assert lines_of(result) == [
        *original[:8],
        f"650 .7 $85\\p$aOwls$0{OWLS}$2local",
        "650 .7 $87\\p$aLung$0(DNLM)D008168$2mesh",
        original[8],
        "653 .. $86\\p$a<Dusk> & dawn",
        *original[9:12],
        f"883 0. $85\\p$aclassmark$c0.750000$d{today}",
        f"883 0. $86\\p$aclassmark$c0.500000$d{today}",
        f"883 0. $87\\p$aclassmark$c0.250000$d{today}",
        original[12],
    ]
    (again,) = parsed(written(kind, write("b", data), present + new), kind)
    assert lines_of(again) == lines_of(result)


@given(st.text("aZ äéñøłßç日я", min_size=1).map(str.strip).filter(bool))
def test_marc8_stays_marc8_while_it_can(write, label):
    original = marc8("245 00 $aP~oll~ot")
    data = written("marc", write("a", original), [(label, 1, None)])
    (result,) = parsed(data, "marc")
    assert (result["245"]["a"], result["653"]["a"]) == ("Pöllöt", label)
    assert (data[9:10] == b"a") == bool(set(label) & set("日я"))


def test_a_name_is_not_an_authority_number(write):
    data = written("marc", write("a", iso(record("001 a"))), [("Owls", 1, "Owls")])
    assert lines_of(parsed(data, "marc")[0])[1] == "650 .7 $81\\p$aOwls$2local"


def test_unimarc_has_its_own_fields(write):
    path = write("a", iso(record("200 1. $a\x88Les \x89abeilles$fA. Doe", "606 .. $aMiel$yFrance")))
    assert list(read(path)) == [Document("", ("Miel--France",), None, "Les abeilles")]
    (result,) = parsed(written("marc", path, [("Owls", 1, OWLS), ("dusk", 1, None)]), "marc")
    assert lines_of(result)[2:] == [f"606 .. $aOwls$3{OWLS}$2local", "610 0. $adusk"]


def test_a_record_too_long_for_iso_2709_goes_out_as_xml(write):
    path = write("a", xml(record("520 .. $a" + "long " * 2000)))
    with pytest.raises(InputError, match="Use --format marcxml"):
        written("marc", path, [])
    assert parsed(written("marcxml", path, []), "marcxml")[0]["520"]["a"] == "long " * 2000


@pytest.mark.parametrize(("start", "end"), [("", "\n"), ("\ufeff", "\r\n")])
def test_ris_gains_keywords_and_nothing_else(write, any_block_size, start, end):
    lines = [
        *(
            "Provider: X",
            "",
            "TY  - JOUR",
            "KW  - *Asthma/dt [Drug Therapy]",
            "bees",
            "{}ER  - ",
            "",
        ),
        *("2.", "TY  - BOOK", "AB  - one", "  two", "{}ER  -", "", "Done", ""),
    ]
    template = start + end.join(lines)
    suggestions = [("Asthma", 1, None), ("Bees", 1, None), ("é\nER  -", 1, None)]
    added = [f"KW  - {label}{end}" for label in ("Asthma", "Bees", "é ER  -")]
    path = write("a.ris", template.format("", ""))
    result = written("ris", path, suggestions, ignore_labels=True)
    assert result.decode() == template.format(added[2], "".join(added))


@pytest.mark.parametrize("kind", ["marc", "marcxml", "ris"])
def test_only_a_formats_own_records_are_given_back(write, kind):
    with pytest.raises(SettingError, match="holds none. Use --format csv"):  # noqa: RUF043
        written(kind, write("a.csv", "text\nt\n"), [])


@pytest.fixture
def predict(capsysbinary, tmp_path):
    """Labels a file with a model that knows its words, and none of its subjects."""

    def run(path, kind):
        with pytest.raises(SystemExit) as stop:
            main(["predict", str(tmp_path / "m"), str(path), "--limit", "2", "--format", kind])
        assert stop.value.code == 0
        return capsysbinary.readouterr().out

    def predict(path, kind):
        texts = [f"{d.title} {d.text}" for d in read(path)] + ["other words"]
        pairs = [(text, f"Nouveauté {at % 3}") for at, text in enumerate(texts)]
        classmark.train(pairs, "knn", output=tmp_path / "m")
        answers = map(json.loads, run(path, "jsonl").splitlines())
        return run(path, kind), [[s["label"] for s in answer["labels"]] for answer in answers]

    return predict


@pytest.mark.parametrize("kind", ["marc", "marcxml"])
@pytest.mark.parametrize(
    "name", ["batch.xml", "utf8.xml", "diacritic.dat", "marc.dat", "marc8.dat"]
)
def test_real_marc_records(data, predict, name, kind):
    path = data / "formats/marc" / name
    result, labels = predict(path, kind)
    originals = parsed(path.read_bytes(), "marcxml" if name.endswith("xml") else "marc")
    for before, after, expected in zip(originals, parsed(result, kind), labels, strict=True):
        added = [field for field in after.fields if field.get("8", "").endswith("\\p")]
        after.remove_field(*added)
        assert lines_of(after) == lines_of(before)
        assert [unicodedata.normalize("NFC", f["a"]) for f in added if f.tag == "653"] == expected
        assert len(added) == 2 * len(expected) > 0


@pytest.mark.parametrize("exporter", ["embase", "endnote", "zotero"])
def test_real_ris_records(data, predict, exporter):
    path = data / f"formats/ris/_baseline_{exporter}.ris"
    result, labels = predict(path, "ris")
    originals, results = (
        rispy.load(io.StringIO(content.decode("utf-8-sig"), newline=None))
        for content in (path.read_bytes(), result)
    )
    for before, after, expected in zip(originals, results, labels, strict=True):
        assert expected
        assert after == before | {"keywords": before.get("keywords", []) + expected}
