"""Reads MARC records, as ISO 2709 or MARCXML, and writes them back with subjects added.

A record is written from its original bytes or element, so that nothing else in it changes.
"""

from __future__ import annotations

import codecs
import datetime
import math
import re
import unicodedata
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache, lru_cache
from typing import NamedTuple

import pymarc
from lxml import etree

from classmark.analysis.document import Document
from classmark.formats import xml
from classmark.formats.cells import Suggested, clean_labels, comparable, one_line
from classmark.formats.records.fields import refuse_absent_fields
from classmark.formats.source import Record, Source
from classmark.formats.tables.names import quoted
from classmark.runtime import progress
from classmark.runtime.errors import SettingError
from classmark.runtime.phrases import counted

NAMESPACE = "http://www.loc.gov/MARC21/slim"
_END_OF_RECORD, _END_OF_FIELD = b"\x1d", b"\x1e"
_LEADER, _ENTRY = 24, 12
#: ISO 2709 has five digits for the length of a record, and four for that of a field.
_RECORD_BYTES, _FIELD_BYTES = 99_999, 9_999
#: What tools leave between records.
_PADDING = b" \t\r\n\0\x1a" + codecs.BOM_UTF8


class Field(NamedTuple):
    """A field's content. That of a control field is one subfield with the code ""."""

    tag: str
    indicators: str
    subfields: Sequence[tuple[str, str]]

    def values(self, codes: str) -> list[str]:
        return [value.strip() for code, value in self.subfields if code in codes]


#: The codes of the subfields to read, by tag.
Selection = dict[str, str]
_LETTERS = "abcdefghijklmnopqrstuvwxyz"
#: In a subject, $e is a relator such as "depicted", and $w a control number.
_HEADING = "abcdfghijklmnopqrstvxyz"


@dataclass(frozen=True, slots=True)
class _Dialect:
    title: Selection
    text: Selection
    subjects: Selection
    #: The tags of a topical subject from a vocabulary, and of a keyword from none.
    controlled: str
    uncontrolled: str
    subdivisions: str


_MARC21 = _Dialect(
    {"245": "abnp"},
    {"246": "abnp", "505": "at", "520": "ab"},
    dict.fromkeys(("600", "610", "611", "630", "647", "648", "650", "651", "653"), _HEADING),
    "650",
    "653",
    "vxyz",
)
_UNIMARC = _Dialect(
    {"200": "aehi"},
    {"327": "a", "330": "a"},
    dict.fromkeys(("600", "601", "605", "606", "607", "610"), _HEADING),
    "606",
    "610",
    "jxyz",
)
#: The vocabularies that a subject's second indicator names. With 7, $2 does.
_THESAURI = {"0": "lcsh", "1": "lcshac", "2": "mesh", "3": "nal", "5": "cash", "6": "rvm"}
#: The Library of Congress's source codes, by a part of the vocabulary's URIs.
_SOURCE_CODES = {
    "id.loc.gov/authorities/subjects": "lcsh",
    "nlm.nih.gov/mesh": "mesh",
    "(DNLM)": "mesh",
    "yso.fi/onto/yso": "yso",
    "d-nb.info/gnd": "gnd",
    "zbw.eu/stw": "stw",
    "worldcat.org/fast": "fast",
    "fao.org/aos/agrovoc": "agrovoc",
    "getty.edu/aat": "aat",
    "eurovoc.europa.eu": "eurovoc",
}
_URI = re.compile(r"(?:\(uri\) ?)?((?:https?://|urn:)\S+?)\.?")
#: Cataloguers close a heading with a full stop, but an initial or "etc." keeps its own.
_CLOSING_MARK = re.compile(r"(?<!\b[A-Z])(?<!\betc)(?<!\b[JS]r)(?<!\bInc)\.$| ?[,;:/=]$")
#: These enclose an article that is passed over in sorting.
_NON_SORTING = dict.fromkeys(map(ord, "\x88\x89\x98\x9c"))


class MarcRecord(ABC):
    """A parsed record. `place` is its line in MARCXML, and its number in ISO 2709."""

    def __init__(self, source: Source, place: int, leader: str, tags: list[str]) -> None:
        self.source, self.place, self.leader, self.tags = source, place, leader, tags
        unimarc = "200" in tags and "245" not in tags and "008" not in tags
        self.dialect = _UNIMARC if unimarc else _MARC21

    @abstractmethod
    def field(self, at: int) -> Field:
        """Return the field whose tag is `tags[at]`."""

    @abstractmethod
    def last_link(self) -> int:
        """Return the highest number by which a $8 links fields, or 0."""

    def fields(self, tags: Selection) -> list[Field]:
        return [self.field(at) for at, tag in enumerate(self.tags) if tag in tags]

    def document(self) -> Document:
        options, title, text = self.source.options, self.dialect.title, self.dialect.text
        if options.text_columns:
            named = _selection(options.text_columns, _LETTERS)
            text = {tag: codes for tag, codes in named.items() if tag not in title}
            title = {tag: codes for tag, codes in named.items() if tag in title}
        id_field = "001" if options.id_column is None else options.id_column
        ids = self._texts(_selection((id_field,), "a")) if id_field else []
        return Document(
            "\n".join(self._texts(text)),
            () if options.ignore_labels else self._labels(),
            ids[0] if ids else None,
            _CLOSING_MARK.sub("", " ".join(self._texts(title))),
        )

    def _texts(self, selection: Selection) -> list[str]:
        texts = [" ".join(field.values(selection[field.tag])) for field in self.fields(selection)]
        # An 880 holds another field in its original script, and names that field in $6.
        for field in self.fields({"880": ""}) if "880" in self.tags else ():
            if codes := selection.get("".join(field.values("6"))[:3]):
                texts.append(" ".join(field.values(codes)))
        return [text if text.isascii() else text.translate(_NON_SORTING) for text in texts if text]

    def _labels(self) -> tuple[str, ...]:
        options, labels = self.source.options, []
        selection = _selection(options.label_columns, _HEADING) or self.dialect.subjects
        wanted = (options.subject_source or "").lower()
        for field in self.fields(selection):
            vocabulary = self.vocabulary(field)
            if wanted in ("", vocabulary, vocabulary.partition("/")[0]):
                by_name = options.target and vocabulary == "mesh"
                uris = [] if by_name else _uris(field)[:1]
                labels += uris or self._headings(field, selection[field.tag])
        return clean_labels(labels)

    def vocabulary(self, field: Field) -> str:
        """Return the code of a subject's vocabulary, or "" if it names none."""
        indicated = self.dialect is _MARC21 and "600" <= field.tag < "660" and field.tag != "653"
        code = "".join(field.values("2")[:1]).lower().rstrip(".")
        return code or (_THESAURI.get(field.indicators[1:], "") if indicated else "")

    def _headings(self, field: Field, codes: str) -> list[str]:
        """Return a field's keywords, or its one heading with subdivisions as `Bees--Breeding`."""
        if field.tag == self.dialect.uncontrolled or not field.tag.startswith("6"):
            return [_CLOSING_MARK.sub("", value) for value in field.values(codes[:1])]
        is_mesh, heading = self.vocabulary(field) == "mesh", ""
        for code, value in field.subfields:
            if code not in codes or (is_mesh and code not in "ax"):
                continue
            if heading and code in self.dialect.subdivisions:
                heading = _CLOSING_MARK.sub("", heading) + ("/" if is_mesh else "--")
            elif heading:
                heading += " "
            heading += value.strip()
        major = is_mesh and heading and field.indicators.startswith("1")
        return ["*" * bool(major) + _CLOSING_MARK.sub("", heading)]

    def new_fields(self, suggestions: Sequence[Suggested]) -> list[Field]:
        """Return a subject field for each suggestion that the record lacks, and its 883."""
        #: The URIs of each subject, under each of its spellings and ids.
        present: dict[str, list[str]] = {}
        selection = self.dialect.subjects | _selection(self.source.options.label_columns, _HEADING)
        for field in self.fields(selection) if suggestions else ():
            uris = _uris(field)
            names = [*self._headings(field, selection[field.tag]), *uris, *field.values("03")]
            present |= {form: uris for name in names for form in comparable(name)}
        subjects, provenance = [], []
        link, today = self.last_link(), _today()
        for label, score, uri in suggestions:
            identifier = f"(DNLM){uri}" if uri and re.fullmatch(r"D\d{6,9}", uri) else uri or ""
            namesake = present.get(comparable(label)[0])
            # A subject of the same name is another one only if both have URIs, and those differ.
            if (uri and comparable(identifier)[0] in present) or (
                namesake is not None and not (namesake and _URI.fullmatch(identifier))
            ):
                continue
            # UNIMARC has no field for provenance, and a person's subject has no score.
            if self.dialect is _UNIMARC or math.isnan(score):
                subjects.append(self._subject(label, identifier, []))
                continue
            links = [("8", f"{(link := link + 1)}\\p")]
            subjects.append(self._subject(label, identifier, links))
            made = [("a", "classmark"), ("c", f"{score:.6f}"), ("d", today)]
            provenance.append(Field("883", "0 ", links + made))
        return subjects + provenance

    def _subject(self, label: str, identifier: str, links: list[tuple[str, str]]) -> Field:
        is_marc21, name = self.dialect is _MARC21, [*links, ("a", one_line(label))]
        if not identifier:
            return Field(self.dialect.uncontrolled, "  " if is_marc21 else "0 ", name)
        code = self.source.options.subject_source or _source_code(identifier)
        # In a vocabulary that is a list of names, a concept has no id but its name.
        ids = [] if identifier == label else [("0" if is_marc21 else "3", one_line(identifier))]
        authority = [*ids, ("2", one_line(code))]
        return Field(self.dialect.controlled, " 7" if is_marc21 else "  ", name + authority)

    def as_marc(self, added: Sequence[Field]) -> bytes:
        """Return the record as ISO 2709 in UTF-8, with the added fields in order of tag."""
        contents = [_encoded(self.field(at), str.encode) for at in range(len(self.tags))]
        leader = f"{self.leader[:9]}a22{self.leader[12:20]}4500"
        return self._assembled(leader, contents, added, str.encode)

    def _assembled(
        self,
        leader: str,
        contents: list[bytes],
        added: Sequence[Field],
        encode: Callable[..., bytes],
    ) -> bytes:
        fields = list(zip(self.tags, contents, strict=True))
        for place, field in reversed(self._placed(added)):
            fields.insert(place, (field.tag, _encoded(field, encode)))
        directory, offset = [], 0
        for tag, content in fields:
            directory.append(f"{tag:0>3.3}{len(content) + 1:04}{offset:05}")
            offset += len(content) + 1
        base = _LEADER + _ENTRY * len(fields) + 1
        if base + offset >= _RECORD_BYTES or any(len(entry) > _ENTRY for entry in directory):
            raise self.source.error(
                self.place,
                f"this record passes ISO 2709's limit of {_RECORD_BYTES:,} bytes, or of "
                f"{_FIELD_BYTES:,} in a field. Use --format marcxml.",
            )
        head = f"{base + offset + 1:05}{leader[5:12]}{base:05}{leader[17:]}{''.join(directory)}"
        parts = [head.encode("ascii", "replace"), *(content for _, content in fields)]
        return _END_OF_FIELD.join([*parts, _END_OF_RECORD])

    def _placed(self, added: Sequence[Field]) -> list[tuple[int, Field]]:
        """Return new fields by tag, each with how many of the original fields stand before it."""
        places = {}
        for tag in {field.tag for field in added}:
            earlier = (at for at in range(len(self.tags), 0, -1) if self.tags[at - 1] <= tag)
            places[tag] = next(earlier, 0)
        return [(places[field.tag], field) for field in sorted(added, key=lambda f: f.tag)]

    def as_xml(self, added: Sequence[Field]) -> bytes:
        """Return the record as a MARCXML element, with the added fields in order of tag."""
        fields = [self.field(at) for at in range(len(self.tags))]
        for place, field in reversed(self._placed(added)):
            fields.insert(place, field)
        leader = f"<leader>{_escaped(f'{self.leader[:9]}a{self.leader[10:]}')}</leader>"
        return f"<record>{leader}{''.join(map(_field_xml, fields))}</record>".encode()


class _IsoRecord(MarcRecord):
    """A record whose fields stay bytes until they are read, since most are only copied."""

    def __init__(self, source: Source, number: int, data: bytes) -> None:
        try:
            tags, self._contents = _directory(data)
            super().__init__(source, number, data[:_LEADER].decode("ascii"), tags)
        except ValueError:
            raise source.error(
                None,
                f"record {number:,} is damaged: its fields are not where its leader and directory "
                "say. Export the file again, and do not save it from a text editor.",
            ) from None
        self._data = data
        # Many systems write UTF-8 and leave the leader's mark blank, which says MARC-8.
        unicode = self.leader[9] == "a" or (not data.isascii() and _is_utf8(data))
        self._encoding = source.options.encoding or ("utf-8" if unicode else None)

    def field(self, at: int) -> Field:
        tag = self.tags[at]
        try:
            # In MARC-8, each subfield starts again in the default character set.
            first, *parts = map(self._decode, self._contents[at].split(b"\x1f"))
        except UnicodeError:
            raise self.source.error(
                None,
                f"field {tag} of record {self.place:,} is not {self._encoding or 'MARC-8'} text. "
                "Name the file's encoding with --encoding, or export it as UTF-8.",
            ) from None
        if not parts:
            return Field(tag, "", [("", first)])
        return Field(tag, f"{first:2.2}", [(part[0], part[1:]) for part in parts if part])

    def _decode(self, value: bytes) -> str:
        if self._encoding or (value.isascii() and b"\x1b" not in value):
            return value.decode(self._encoding or "ascii")
        return pymarc.marc8_to_unicode(value, hide_utf8_warnings=True)

    def last_link(self) -> int:
        return max(map(int, re.findall(rb"\x1f8(\d{1,9})", self._data)), default=0)

    def as_marc(self, added: Sequence[Field]) -> bytes:
        """Return the record in its own encoding, unless only UTF-8 can hold an added field."""
        if not added:
            return self._data
        encoding = self._encoding
        try:
            encode = (lambda text: text.encode(encoding)) if encoding else _marc8
            return self._assembled(self.leader, self._contents, added, encode)
        except (UnicodeEncodeError, KeyError):
            return super().as_marc(added)


def _directory(data: bytes) -> tuple[list[str], list[bytes]]:
    """Return the tags and contents of an ISO 2709 record's fields, or raise ValueError."""
    base = int(data[12:17])
    directory = data[_LEADER : base - 1].decode("ascii")
    if int(data[:5]) != len(data) or len(directory) % _ENTRY:
        raise ValueError
    tags, contents = [], []
    for at in range(0, len(directory), _ENTRY):
        length, offset = divmod(int(directory[at + 3 : at + _ENTRY]), 100_000)
        end = base + offset + length - 1
        if data[end : end + 1] != _END_OF_FIELD:
            raise ValueError
        tags.append(directory[at : at + 3])
        contents.append(data[base + offset : end])
    return tags, contents


class _XmlRecord(MarcRecord):
    def __init__(self, source: Source, element: etree._Element) -> None:
        self._element = element
        self._fields = list(element.iterchildren("{*}controlfield", "{*}datafield"))
        leader = f"{element.findtext('{*}leader') or '':<24.24}"
        tags = [field.get("tag", "") for field in self._fields]
        super().__init__(source, element.sourceline, leader, tags)

    def field(self, at: int) -> Field:
        field = self._fields[at]
        if field.tag.endswith("controlfield"):
            return Field(self.tags[at], "", [("", field.text or "")])
        subfields = [(s.get("code", " "), s.text or "") for s in field.iterchildren("{*}subfield")]
        indicators = f"{field.get('ind1', ''):1.1}{field.get('ind2', ''):1.1}"
        return Field(self.tags[at], indicators, subfields)

    def last_link(self) -> int:
        numbers = (re.match(r"\d{1,9}", link) for link in _LINKS(self._element))
        return max((int(number[0]) for number in numbers if number), default=0)

    def as_xml(self, added: Sequence[Field]) -> bytes:
        record, namespace = self._element, self._element.tag.removesuffix("record")
        for place, field in reversed(self._placed(added)):
            names = {"tag": field.tag, "ind1": field.indicators[0], "ind2": field.indicators[1]}
            element = etree.SubElement(record, f"{namespace}datafield", names)
            for code, value in field.subfields:
                etree.SubElement(element, f"{namespace}subfield", code=code).text = value
            if place:
                before = self._fields[place - 1]
                before.addnext(element)
                element.tail, before.tail = before.tail, record.text
        content: bytes = etree.tostring(record, encoding="utf-8", with_tail=False)
        return content


_LINKS = etree.XPath("*/*[@code='8']/text()", smart_strings=False)


def marc_records(source: Source, kind: str) -> Iterator[MarcRecord]:
    """Yield the records of a source in the format `kind`, which is "marc" or "marcxml"."""
    if kind == "marcxml":
        # OAI-PMH and SRU wrap each record in one of their own.
        elements = xml.elements(source, ("record",), outermost=False)
        records = (_XmlRecord(source, element) for element in elements)
        yield from (record for record in records if record.tags)
        return
    rest, number = b"", 0
    for block in source.raw():
        *whole, rest = (rest + block).split(_END_OF_RECORD)
        for data in filter(None, (data.lstrip(_PADDING) for data in whole)):
            yield _IsoRecord(source, number := number + 1, data + _END_OF_RECORD)
        if len(rest := rest.lstrip(_PADDING)) > _RECORD_BYTES:
            break
    if rest:
        message = f"record {number + 1:,} has no end. The file is cut short: copy it again."
        raise source.error(None, message)


def read_marc(source: Source, kind: str = "marc") -> Iterator[Record]:
    """Yield a document for each record. One marked as deleted is yielded only to be labelled."""
    options, seen, deleted = source.options, set[str](), 0
    unmatched = options.is_stated("subject_source") and not options.ignore_labels
    vocabularies: set[str] = set()
    for record in marc_records(source, kind):
        seen.update(record.tags)
        if record.leader[5] == "d" and not options.every_record:
            deleted += 1
            continue
        document = record.document()
        if unmatched := unmatched and not document.labels:
            vocabularies.update(map(record.vocabulary, record.fields(record.dialect.subjects)))
        yield document, record.place
    if unmatched and (codes := sorted(vocabularies - {""})):
        message = f"no subject is from '{options.subject_source}'. Give --subject-source one of"
        raise source.error(None, f"{message} {quoted(codes)}.")
    named = (*options.text_columns, *options.label_columns, options.id_column or "")
    refuse_absent_fields(source, seen | {name for name in named if name[:3] in seen})
    if deleted:
        progress.note(f"{source.name}: left out {counted(deleted, 'record')} marked as deleted.")


def read_marcxml(source: Source) -> Iterator[Record]:
    return read_marc(source, "marcxml")


@lru_cache
def _selection(names: tuple[str, ...], usual_codes: str) -> Selection:
    """Return the subfields that names such as `520`, `245ab` and `650$a` stand for."""
    selection: Selection = {}
    for name in names:
        if not (match := re.fullmatch(r"(\d{3})([a-z\d$ ]*)", name)):
            raise SettingError(f"'{name}' is not a MARC field. Name one such as 650 or 245ab.")
        codes = re.sub(r"[$ ]", "", match[2]) or usual_codes
        selection[match[1]] = selection.get(match[1], "") + codes
    return selection


def _uris(field: Field) -> list[str]:
    return [uri[1] for value in field.values("0") if (uri := _URI.fullmatch(value))]


@lru_cache(1 << 16)
def _source_code(identifier: str) -> str:
    return next((code for part, code in _SOURCE_CODES.items() if part in identifier), "local")


def _today() -> str:
    return datetime.date.today().isoformat().replace("-", "")


def _is_utf8(data: bytes) -> bool:
    return len(data.decode(errors="ignore").encode()) == len(data)


def _encoded(field: Field, encode: Callable[[str], bytes]) -> bytes:
    subfields = (f"\x1f{code}{value}" if code else value for code, value in field.subfields)
    return encode(field.indicators + "".join(subfields))


@cache
def _ansel() -> dict[str, bytes]:
    codes = pymarc.marc8_mapping.CODESETS[0x45]
    return {chr(point): bytes([code]) for code, (point, _) in codes.items()} | {
        chr(code): bytes([code]) for code in range(128)
    }


def _marc8(text: str) -> bytes:
    """Return Latin text in MARC-8, where an accent precedes its letter. Others raise KeyError."""
    if text.isascii():
        return text.encode()
    decomposed = unicodedata.normalize("NFD", text)
    return b"".join(map(_ansel().__getitem__, re.sub("(.)([\u0300-\u036f]+)", r"\2\1", decomposed)))


#: XML cannot hold most control characters, even as references.
_XML_ESCAPES = {code: " " for code in (*range(32), 0xFFFE, 0xFFFF) if code not in (9, 10)} | {
    ord(mark): f"&#{ord(mark)};" for mark in '&<>"\r'
}


def _escaped(text: str) -> str:
    return text.translate(_XML_ESCAPES)


def _field_xml(field: Field) -> str:
    tag = _escaped(field.tag)
    if not field.indicators:
        return f'<controlfield tag="{tag}">{_escaped(field.subfields[0][1])}</controlfield>'
    first, second = map(_escaped, field.indicators)
    subfields = "".join(
        f'<subfield code="{_escaped(code)}">{_escaped(value)}</subfield>'
        for code, value in field.subfields
    )
    return f'<datafield tag="{tag}" ind1="{first}" ind2="{second}">{subfields}</datafield>'
