"""Tells a file's format: by content where that settles it, and otherwise by extension."""

from __future__ import annotations

import csv
import re

from classmark.formats.cells import are_uris
from classmark.formats.options import ReadOptions
from classmark.formats.records.documents import is_document
from classmark.formats.records.tagged import FASTTEXT_LABEL, RIS_TAG
from classmark.formats.source import Source
from classmark.formats.tables.names import is_exporters_header, is_known

_BY_SUFFIX = {".csv": "csv", ".tsv": "tsv", ".tab": "tsv", ".ris": "ris", ".nbib": "medline"}
_JSON_SUFFIXES = (".json", ".jsonl", ".ndjson")
_BINARY = {
    "parquet": re.compile(rb"PAR1"),
    "xlsx": re.compile(rb"PK\x03\x04|\xd0\xcf\x11\xe0"),
    # A leader, and a directory up to the mark that ends a field.
    "marc": re.compile(rb"(\xef\xbb\xbf)?\s*\d{5}[ -~]{7}\d{5}[ -~]{7}(\w{3}\d{9})+\x1e"),
}

_XML_ROOT = re.compile(
    r"(?s)(?:\s*+(?:<!--.*?-->|<!DOCTYPE[^<>\[]*+\[.*?\]\s*>|<[?!][^<>]*+>))*+"
    r"\s*<([A-Za-z][\w:.-]*)[\s>/]"
)
_XML_FORMATS = {
    "marcxml": re.compile(r"<(\w+:)?(leader|controlfield|datafield)[\s>]|MARC21/slim\"\s*/>"),
    "dc": re.compile(
        r"purl\.org/dc/|<(dublin_core|dim:dim|OAI-PMH|dc:title)\b|lyncode\.com/xoai|xmlns/dspace/dim"
    ),
}
_VOCABULARY = re.compile(
    r"\s*(#.*\n\s*){0,50}@(prefix|base)\s[^\n<]*<|\s*(<[?!][^<>]*>\s*){0,9}<(DescriptorRecordSet|rdf:RDF)\b"
)
_JSON = re.compile(r'\s*(\{\s*["}]|\[\s*(\{|\]\s*$))')
_SMART = re.compile(r"\s*\.I\b.*\n\s*\.[A-Z]\b")
_MEDLINE = re.compile(r"(?m)^(PMID|PMC )- *\w+ *$")
_MEDLINE_TAG = re.compile(r"(?m)^[A-Z][A-Z\d ]{3}-")
_WOS = re.compile(r"(?m)^PT [A-Z] *\n+[A-Z][A-Z\d] |\AFN .*\nVR ")
#: How the records of BibTeX, EndNote, RefWorks, MarcEdit, Aleph and other tagged exports open.
_OTHER_RECORDS = re.compile(r"(?m)^(@[A-Za-z]+\s*\{[^\s,]*,|%0 \w|RT \w.*\n[A-Z]\w |=?LDR  ?.{5})")
_ANY_TAG = re.compile(r"%\S |[A-Z][A-Z\d]{1,3} *[-:] |\d{9} \w{3}")


def detect(source: Source) -> str:
    """Return the name of a source's format, which is one of `options.FORMATS`."""
    stated, start = source.options.input_format, next(source.quiet().raw(1 << 16), b"")
    if stated == "document" or (not stated and is_document(source, start)):
        return "document"
    binary = next((name for name, magic in _BINARY.items() if magic.match(start)), None)
    if stated in _BINARY or (binary and not stated):
        return stated or binary or ""
    if binary:
        raise source.error(None, f"this is {binary}, not {stated}. Leave out --input-format.")
    source.refuse_binary(start)
    return stated or _text_format(source.head(), source)


def _text_format(head: str, source: Source) -> str:
    lines = [line for line in head.split("\n") if line.strip() and not line.startswith("```")][:50]
    if not lines:
        return "lines"
    if _VOCABULARY.match(head):
        raise source.error(
            None, "this is a vocabulary, not a corpus. Give it to train with --vocabulary."
        )
    first, suffix, options = lines[0].strip(), source.suffix, source.options
    if name := _xml_format(head, source):
        return name
    if _SMART.match(head):
        return "smart"
    if _JSON.match(head) or suffix in _JSON_SUFFIXES:
        if suffix in _JSON_SUFFIXES[1:]:
            return "json" if first == "{" or first.startswith("[") else "jsonl"
        return "jsonl" if first[0] + first[-1] == "{}" and len(lines) > 1 else "json"
    if _is_header(first, options) or (is_known(first, options) and suffix == ""):
        return "tsv" if "\t" in first else "csv"
    if name := _tagged_format(head):
        return name
    if FASTTEXT_LABEL.search(first):
        return "fasttext"
    tabbed = [line.rstrip().rpartition("\t")[2] for line in lines if "\t" in line.rstrip()]
    last = next(filter(None, (cell.strip('"') for cell in tabbed)), "")
    if are_uris(last) and not any(_is_header(line, options) for line in lines[:5]):
        return "annif"
    if suffix in _BY_SUFFIX:
        return _BY_SUFFIX[suffix]
    tags = [tag[0] for line in lines if (tag := _ANY_TAG.match(line))]
    repeated = len(tags) > len(set(tags)) > 2 and 3 * len(tags) > 2 * len(lines)
    if repeated or _OTHER_RECORDS.search(head):
        raise source.error(
            None,
            "this file holds records in a tagged format that is not read. Export them as RIS, MARC "
            "or CSV, or pass --input-format text if it is one text.",
        )
    if _is_table(lines, options) or (options.names_columns and re.search("[,;\t|]", first)):
        return "csv"
    return (
        "csv" if is_known(first, options) and len(lines) > 1 and options.names_columns else "text"
    )


def _xml_format(head: str, source: Source) -> str | None:
    """Return the format of XML. A web page, or a text that opens with a tag, has none."""
    root = _XML_ROOT.match(head)
    if root and root[1].startswith(("Pubmed", "Medline", "BookDocument", "Delete")):
        return "pubmed"
    if root is None:
        return "pubmed" if source.suffix == ".xml" or head.lstrip().startswith("<?xml") else None
    if re.fullmatch(r"(?i)html|body|head|div|p|span|h\d|b|i|a|br|font", root[1]):
        return None
    if name := next((n for n, pattern in _XML_FORMATS.items() if pattern.search(head)), None):
        return name
    if source.suffix == ".xml" or root.start(1) > head.find("<") + 1 or head.count("</") > 2:
        raise source.error(
            None,
            f"this XML has the root <{root[1]}>, and is not PubMed's XML, MARCXML or Dublin Core. "
            "Export the records as CSV, RIS or JSON, or pass --input-format text for one text.",
        )
    return None


def _tagged_format(head: str) -> str | None:
    tags = [tag[1] for line in head.split("\n") if (tag := RIS_TAG.match(line))]
    pmid = _MEDLINE.search(head)
    is_ris = len(tags) > 1 and ("TY" in tags or "ER" in tags)
    if pmid and not is_ris and (len(_MEDLINE_TAG.findall(head)) > 1 or head.strip() == pmid[0]):
        return "medline"
    return "ris" if is_ris else "wos" if _WOS.search(head) else None


def _is_header(line: str, options: ReadOptions) -> bool:
    """Return whether a line is mostly usual column names, and not a sentence that has one."""
    cells = [cell.strip().strip('"') for cell in re.split("[,;\t|]", line)]
    known = sum(is_known(cell, options) for cell in cells)
    terse = len(cells) > 1 and all(len(cell.split()) <= 4 for cell in cells)
    usual = terse and (known > 1 or (known == 1 and " " not in line.strip()))
    return usual or is_exporters_header(cells)


def _is_table(lines: list[str], options: ReadOptions) -> bool:
    """Return whether lines look like rows, so that a table never passes for one long text."""
    if any(_is_header(line, options) for line in lines[:5]):
        return True
    for delimiter in "\t,;|":
        header, *rows = csv.reader(lines[:10], delimiter=delimiter)
        even = rows and {len(row) for row in rows[:-1] or rows} == {len(header)}
        named = all(0 < len(cell.split()) <= 3 for cell in header[1:]) and ", " not in lines[0]
        if even and len(header) > 1 and (named or (delimiter == "\t" and header[0])):
            return True
    return False
