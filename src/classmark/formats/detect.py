"""Tells a file's format: by content where that settles it, and otherwise by extension."""

from __future__ import annotations

import re

from classmark.formats.source import Source
from classmark.formats.tables.names import is_known

_BY_SUFFIX = {".csv": "csv", ".tsv": "tsv", ".tab": "tsv", ".xml": "pubmed"}
_JSON_SUFFIXES = (".json", ".jsonl", ".ndjson")
_WORKBOOK = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_NOT_TEXT = (b"%PDF-", b"\x89PNG", b"\xff\xd8\xff", b"\x28\xb5\x2f\xfd", b"{\\rtf")

_XML = re.compile(r"\s*<(\?xml|!DOCTYPE (Pubmed|Medline)|!--|Pubmed|MedlineCitation)")
_JSON = re.compile(r'\s*(\{\s*["}]|\[\s*(\{|\]\s*$))')
_SMART = re.compile(r"\s*\.I\b.*\n\s*\.[A-Z]\b")
_MEDLINE = re.compile(r"\s*(?=[A-Z][A-Z\d ]{3}-)(.*\n){0,60}?(PMID|PMC )- ")
_RIS = re.compile(r"^TY {1,2}- ?\w*\s*\n\s*[A-Z][A-Z\d] {1,2}-", re.MULTILINE)
_FASTTEXT = re.compile(r"(^|\s)__label__\S")
_URIS = re.compile(r"\t\s*((<[^\s<>]+>|(https?://|urn:)\S+)\s*)+$")


def detect(source: Source) -> str:
    if source.options.input_format:
        return source.options.input_format
    magic = next(source.quiet().raw(8), b"")
    if magic.startswith(b"PAR1"):
        return "parquet"
    if magic.startswith(_WORKBOOK):
        return "xlsx"
    if magic.startswith(_NOT_TEXT):
        raise source.error(None, "this kind of file is not read. Export its text first.")
    head = source.head()
    if "\0" in head[:16] or (source.options.utf8 and magic[:2] in (b"\xff\xfe", b"\xfe\xff")):
        raise source.undecodable(1)
    return _text_format(head, source)


def _text_format(head: str, source: Source) -> str:
    lines = [line for line in head.split("\n")[:50] if line.strip()]
    if not lines:
        return "lines"
    for name, pattern in (("pubmed", _XML), ("smart", _SMART), ("medline", _MEDLINE)):
        if pattern.match(head):
            return name
    if _JSON.match(head) or source.suffix in _JSON_SUFFIXES:
        first = lines[0].strip()
        by_line = first.startswith("{") and (
            source.suffix in _JSON_SUFFIXES[1:]
            and first != "{"
            or (first.endswith("}") and len(lines) > 1)
        )
        return "jsonl" if by_line else "json"
    named = [is_known(cell.strip('"'), source.options) for cell in re.split("[,;\t|]", lines[0])]
    # A sentence may hold a word such as "text" between commas; a header is mostly such words.
    header = sum(named) >= min(2, len(named)) or (any(named) and " " not in lines[0].strip())
    if header and source.suffix != ".ris" and (len(named) > 1 or source.suffix != ".txt"):
        return "tsv" if "\t" in lines[0] else "csv"
    if _RIS.search(head):
        return "ris"
    if _FASTTEXT.search(lines[0]):
        return "fasttext"
    subjects = [line for line in lines if "\t" in line.rstrip()]
    if subjects and _URIS.search(subjects[0]) and source.suffix != ".csv":
        return "annif"
    if source.suffix in _BY_SUFFIX:
        return _BY_SUFFIX[source.suffix]
    if len(lines) > 1 and all("\t" in line.strip() for line in lines[:-1]):
        return "tsv"
    return "csv" if source.options.text_columns or source.options.label_column else "text"
