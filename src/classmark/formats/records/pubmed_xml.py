"""PubMed XML: baseline and update files, E-utilities replies, and the older MEDLINE XML."""

from __future__ import annotations

import re
from collections.abc import Iterator

import numpy as np

from classmark.formats import xml
from classmark.formats.outline import Unusual, begin_with, words_of
from classmark.formats.records import pubmed_quick
from classmark.formats.records.citation import Citation, pmid_number
from classmark.formats.records.headings import heading_labels
from classmark.formats.source import Source
from classmark.formats.xml import FIELD, ITEM, Piece
from classmark.values.document import Document

_DELETIONS = ("DeleteCitation", "DeleteDocument")
_RECORDS = ("PubmedArticle", "PubmedBookArticle", "MedlineCitation")
_ENTRIES = ("MedlineCitation", "BookDocument", *_DELETIONS)
_PMID = re.compile(rb"<PMID\b[^>]*>([^<]*)")
_OPENING = re.compile(rf"<({'|'.join(_ENTRIES)})[\s>/]".encode())

_STAR = """<if test="@MajorTopicYN='Y'">*</if><value-of select="."/>"""
_TEMPLATES = f"""
<template match="/"><apply-templates select="list/*"/></template>
<template match="PubmedArticle|PubmedBookArticle">
  <apply-templates select="MedlineCitation|BookDocument"/>
</template>
<template match="DeleteCitation|DeleteDocument">
  <for-each select="PMID">deletion{FIELD}<value-of select="."/>{FIELD * 4}</for-each>
</template>
<template match="MedlineCitation|BookDocument">{FIELD}<value-of select="PMID"/>{FIELD}<choose>
    <when test="Article/ArticleTitle[node()]"><value-of select="Article/ArticleTitle"/></when>
    <when test="ArticleTitle"><value-of select="ArticleTitle"/></when>
    <otherwise><value-of select="Book/BookTitle|Article/VernacularTitle"/></otherwise>
  </choose>{FIELD}<for-each select="Article/Abstract/AbstractText|Abstract/AbstractText">
    <value-of select="."/>{ITEM}</for-each>{FIELD}<for-each select="MeshHeadingList/MeshHeading">
    <for-each select="DescriptorName">{_STAR}</for-each>
    <for-each select="QualifierName">/{_STAR}</for-each>{ITEM}</for-each>{FIELD}</template>
"""


def pieces(source: Source) -> Iterator[Piece]:
    lists = "PubmedArticleSet|PubmedBookArticleSet|MedlineCitationSet|BookDocumentSet"
    root = re.search(r"<([\w:]+)", re.sub(r"(?s)<!--.*?-->", "", source.head()))
    if root and not re.fullmatch("|".join((lists, *_RECORDS, *_ENTRIES)), root[1]):
        raise source.error(
            None,
            f"this XML has the root <{root[1]}>. Only PubMed's XML is read as a corpus: "
            "export the records as CSV, RIS or JSON.",
        )
    return xml.pieces(source, lists, _RECORDS)


def _parsed_fields(piece: Piece) -> tuple[list[list[str]], list[int]]:
    root = piece.parse()
    lines = []
    for element in root.iterchildren("*"):
        line = piece.line + (element.sourceline or 1) - 1
        if element.tag in _DELETIONS:
            lines += [line] * len(element.findall("PMID"))
        elif element.tag in _ENTRIES or (len(element) and element.tag in _RECORDS):
            lines.append(line)
        else:
            raise piece.source.error(
                line, f"<{element.tag}> is not a PubMed record. Export the file again."
            )
    rows = piece.rows(root, _TEMPLATES, 5)
    if len(rows) != len(lines):
        raise piece.source.error(
            piece.line, "a record from here on does not hold one <MedlineCitation>."
        )
    return rows, lines


def citations(piece: Piece) -> list[Citation]:
    try:
        rows, lines = pubmed_quick.fields(piece)
    except Unusual:
        rows, lines = _parsed_fields(piece)
    found = []
    for (deletion, pmid, title, abstract, headings), line in zip(rows, lines, strict=True):
        pmid = pmid.strip()
        if deletion:
            found.append(Citation(pmid, None))
            continue
        labels = heading_labels(headings.split(ITEM), piece.source.options.target)
        document = Document(_tidy(abstract.replace(ITEM, " ")), labels, pmid or None, _tidy(title))
        found.append(Citation(pmid, (document, line)))
    return found


def _tidy(text: str) -> str:
    """Without the line breaks and indents of the XML's layout."""
    return re.sub(r"[ \n\t]+", " ", text).strip() if "\n" in text or "  " in text else text.strip()


def pmids(piece: Piece) -> list[int]:
    """What `citations` would list, from a search of the bytes, which is many times faster."""
    data = piece.data
    tags = np.flatnonzero(np.frombuffer(data, np.uint8) == ord("<"))
    heads = words_of(data)[tags]
    if begin_with(heads, b"<!").any():  # Comments and CDATA can hide tags.
        return _parsed_pmids(piece)
    likely = [begin_with(heads, start) for start in (b"<Medline", b"<BookDoc", b"<Delete")]
    found: list[int] = []
    places = tags[np.any(likely, axis=0)].tolist()
    openings = [tag for at in places if (tag := _OPENING.match(data, at))]
    for tag, stop in zip(
        openings, [*(tag.start() for tag in openings[1:]), len(data)], strict=False
    ):
        if tag[1].startswith(b"Delete"):
            found += (
                pmid_number(_text(pmid), True) for pmid in _PMID.findall(data, tag.end(), stop)
            )
            continue
        pmid = _PMID.search(data, tag.end(), stop)
        if not pmid or data.count(b"<", tag.end(), pmid.start()) or b"&" in pmid[1]:
            # Not the record's first element, so it may be that of a record which this one cites.
            return _parsed_pmids(piece)
        found.append(pmid_number(_text(pmid[1])))
    return found


def _parsed_pmids(piece: Piece) -> list[int]:
    return [pmid_number(entry.pmid, entry.record is None) for entry in citations(piece)]


def _text(pmid: bytes) -> str:
    return pmid.decode(errors="replace").strip()
