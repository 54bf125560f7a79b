"""SKOS vocabularies in Turtle, N-Triples or RDF/XML."""

from __future__ import annotations

import re
from collections import defaultdict
from typing import Any

import pyoxigraph

from classmark.formats.cells import clean_label, clean_labels
from classmark.formats.source import Source
from classmark.vocabulary.concept import Concept

_SKOS = "http://www.w3.org/2004/02/skos/core#"
_XL = "http://www.w3.org/2008/05/skos-xl#"
_PROPERTIES = {
    "http://www.w3.org/1999/02/22-rdf-syntax-ns#type": "type",
    "http://www.w3.org/2002/07/owl#deprecated": "deprecated",
    **{
        _SKOS + name: name
        for name in ("prefLabel", "altLabel", "hiddenLabel", "broader", "narrower", "notation")
    },
    **{_XL + name: name for name in ("prefLabel", "altLabel", "hiddenLabel", "literalForm")},
}
#: Protégé abbreviates namespaces with entities. Any other could name a file or grow without end.
_RISKY_ENTITY = re.compile(rb"""<!ENTITY(?!\s+[\w.-]+\s+["']https?://[^"'&%<]{0,200}["']\s*>)""")

#: For each property and subject, the objects.
Facts = dict[str, defaultdict[str, list[Any]]]


def read_skos(source: Source, language: str, is_xml: bool) -> list[Concept]:
    facts = _facts(source, is_xml)
    retired = {uri for uri, flags in facts["deprecated"].items() if flags[0].value in ("true", "1")}
    live = {
        uri
        for uri, kinds in facts["type"].items()
        if any(kind.value == _SKOS + "Concept" for kind in kinds)
    } - retired
    parents = {uri: {parent.value for parent in facts["broader"].get(uri, ())} for uri in live}
    for uri, children in facts["narrower"].items():
        for child in children:
            parents.get(child.value, set()).add(uri)

    def names(uri: str, kind: str) -> list[str]:
        """The language asked for comes first, then its variants, no language, and English."""
        literals = [
            literal
            for node in facts[kind].get(uri, ())
            for literal in (
                [node]
                if isinstance(node, pyoxigraph.Literal)
                else facts["literalForm"].get(node.value, ())
            )
        ]
        return [
            text
            for *_, text in sorted(
                (_distance(getattr(n, "language", "") or "", language), n.value) for n in literals
            )
        ]

    concepts = []
    for uri in sorted(live):
        preferred = clean_labels(names(uri, "prefLabel")) or (clean_label(uri),)
        label, *synonyms = clean_labels(
            [*preferred, *names(uri, "altLabel"), *names(uri, "hiddenLabel")]
        )
        notation = min((code.value for code in facts["notation"].get(uri, ())), default=None)
        broader = tuple(sorted(parents[uri] & live - {uri}))
        concepts.append(Concept(uri, label, tuple(synonyms), broader, notation))
    return concepts


def _distance(tag: str, language: str) -> tuple[bool | str, ...]:
    tag, base = tag.lower(), tag.lower().partition("-")[0]
    return tag != language, base != language.partition("-")[0], tag != "", base != "en", tag


def _facts(source: Source, is_xml: bool) -> Facts:
    data = b"".join(source.utf8())
    if is_xml and _RISKY_ENTITY.search(data):
        raise source.error(
            None, "this XML declares entities, which are never loaded. Export it as Turtle."
        )
    if (
        is_xml
        and re.search(rb"<[\w:]*RDF\s", data)
        and not re.search(rb"</[\w:]*RDF\s*>", data[-4096:])
    ):
        raise source.error(None, "the XML ends before its closing tag. It was cut short.")
    syntax = pyoxigraph.RdfFormat.RDF_XML if is_xml else pyoxigraph.RdfFormat.TURTLE
    facts: Facts = {name: defaultdict(list) for name in _PROPERTIES.values()}
    try:
        for triple in pyoxigraph.parse(data, syntax, lenient=True):
            if name := _PROPERTIES.get(triple.predicate.value):
                subject, node = triple.subject, triple.object
                if not isinstance(subject, pyoxigraph.Triple) and not isinstance(
                    node, pyoxigraph.Triple
                ):
                    facts[name][subject.value].append(node)
    except (SyntaxError, ValueError, OSError, MemoryError) as error:
        source.decode(data, 1)
        cause = getattr(error, "msg", error)
        raise source.error(
            getattr(error, "lineno", None), f"this is not valid {syntax.name} ({cause})."
        ) from None
    return facts
