"""Controlled vocabularies: MeSH descriptor XML, SKOS, Annif's files, tables and lists of names."""

from __future__ import annotations

import csv
import operator
import os
import re
from collections.abc import Iterable, Iterator
from itertools import repeat
from pathlib import Path
from typing import Any

from classmark.formats.cells import bare_uri, cell_text, clean_label, clean_labels
from classmark.formats.detect import detect
from classmark.formats.options import ReadOptions
from classmark.formats.skos import in_declared_encoding, read_skos
from classmark.formats.source import Source
from classmark.formats.tables.names import key, quoted
from classmark.runtime import collector
from classmark.runtime.errors import InputError
from classmark.vocabulary.concept import Concept, ConceptScheme, Literal

#: A concept and its tree numbers.
Entry = tuple[Concept, list[str]]

_COLUMNS = {
    "id": ("uri", "id", "ui", "descriptorui", "identifier", "code"),
    "label": ("label", "preflabel", "name", "descriptorname", "term", "heading"),
    "synonyms": ("synonyms", "synonym", "altlabel", "altlabels", "entryterms"),
    "definition": ("definition", "scopenote", "description"),
    "broader": ("broader", "parent", "parents"),
    "notation": ("notation",),
    "tree": ("treenumbers", "treenumber"),
    "retired": ("deprecated", "retired"),
    "replaced_by": ("replacedby", "isreplacedby"),
}
_LISTS = ("synonyms", "broader", "tree", "replaced_by")
_IN_A_LANGUAGE = re.compile(r"(?i)(.+?)[_@]([a-z]{2,3}(?:[-_][a-z\d]{2,8})*)")
_TURTLE = re.compile(
    r"(?im)^[ \t]*(@?(prefix|base)\s[^\n]*<|(<[^\s>]*>|_:\w+)\s+(<[^\s>]*>|a)\s+[<\"_])"
)
_JSON_LD = re.compile(r'(?s)\s*[\[{].*?"@(context|graph|id)"\s*:')
#: An id and a tab, or a URI and whatever separator a spreadsheet has put in the tab's place.
_ANNIF = re.compile(
    r'\s*(?P<quote>"?)(?:(?:<[^\s>]+>|\w+://\S+?|urn:\S+?|[\w.:-]*\d[\w.:-]*)(?P=quote) *\t'
    r"|(?:<[^\s>]+>|\w+://\S+?|urn:\S+?)(?P=quote) *(?P<separator>[,;]))"
)


class _VocabularyFile(Source):
    def undecodable(self, line: int | None) -> InputError:
        """`--encoding` is the corpus's, so the usual advice would not help."""
        encoding = self.options.encoding or "UTF-8"
        return self.error(line, f"this is not {encoding} text. Save the vocabulary as UTF-8.")


def read_vocabulary(path: str | os.PathLike[str]) -> ConceptScheme:
    """Return the concepts of a file, with their names in every language."""
    source = in_declared_encoding(_VocabularyFile(str(path), Path(path), ReadOptions()))
    head = source.head()
    with collector.paused():
        if "<DescriptorRecord" in head:
            scheme = _scheme(_descriptors(source), source)
        elif syntax := _rdf_syntax(head, source.suffix):
            scheme = read_skos(source, syntax)
        elif start := _ANNIF.match(head):
            scheme = _scheme(_annif(source, start["separator"], bool(start["quote"])), source)
        elif _is_list(source, head):
            scheme = _scheme(_names(source), source)
        else:
            scheme = _scheme(_table(source), source)
    if scheme.retired.all():
        raise source.error(None, "there are no concepts in this vocabulary.")
    return scheme


def _rdf_syntax(head: str, suffix: str) -> str | None:
    """Return the usual extension of the file's RDF syntax, or None if it is not RDF."""
    if re.match(r"\s*<([?!]|[\w:]*RDF\b)", head):
        return "rdf"
    if suffix == ".jsonld" or _JSON_LD.match(head):
        return "jsonld"
    if suffix in (".trig", ".nq", ".n3"):
        return suffix[1:]
    return "ttl" if suffix in (".ttl", ".nt") or _TURTLE.search(head) else None


def _scheme(entries: Iterable[Entry], source: Source) -> ConceptScheme:
    entries = list(entries)
    owners = {number: c.uri for c, numbers in entries if not c.retired for number in numbers}
    concepts: dict[str, Concept] = {}
    for concept, numbers in entries:
        parents = []
        for number in numbers:
            # A vocabulary cut down to some descriptors may lack the nearest ancestors.
            while (number := number.rpartition(".")[0]) and number not in owners:
                pass
            if number:
                parents.append(owners[number])
        if parents:
            concept = concept._replace(broader=(*concept.broader, *parents))
        first = concepts.setdefault(concept.uri, concept)
        if not first.label:
            concepts[concept.uri] = concept
        elif concept.label and first.label != concept.label:
            one, other = (n if isinstance(n, str) else n[0] for n in (first.label, concept.label))
            message = f"'{concept.uri}' is both '{one}' and '{other}'. Give each its own id."
            raise source.error(None, message)
    concepts.pop("", None)
    for uri in [uri for concept in concepts.values() for uri in concept.replaced_by]:
        concepts.setdefault(uri, Concept(uri, retired=True))
    return ConceptScheme.of(list(concepts.values()))


def _cells(source: Source, separator: str, has_quotes: bool) -> Iterator[list[str]]:
    for line, text in source.lines():
        try:
            yield (
                next(csv.reader([text], delimiter=separator))
                if has_quotes
                else text.split(separator)
            )
        except csv.Error as error:
            raise source.error(line, f"this is not a valid row ({error}).") from None


def _annif(source: Source, separator: str | None, has_quotes: bool) -> Iterator[Entry]:
    for cells in _cells(source, separator or "\t", has_quotes or separator is not None):
        uri, label, notation, *_ = *map(clean_label, cells), "", "", ""
        # Annif leaves a deprecated concept unnamed.
        yield Concept(bare_uri(uri), label, notation=notation, retired=not label), []


def _is_list(source: Source, head: str) -> bool:
    """Return whether a file has one name on each line, and is not a table with columns."""
    if source.suffix in (".json", ".jsonl", ".ndjson") or re.match(r"PAR1|\s*(\[\s*)?\{", head):
        return False
    lines = [line.strip() for line in head.split("\n") if line.strip()][:50]
    if "\0" in head or any("\t" in line for line in lines):
        return False
    if source.suffix == ".csv":
        return not any(re.search("[,;]", re.sub('"[^"]*"', "", line)) for line in lines)
    headers = (re.split("[,;|]", line.replace('"', "")) for line in lines[:5])
    return all(sum(_role(cell)[0] is not None for cell in header) < 2 for header in headers)


def _names(source: Source) -> Iterator[Entry]:
    """A name is its own id. A first line such as `label` is a header."""
    rows = _cells(source, "\t", has_quotes=source.suffix == ".csv")
    lines = [name for name in map(" ".join, rows) if name.strip()]
    role, tag = _role(lines[0]) if lines else (None, "")
    for name in clean_labels(lines[role == "label" :]):
        yield Concept(name, (name, tag)), []


def _descriptors(source: Source) -> Iterator[Entry]:
    from classmark.formats.xml import FIELD, ITEM, chunks
    from classmark.runtime.pool import in_order

    each = f'<for-each select="{{}}"><value-of select="."/>{ITEM}</for-each>{FIELD}'.format
    templates = (
        '<template match="/"><for-each select="list/DescriptorRecord">'
        f'<value-of select="DescriptorUI"/>{FIELD}<value-of select="DescriptorName/String"/>{FIELD}'
        + each("ConceptList/Concept/TermList/Term/String")
        + each("TreeNumberList/TreeNumber")
        + "<value-of select=\"ConceptList/Concept[not(@PreferredConceptYN='N')]/ScopeNote\"/>"
        + f"{FIELD}</for-each></template>"
    )
    parts = chunks(source, "DescriptorRecordSet", ("DescriptorRecord",))
    for rows in in_order(lambda piece: piece.rows(piece.parse(), templates, 5), parts):
        for uri, label, terms, numbers, note in rows:
            if label := clean_label(label):
                synonyms = clean_labels([label, *terms.split(ITEM)])[1:]
                concept = Concept(uri.strip(), label, synonyms, definitions=(clean_label(note),))
                yield concept, numbers.replace(ITEM, " ").split()


def _role(column: str) -> tuple[str | None, str]:
    """Return what a column holds, and the language tag in a name such as `label_pt-BR`."""
    tagged = _IN_A_LANGUAGE.fullmatch(column.strip())
    for name, tag in [(column, ""), *([tagged.groups()] if tagged else [])]:
        for role, names in _COLUMNS.items():
            if key(name) in names and (not tag or role in ("label", "synonyms", "definition")):
                return role, tag.replace("_", "-")
    return None, ""


def _columns(names: list[str]) -> dict[tuple[str | None, str], str]:
    """Return the column for each role and language. Of two rivals, the more usual name wins."""
    order = [name for usual in _COLUMNS.values() for name in usual]
    columns: dict[tuple[str | None, str], str] = {}
    for name in sorted(names, key=lambda name: [*order, key(name)].index(key(name))):
        columns.setdefault(_role(name), name)
    return columns


def _table(source: Source) -> Iterator[Entry]:
    from classmark.formats.reading import table_blocks
    from classmark.formats.tables import arrow

    kind = detect(source)
    for block in table_blocks(
        source, kind if kind in ("xlsx", "parquet", "json", "jsonl", "tsv") else "csv"
    ):
        columns = _columns(block.names)
        if not any(role == "label" for role, _ in columns):
            raise source.error(
                None,
                "a vocabulary table needs a 'label' column, and may have 'id', 'synonyms' and "
                f"'definition'. The columns are {quoted(block.names)}.",
            )
        # For each role and row, the cells of all its columns, each item with its column's tag.
        items: dict[str, list[tuple[Any, ...]]] = dict.fromkeys(_COLUMNS, [()] * len(block.lines))
        for (role, tag), name in columns.items():
            if role:
                cells = map(_items, arrow.values_of(block.column(name)), repeat(role), repeat(tag))
                items[role] = list(map(operator.add, items[role], cells))
        for row in zip(*items.values(), strict=True):
            uris, names, synonyms, definitions, broader, notations, tree, flags, successors = row
            label = names[0] if names else ""
            uri = bare_uri(uris[0]) if uris else label if isinstance(label, str) else label[0]
            retired = not names or "".join(flags).lower() in ("true", "yes", "1", "x")
            concept = Concept(
                uri, label, synonyms, tuple(map(bare_uri, broader)), "".join(notations), names[1:],
                definitions, retired, tuple(map(bare_uri, successors)),
            )  # fmt: skip
            yield concept, list(tree)


def _items(cell: Any, role: str, tag: str) -> tuple[Literal, ...]:
    if isinstance(cell, list):
        texts = clean_labels(map(cell_text, cell))
    elif "|" in (text := cell_text(cell)) and role in _LISTS:
        texts = clean_labels(text.split("|"))
    else:
        texts = (text,) if (text := clean_label(text)) else ()
    return tuple(zip(texts, repeat(tag))) if tag else texts
