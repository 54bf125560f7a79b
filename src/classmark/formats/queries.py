"""Reads the search queries of a test collection."""

from __future__ import annotations

import os
import re
from pathlib import Path

from classmark.formats.options import ReadOptions
from classmark.formats.records.tagged import smart_fields
from classmark.formats.source import Source

_TOPIC_FIELD = re.compile(
    r"<(num|title|desc)>\s*(?:Number:|Topic:|Description:)?(.*?)(?=</?[a-z]+>|\Z)", re.DOTALL
)
_HEADER = re.compile(r"(q|query[_ -]?|_)?id\t(text|query|title)\s*", re.IGNORECASE)


def read_queries(
    path: str | os.PathLike[str], encoding: str | None = None
) -> list[tuple[str, str]]:
    """Return each query's id and text, from SMART's format, TREC's topics or TSV."""
    source = Source(str(path), Path(path), ReadOptions(encoding=encoding))
    head = source.head().lstrip()
    if head.startswith(".I"):
        queries = [_smart(fields) for fields, _ in smart_fields(source)]
    elif head.startswith("<top>"):
        queries = _topics(source)
    else:
        queries = _tabbed(source)
    if not queries:
        raise source.error(None, "there are no queries in this file.")
    seen = set()
    for identifier, _ in queries:
        if identifier in seen:
            raise source.error(None, f"two queries have the id '{identifier}'. Give each its own.")
        seen.add(identifier)
    return [(identifier, " ".join(text.split())) for identifier, text in queries]


def _smart(fields: dict[str, str]) -> tuple[str, str]:
    # .B is the patient in OHSUMED, but a citation where a query has a title or an author.
    tags = "TW" if "T" in fields or "A" in fields else "BW"
    return fields["I"], " ".join(fields.get(tag, "") for tag in tags)


def _topics(source: Source) -> list[tuple[str, str]]:
    queries = []
    for number, topic in enumerate(source.text().split("<top>")[1:], 1):
        fields = dict(_TOPIC_FIELD.findall(topic))
        if not fields.get("num", "").strip():
            raise source.error(None, f"topic {number} has no <num>.")
        queries.append(
            (fields["num"].strip(), f"{fields.get('title', '')} {fields.get('desc', '')}")
        )
    return queries


def _tabbed(source: Source) -> list[tuple[str, str]]:
    queries: list[tuple[str, str]] = []
    for line, text in source.lines():
        if text.strip() and (queries or not _HEADER.fullmatch(text)):
            identifier, tab, query = text.partition("\t")
            if not tab:
                raise source.error(line, "a query must be an id, a tab and the text.")
            queries.append((identifier.strip(), query))
    return queries
