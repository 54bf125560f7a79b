"""The fields of ordinary PubMed articles, from an outline of the XML."""

from __future__ import annotations

import re
from itertools import pairwise

import numpy as np

from classmark.base.arrays import Array
from classmark.formats.outline import Elements, Outline, Unusual, plain_text, word
from classmark.formats.xml import FIELD, ITEM, Piece

_MAJOR = re.compile(rb"""\sMajorTopicYN\s*=\s*["']Y["']""")
#: How an opening tag nearly always ends.
_YES, _NO = word(b'icYN="Y"'), word(b'icYN="N"')
_ITEM = ITEM.encode()
_HEADING_MARKS = np.array([_ITEM, _ITEM + b"*", b"/", b"/*"], object)


def fields(piece: Piece) -> tuple[list[list[str]], list[int]]:
    """The fields that `pubmed_xml` would get from lxml, and each record's line."""
    if piece.encoding != "utf-8":
        raise Unusual
    outline = Outline(piece.data)
    records = outline.records("PubmedArticle")

    def one_each(parents: Elements, name: str) -> Elements:
        found = outline.children(parents, name)
        if not np.array_equal(found.records, records.records):
            raise Unusual
        return found

    citations = one_each(records, "MedlineCitation")
    articles = one_each(citations, "Article")
    titles = outline.contents(one_each(articles, "ArticleTitle").tags)
    if not all(titles):
        others = outline.children(articles, "VernacularTitle")
        for record, title in zip(
            others.records.tolist(), outline.contents(others.tags), strict=True
        ):
            titles[record] = titles[record] or title
    sections = outline.children(outline.children(articles, "Abstract"), "AbstractText")
    columns = (
        outline.contents(one_each(citations, "PMID").tags),
        titles,
        _gathered(outline, sections, [_ITEM] * len(sections.tags), len(titles)),
        _headings(outline, citations, piece.source.options.target),
    )
    texts = [plain_text(FIELD.encode().join(column)).split(FIELD) for column in columns]
    if any(len(column) != len(titles) for column in texts):
        raise Unusual
    breaks = np.frombuffer(piece.data, np.uint8) == ord("\n")
    spans = pairwise([0, *outline.starts[records.tags].tolist()])
    lines = piece.line + np.cumsum([np.count_nonzero(breaks[start:stop]) for start, stop in spans])
    return [["", *row] for row in zip(*texts, strict=True)], lines.tolist()


def _headings(outline: Outline, citations: Elements, target: str) -> list[bytes]:
    headings = outline.children(outline.children(citations, "MeshHeadingList"), "MeshHeading")
    descriptors = outline.children(headings, "DescriptorName")
    if not np.array_equal(descriptors.tags, headings.tags + 1):
        raise Unusual
    if target == "descriptors":
        return _gathered(outline, descriptors, [_ITEM] * len(headings.tags), len(citations.tags))
    qualifiers = outline.children(headings, "QualifierName")
    tags = np.concatenate([descriptors.tags, qualifiers.tags])
    order = np.argsort(tags, kind="stable")
    names = Elements(tags[order], np.concatenate([descriptors.records, qualifiers.records])[order])
    marks = _HEADING_MARKS[2 * (order >= len(descriptors.tags)) + _major(outline, names.tags)]
    return _gathered(outline, names, marks.tolist(), len(citations.tags))


def _major(outline: Outline, tags: Array) -> Array:
    starts, ends = outline.starts[tags], outline.ends[tags]
    endings = outline.words[ends - 8]
    major: Array = endings == _YES
    for at in np.flatnonzero(~major & (endings != _NO)).tolist():
        major[at] = bool(_MAJOR.search(outline.data, starts[at], ends[at]))
    return major


def _gathered(outline: Outline, elements: Elements, marks: list[bytes], count: int) -> list[bytes]:
    """For each record, the contents of its elements, each after its mark."""
    parts = marks * 2
    parts[::2], parts[1::2] = marks, outline.contents(elements.tags)
    edges = 2 * np.searchsorted(elements.records, np.arange(count + 1))
    return [b"".join(parts[start:stop]) for start, stop in pairwise(edges.tolist())]
