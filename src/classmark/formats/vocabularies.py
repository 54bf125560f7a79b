"""Controlled vocabularies: MeSH descriptor XML, SKOS, Annif's files and plain tables."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from classmark.formats.cells import bare_uri, cell_text, clean_label, clean_labels
from classmark.formats.detect import detect
from classmark.formats.options import ReadOptions
from classmark.formats.source import Source
from classmark.formats.tables.names import key, quoted
from classmark.vocabulary.concept import Concept

#: A concept's uri, label, synonyms, parents' uris, notation and tree numbers.
Entry = tuple[str, str, Iterable[str], Iterable[str], str, list[str]]

_COLUMNS = {
    "id": ("uri", "id", "ui", "descriptorui", "identifier", "code"),
    "label": ("label", "preflabel", "name", "descriptorname", "term", "heading"),
    "synonyms": ("synonyms", "synonym", "altlabel", "altlabels", "entryterms"),
    "broader": ("broader", "parent", "parents"),
    "notation": ("notation",),
    "tree": ("treenumbers", "treenumber"),
}
_TURTLE = re.compile(
    r"(?im)^[ \t]*(@?(prefix|base)\s[^\n]*<|(<[^\s>]*>|_:\w+)\s+(<[^\s>]*>|a)\s+[<\"_])"
)


def read_vocabulary(
    path: str | os.PathLike[str], language: str | None = "en", encoding: str | None = None
) -> list[Concept]:
    """The concepts of a file, each named in `language` where it has such a name."""
    source = Source(str(path), Path(path), ReadOptions(encoding=encoding))
    language = (language or "en").lower()
    head = source.head()
    if "<DescriptorRecord" in head:
        concepts = _concepts(_descriptors(source), source)
    elif (
        (is_xml := bool(re.match(r"\s*<([?!]|[\w:]*RDF\b)", head)))
        or _TURTLE.search(head)
        or source.suffix in (".ttl", ".nt")
    ):
        from classmark.formats.skos import read_skos

        concepts = read_skos(source, language, is_xml)
    elif re.match(r"\s*(<[^\s>]+>|\w+://\S+|urn:\S+|[\w.:-]*\d[\w.:-]*) *\t", head):
        concepts = _concepts(_annif(source), source)
    else:
        concepts = _concepts(_table(source, language), source)
    if not concepts:
        raise source.error(None, "there are no concepts in this vocabulary.")
    return concepts


def _concepts(entries: Iterable[Entry], source: Source) -> list[Concept]:
    named = [
        entry for entry in entries if entry[1].strip()
    ]  # Annif leaves deprecated ones unnamed.
    owners = {number: entry[0] for entry in named for number in entry[5]}
    concepts: dict[str, Concept] = {}
    for uri, label, synonyms, broader, notation, numbers in named:
        label = clean_label(label)
        parents = [*broader]
        for number in numbers:
            # A vocabulary cut down to some descriptors may lack the nearest ancestors.
            while (number := number.rpartition(".")[0]) and number not in owners:
                pass
            if number and owners[number] != uri:
                parents.append(owners[number])
        others = clean_labels([label, *synonyms])[1:] if synonyms else ()
        concept = Concept(uri, label, others, tuple(dict.fromkeys(parents)), notation or None)
        if concepts.setdefault(uri, concept).label != label:
            message = (
                f"'{uri}' is both '{concepts[uri].label}' and '{label}'. Give each its own id."
            )
            raise source.error(None, message)
    return list(concepts.values())


def _annif(source: Source) -> Iterator[Entry]:
    for _, text in source.lines():
        uri, label, notation, *_ = *text.split("\t"), "", ""
        yield bare_uri(uri.strip()), label, (), (), notation.strip(), []


def _descriptors(source: Source) -> Iterator[Entry]:
    from classmark.formats.xml import FIELD, ITEM, chunks
    from classmark.runtime.pool import in_order

    each = f'<for-each select="{{}}"><value-of select="."/>{ITEM}</for-each>{FIELD}'.format
    templates = (
        '<template match="/"><for-each select="list/DescriptorRecord">'
        f'<value-of select="DescriptorUI"/>{FIELD}<value-of select="DescriptorName/String"/>{FIELD}'
        + each("ConceptList/Concept/TermList/Term/String")
        + each("TreeNumberList/TreeNumber")
        + "</for-each></template>"
    )
    parts = chunks(source, "DescriptorRecordSet", ("DescriptorRecord",))
    for rows in in_order(lambda piece: piece.rows(piece.parse(), templates, 4), parts):
        for uri, label, terms, numbers in rows:
            yield uri.strip(), label, terms.split(ITEM), (), "", numbers.replace(ITEM, " ").split()


def _table(source: Source, language: str) -> Iterator[Entry]:
    from classmark.formats.reading import table_blocks
    from classmark.formats.tables import arrow

    kind = detect(source)
    for block in table_blocks(
        source, kind if kind in ("xlsx", "parquet", "json", "jsonl", "tsv") else "csv"
    ):
        found = {role: _first(block.names, names) for role, names in _COLUMNS.items()}
        languages = [
            name for name in block.names if re.fullmatch(r"(?i)label_[a-z]{2,3}(-\w+)?", name)
        ]
        wanted = [
            name for name in languages if name.lower()[6:].split("-")[0] == language.split("-")[0]
        ]
        labelled = list(dict.fromkeys(filter(None, [*wanted, found["label"], *languages])))
        if not labelled:
            raise source.error(
                None,
                "a vocabulary table needs a 'label' column, and may have 'id', 'synonyms' and "
                f"'tree_numbers'. The columns are {quoted(block.names)}.",
            )
        blank = [""] * len(block.lines)
        cells: dict[str, list[Any]] = {
            role: arrow.values_of(block.column(name)) if name else blank
            for role, name in found.items()
        }
        names = zip(*(arrow.to_strings(block.column(name)) for name in labelled), strict=True)
        for given, uri, _, synonyms, broader, notation, tree in zip(
            names, *cells.values(), strict=True
        ):
            label, *translations = given if len(given) == 1 else clean_labels(given) or [""]
            yield (
                bare_uri(cell_text(uri).strip()) or clean_label(label),
                label,
                _items(synonyms) + translations,
                [bare_uri(parent.strip()) for parent in _items(broader)],
                cell_text(notation).strip(),
                [number.strip() for number in _items(tree)],
            )


def _first(columns: list[str], names: tuple[str, ...]) -> str | None:
    return next((column for name in names for column in columns if key(column) == name), None)


def _items(cell: Any) -> list[str]:
    if isinstance(cell, list):
        return list(map(cell_text, cell))
    return cell_text(cell).split("|") if cell else []
