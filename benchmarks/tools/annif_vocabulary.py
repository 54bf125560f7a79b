"""A corpus's vocabulary in a form that Annif loads."""

import csv
import gzip
import json
from pathlib import Path

from benchmarks.corpora import Corpus

_MESH = "http://id.nlm.nih.gov/mesh/"


def write_vocabulary(corpus: Corpus, folder: Path) -> tuple[Path, dict[str, str]]:
    """The file, and the URI of each label that the corpus spells by name."""
    if corpus.vocabulary is None:
        raise ValueError(f"Annif needs a vocabulary, and {corpus.name} has none")
    content = gzip.decompress(corpus.vocabulary.read_bytes())
    if corpus.labels_are_uris:
        path = folder / corpus.vocabulary.stem
        path.write_bytes(content)
        return path, {}
    lines = content.decode().split("\n")
    descriptors = list(csv.DictReader(lines, delimiter="\t", quoting=csv.QUOTE_NONE))
    path = folder / "mesh.ttl"
    path.write_text(_mesh_as_skos(descriptors), encoding="utf-8")
    return path, {row["label"]: _MESH + row["id"] for row in descriptors}


def _mesh_as_skos(descriptors: list[dict[str, str]]) -> str:
    owners = {number: row["id"] for row in descriptors for number in _items(row["tree_numbers"])}
    lines = ["@prefix skos: <http://www.w3.org/2004/02/skos/core#> ."]
    for row in descriptors:
        above = {number.rpartition(".")[0] for number in _items(row["tree_numbers"])}
        facts = ["a skos:Concept", f"skos:prefLabel {_literal(row['label'])}"]
        facts += [f"skos:altLabel {_literal(name)}" for name in _items(row["synonyms"])]
        facts += [f"skos:broader <{_MESH}{owners[each]}>" for each in sorted(above & owners.keys())]
        lines.append(f"<{_MESH}{row['id']}> {' ; '.join(facts)} .")
    return "\n".join(lines) + "\n"


def _items(cell: str) -> list[str]:
    return cell.split("|") if cell else []


def _literal(text: str) -> str:
    return f"{json.dumps(text, ensure_ascii=False)}@en"
