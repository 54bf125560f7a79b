"""Tells a file's format: by content where that settles it, and otherwise by extension."""

from __future__ import annotations

import csv
import re

from classmark.formats.cells import are_uris
from classmark.formats.options import ReadOptions
from classmark.formats.source import Source
from classmark.formats.tables.names import is_known

_BY_SUFFIX = {".csv": "csv", ".tsv": "tsv", ".tab": "tsv", ".xml": "pubmed"}
_JSON_SUFFIXES = (".json", ".jsonl", ".ndjson")
_WORKBOOK = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_NOT_TEXT = (b"%PDF-", b"\x89PNG", b"\xff\xd8\xff", b"\x28\xb5\x2f\xfd", b"{\\rtf")

_XML = re.compile(r"\s*<(\?xml|!DOCTYPE (Pubmed|Medline)|!--|Pubmed|MedlineCitation)")
_VOCABULARY = re.compile(
    r"\s*(#.*\n\s*){0,50}@(prefix|base)\s[^\n<]*<|\s*(<[?!][^<>]*>\s*){0,9}<(DescriptorRecordSet|rdf:RDF)\b"
)
_JSON = re.compile(r'\s*(\{\s*["}]|\[\s*(\{|\]\s*$))')
_SMART = re.compile(r"\s*\.I\b.*\n\s*\.[A-Z]\b")
_MEDLINE = re.compile(r"\s*(?=[A-Z][A-Z\d ]{3}-)(.*\n){0,60}?(PMID|PMC )- ")
_RIS = re.compile(
    r"^TY[ \xa0]{1,2}[-–][ \xa0]?\w*\s*\n\s*[A-Z][A-Z\d][ \xa0]{1,2}[-–]", re.MULTILINE
)
_FASTTEXT = re.compile(r"(^|\s)__label__\S")


def detect(source: Source) -> str:
    """Return the name of a source's format, which is one of `options.FORMATS`."""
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
    lines = [line for line in head.split("\n") if line.strip() and not line.startswith("```")][:50]
    if not lines:
        return "lines"
    if _VOCABULARY.match(head):
        raise source.error(
            None, "this is a vocabulary, not a corpus. Give it to train with --vocabulary."
        )
    for name, pattern in (("pubmed", _XML), ("smart", _SMART), ("medline", _MEDLINE)):
        if pattern.match(head):
            return name
    first, suffix, options = lines[0].strip(), source.suffix, source.options
    if _JSON.match(head) or suffix in _JSON_SUFFIXES:
        if suffix in _JSON_SUFFIXES[1:]:
            return "json" if first == "{" or first.startswith("[") else "jsonl"
        return "jsonl" if first[0] + first[-1] == "{}" and len(lines) > 1 else "json"
    if _is_header(first, options) or (is_known(first, options) and suffix == ""):
        return "tsv" if "\t" in first else "csv"
    if _RIS.search(head):
        return "ris"
    if _FASTTEXT.search(first):
        return "fasttext"
    tabbed = [line.rstrip().rpartition("\t")[2] for line in lines if "\t" in line.rstrip()]
    if tabbed and are_uris(tabbed[0]) and not any(_is_header(line, options) for line in lines[:5]):
        return "annif"
    if suffix in _BY_SUFFIX:
        return _BY_SUFFIX[suffix]
    if options.text_columns or options.label_column or _is_table(lines, options):
        return "csv"
    return "text"


def _is_header(line: str, options: ReadOptions) -> bool:
    """Return whether a line is mostly usual column names, and not a sentence that has one."""
    cells = [cell.strip().strip('"') for cell in re.split("[,;\t|]", line)]
    known = sum(is_known(cell, options) for cell in cells)
    terse = len(cells) > 1 and all(len(cell.split()) <= 4 for cell in cells)
    return terse and (known > 1 or (known == 1 and " " not in line.strip()))


def _is_table(lines: list[str], options: ReadOptions) -> bool:
    """Return whether lines look like rows, so that a table never passes for one long text."""
    if any(_is_header(line, options) for line in lines[:5]):
        return True
    for delimiter in "\t,;":
        header, *rows = csv.reader(lines[:10], delimiter=delimiter)
        even = rows and {len(row) for row in rows[:-1] or rows} == {len(header)}
        named = all(0 < len(cell.split()) <= 3 for cell in header[1:]) and ", " not in lines[0]
        if even and len(header) > 1 and (named or (delimiter == "\t" and header[0])):
            return True
    return False
