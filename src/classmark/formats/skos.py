"""SKOS vocabularies in Turtle, N-Triples, RDF/XML or JSON-LD.

One pass over the triples fills columns of node numbers and texts. All that follows is done on
those columns, so time and memory grow in step with the file.
"""

from __future__ import annotations

import codecs
import io
import re
from array import array
from collections import defaultdict
from dataclasses import replace
from itertools import count

import numpy as np
import pyoxigraph
from pyoxigraph import RdfFormat

from classmark.arrays.rows import Rows
from classmark.arrays.strings import Strings
from classmark.formats import limits
from classmark.formats.cells import clean_label
from classmark.formats.source import Source
from classmark.runtime.arrays import Array, offsets_of
from classmark.vocabulary.concept import ConceptScheme, Literals

_SKOS = "http://www.w3.org/2004/02/skos/core#"
_XL = "http://www.w3.org/2008/05/skos-xl#"
_RDF = "http://www.w3.org/1999/02/22-rdf-syntax-ns#"
_RDFS = "http://www.w3.org/2000/01/rdf-schema#"
_TERMS = "http://purl.org/dc/terms/"
#: The properties that are read, and the column that each fills.
_PROPERTIES = {
    _RDF + "type": "type",
    _RDF + "value": "value",
    _XL + "literalForm": "value",
    _RDFS + "label": "label",
    _RDFS + "subClassOf": "subClassOf",
    "http://www.w3.org/2002/07/owl#deprecated": "deprecated",
    _TERMS + "isReplacedBy": "isReplacedBy",
    _TERMS + "replaces": "replaces",
    **{_SKOS + name: name for name in ("broader", "narrower", "notation")},
    **{_SKOS + name: name for name in ("definition", "scopeNote")},
    **{space + "prefLabel": "prefLabel" for space in (_SKOS, _XL)},
    **{space + name: "altLabel" for space in (_SKOS, _XL) for name in ("altLabel", "hiddenLabel")},
}
#: Protégé abbreviates namespaces with entities. Any other could name a file or grow without end.
_RISKY_ENTITY = re.compile(rb"""<!ENTITY(?!\s+[\w.-]+\s+["']https?://[^"'&%<]{0,200}["']\s*>)""")
_DECLARED = re.compile(rb"""(\s*<\?xml[^>]*encoding\s*=\s*["'])([\w.:-]+)""")


class _Property:
    """One property's triples: links from node to node, and literals with their language."""

    def __init__(self) -> None:
        self.links, self.subjects, self.languages = array("i"), array("i"), array("i")
        self.texts: list[str] = []


class _Graph:
    """The triples of the properties that are read. Nodes and tags are numbered as they come."""

    def __init__(self, quads: pyoxigraph.QuadParser) -> None:
        nodes: dict[str, int] = defaultdict(count().__next__)
        tags: dict[str | None, int] = defaultdict(count().__next__)
        self._properties = {name: _Property() for name in _PROPERTIES.values()}
        by_uri = {uri: self._properties[name] for uri, name in _PROPERTIES.items()}
        for quad in quads:
            if (column := by_uri.get(quad.predicate.value)) is None:
                continue
            subject, node = quad.subject, quad.object
            if isinstance(subject, pyoxigraph.Triple) or isinstance(node, pyoxigraph.Triple):
                continue
            if not isinstance(node, pyoxigraph.Literal):
                column.links.extend((nodes[subject.value], nodes[node.value]))
            elif text := clean_label(node.value):
                column.subjects.append(nodes[subject.value])
                column.languages.append(tags[node.language])
                column.texts.append(text)
        self.concept_class = nodes[_SKOS + "Concept"]
        self.uris = list(nodes)
        self._tags = tuple(dict.fromkeys((tag or "").lower() for tag in tags))
        self._tag_numbers = np.array([self._tags.index((t or "").lower()) for t in tags], np.int32)
        self._values = self._literals("value")

    def links(self, name: str) -> Array:
        """Return a property's (subject, object) pairs of nodes."""
        return np.array(self._properties[name].links, np.int64).reshape(-1, 2)

    def literals(self, name: str) -> Literals:
        """Return a property's texts by node, also where a node such as SKOS-XL's holds them."""
        literals, (subjects, holders) = self._literals(name), self.links(name).T
        if not len(holders):
            return literals
        offsets = offsets_of(np.bincount(self._values.concepts, minlength=len(self.uris)))
        held = Rows(offsets, np.arange(len(self._values)), None, len(self._values)).take(holders)
        values = self._values.take(held.ids)
        return literals.joined(replace(values, concepts=held.per_entry(subjects).astype(np.int32)))

    def _literals(self, name: str) -> Literals:
        column = self._properties[name]
        texts, column.texts = Strings.of(column.texts), []
        subjects = np.array(column.subjects, np.int32)
        languages = self._tag_numbers[np.array(column.languages, np.int32)]
        literals = Literals(texts, subjects, languages, self._tags)
        return literals.take(np.argsort(subjects, kind="stable"))


def read_skos(source: Source, syntax: str) -> ConceptScheme:
    """Return the concepts, in order of their uris. `syntax` is an extension such as `ttl`."""
    graph = _parse(source, RdfFormat.from_extension(syntax) or RdfFormat.TURTLE)
    typed, retired, replacements = _concept_nodes(graph)
    nodes = sorted(np.flatnonzero(typed | retired).tolist(), key=graph.uris.__getitem__)
    numbers = np.full(len(graph.uris), -1, np.int64)
    numbers[nodes] = np.arange(len(nodes))

    def literals(name: str) -> Literals:
        return graph.literals(name).renumbered(numbers)

    parents = np.concatenate([graph.links("broader"), graph.links("narrower")[:, ::-1]])
    notations = _in_text_order(literals("notation"))
    return ConceptScheme(
        uris=Strings.of(map(graph.uris.__getitem__, nodes)),
        notations=notations.shown(Strings.blank(len(nodes))),
        preferred=_in_text_order(literals("prefLabel")).joined(_in_text_order(literals("label"))),
        alternative=literals("altLabel"),
        definitions=_one_for_each_language(literals("definition").joined(literals("scopeNote"))),
        broader=_rows(numbers[parents[~retired[parents[:, 1]]]], len(nodes)),
        replacements=_rows(numbers[replacements], len(nodes)),
        retired=retired[nodes],
        merged=np.zeros(len(nodes), np.bool_),
    )


def _concept_nodes(graph: _Graph) -> tuple[Array, Array, Array]:
    """Return masks of the nodes typed as concepts and of the retired, and (old, new) pairs."""
    subclasses = defaultdict(list)
    for subclass, parent in graph.links("subClassOf").tolist():
        subclasses[parent].append(subclass)
    classes = [graph.concept_class]
    for parent in classes:
        classes += subclasses.pop(parent, ())
    typed, retired = np.zeros((2, len(graph.uris)), np.bool_)
    instances, types = graph.links("type").T
    typed[instances[np.isin(types, classes)]] = True

    # Publishers often take the type away from a concept that they retire.
    flags = graph.literals("deprecated")
    retired[flags.concepts[[flag.lower() in ("true", "1") for flag in flags.texts]]] = True
    replaced_by, replaces = graph.links("isReplacedBy"), graph.links("replaces")[:, ::-1]
    # A new concept may say that it replaces part of one that stays in use.
    replaces = replaces[(retired | ~typed)[replaces[:, 0]]]
    pairs = np.concatenate([replaced_by, replaces])
    pairs = pairs[pairs[:, 0] != pairs[:, 1]]
    retired[pairs[:, 0]] = True
    # A replacement outside the vocabulary is kept as a dead end, so that a split is seen as one.
    retired[pairs[:, 1]] |= ~typed[pairs[:, 1]]
    return typed, retired, pairs


def _rows(pairs: Array, size: int) -> Rows:
    """Return (from, to) pairs as rows, without loops, repeats and ends numbered -1."""
    starts, ends = pairs[(pairs.min(axis=1) >= 0) & (pairs[:, 0] != pairs[:, 1])].T
    starts, ends = np.divmod(np.unique(starts * size + ends), max(size, 1))
    return Rows(offsets_of(np.bincount(starts, minlength=size)), ends, None, size)


def _by_language(literals: Literals) -> tuple[Literals, list[tuple[int, int]]]:
    """Sort each concept's texts by language. Also return the runs of several in one language."""
    keys = literals.concepts.astype(np.int64) * len(literals.tags) + literals.languages
    _, starts, sizes = np.unique(np.sort(keys), return_index=True, return_counts=True)
    runs = zip(starts[sizes > 1].tolist(), (starts + sizes)[sizes > 1].tolist(), strict=True)
    return literals.take(np.argsort(keys, kind="stable")), list(runs)


def _in_text_order(literals: Literals) -> Literals:
    """Triples have no order, so the choice among rival names must not rest on theirs."""
    literals, runs = _by_language(literals)
    rows = np.arange(len(literals))
    for start, stop in runs:
        rows[start:stop] = sorted(range(start, stop), key=literals.texts.__getitem__)
    return literals.take(rows)


def _one_for_each_language(notes: Literals) -> Literals:
    notes, runs = _by_language(notes)
    rows, joined = np.arange(len(notes)), []
    for number, (start, stop) in enumerate(runs, len(notes)):
        joined.append(" ".join(dict.fromkeys(notes.texts.slice(slice(start, stop)))))
        rows[start:stop] = [number] + [-1] * (stop - start - 1)
    kept = rows >= 0
    texts = Strings.concatenate([notes.texts, Strings.of(joined)]).take(rows[kept])
    return Literals(texts, notes.concepts[kept], notes.languages[kept], notes.tags)


def in_declared_encoding(source: Source) -> Source:
    """Return the source with the encoding that it declares, if it is XML and none was given."""
    start = next(source.quiet().raw(1024), b"")
    if start.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        encoding = "utf-16" if start.decode("utf-16", "replace").startswith("<") else None
    else:
        declared = _DECLARED.match(start)
        encoding = declared[2].decode() if declared and declared[2][:3].lower() != b"utf" else None
    if source.options.encoding or not encoding:
        return source
    try:
        b"<".decode(encoding, "replace")
    except (LookupError, UnicodeError):
        raise source.error(1, f"the encoding '{encoding}' is unknown. Save it as UTF-8.") from None
    return replace(source, options=source.options.changed(encoding=encoding))


def _parse(source: Source, syntax: RdfFormat) -> _Graph:
    content = io.BytesIO()
    for block in source.utf8():
        declared = None if content.tell() else _DECLARED.match(block)
        content.write(declared[1] + b"UTF-8" + block[declared.end() :] if declared else block)
    if syntax == RdfFormat.RDF_XML:
        _check_xml(source, content.getvalue())
    elif syntax == RdfFormat.JSON_LD and _json_depth(content.getvalue()) > limits.NESTING:
        raise source.error(
            None, f"this is nested deeper than the limit of {limits.NESTING} levels."
        )
    content.seek(0)
    try:
        return _Graph(pyoxigraph.parse(content, syntax, lenient=True))
    except (SyntaxError, ValueError, OSError, MemoryError) as error:
        source.decode(content.getvalue(), 1)
        cause = getattr(error, "msg", str(error))
        message = f"this is not valid {syntax.name} ({cause})."
        if "remote context" in cause:
            message = (
                "its @context is at another address, and nothing is fetched. "
                "Put the context in the file, or export it as Turtle."
            )
        raise source.error(getattr(error, "lineno", None), message) from None


def _json_depth(content: bytes) -> int:
    """Return how deeply brackets nest, since the parser's memory grows with the square of that."""
    unescaped = content.replace(b"\\\\", b"").replace(b'\\"', b"")
    marks = unescaped.translate(None, bytes(set(range(256)) - set(b'"[]{}')))
    codes = np.frombuffer(marks, np.uint8)
    quotes = codes == ord('"')
    brackets = codes[~(np.logical_xor.accumulate(quotes) | quotes)]
    return int(np.cumsum(np.where(np.isin(brackets, list(b"[{")), 1, -1)).max(initial=0))


def _check_xml(source: Source, content: bytes) -> None:
    if _RISKY_ENTITY.search(content):
        raise source.error(
            None, "this XML declares entities, which are never loaded. Export it as Turtle."
        )
    if re.search(rb"<[\w:]*RDF\s", content) and not re.search(rb"</[\w:]*RDF\s*>", content[-4096:]):
        raise source.error(None, "the XML ends before its closing tag. It was cut short.")
