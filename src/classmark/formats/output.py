"""Writes predictions as CSV that is safe to open in a spreadsheet, or as MEDLINE records."""

from __future__ import annotations

import csv
import json
import re
from collections.abc import Callable, Iterable, Sequence
from itertools import count
from typing import TYPE_CHECKING, TextIO

from classmark.analysis.document import Batch
from classmark.formats.corpus import Corpus
from classmark.formats.reading import PUBMED
from classmark.formats.tables.names import key, numbered
from classmark.vocabulary.mesh import as_medline

if TYPE_CHECKING:
    from classmark.formats.tables.arrow import Block

#: For each document, its labels and their scores.
Predictions = Sequence[Sequence[tuple[str, float]]]

_FORMULA = re.compile(r"[\t\r]|\s*[=+\-@＝＋－＠]")
_NUMBER = re.compile(r"\s*[-+]?[.,]?\d[\d.,]*([eE][-+]?\d+)?%?\s*")
#: A spreadsheet set to another separator starts a new cell after one of these.
_INNER_FORMULA = re.compile(r"[;\t](?=[=+\-@][^;\t]*[(|])")
_PMID = re.compile(r"[1-9]\d{0,8}", re.ASCII)
_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028\u2029]+")


def safe_cell(text: str) -> str:
    """Return a cell with an apostrophe before text that a spreadsheet would run as a formula."""
    if not text[:1].isalnum() and _FORMULA.match(text) and not _NUMBER.fullmatch(text):
        text = f"'{text}"
    return _INNER_FORMULA.sub("\\g<0>'", text) if ";" in text or "\t" in text else text


def write_csv(corpus: Corpus, predict: Callable[[Batch], Predictions], stream: TextIO) -> None:
    """Write each record of a corpus, with the labels and scores that `predict` gives it.

    A table keeps its columns. Other records have their id, and their position too if some of the
    first have no id.
    """
    from classmark.formats.tables.arrow import to_strings

    names = corpus.columns()
    added, taken = ["labels", "scores"], set(map(key, names))
    while taken.intersection(map(key, added)):
        added = [f"predicted_{name}" for name in added]
    written = 0
    for batch, cells in corpus.batches_with_cells():
        predictions = predict(batch)
        if not written:
            if cells is None and not batch.ids.lengths.all() and "position" not in taken:
                added.append("position")
            _write_columns(stream, [[name] for name in (*names, *added)])
        originals: dict[tuple[str, int], Iterable[str]] = {("id", 0): batch.ids}
        if cells is not None:
            originals |= zip(numbered(cells.names), map(to_strings, cells.columns), strict=True)
        results: list[Iterable[str]] = [
            [_label_cell([label for label, _ in labels]) for labels in predictions],
            ["; ".join([f"{score:.4f}" for _, score in labels]) for labels in predictions],
            map(str, range(written + 1, written + 1 + len(batch))),
        ]
        columns = [originals.get(column, [""] * len(batch)) for column in numbered(names)]
        _write_columns(stream, columns + results[: len(added)])
        written += len(batch)
    if not written:
        _write_columns(stream, [[name] for name in (*names, *added)])


def _write_columns(stream: TextIO, columns: Sequence[Iterable[str]]) -> None:
    safe = [list(map(safe_cell, column)) for column in columns]
    rows, writer = zip(*safe, strict=True), csv.writer(stream, lineterminator="\n")
    # Before Python 3.13 the module leaves a lone carriage return unquoted.
    if not any("\r" in "".join(column) for column in safe):
        writer.writerows(rows)
        return
    quoting = csv.writer(stream, lineterminator="\n", quoting=csv.QUOTE_ALL)
    for row in rows:
        (quoting if "\r" in "".join(row) else writer).writerow(row)


def _label_cell(labels: list[str]) -> str:
    """Return labels as a cell that reads back, either by --label-separator ';' or as a list."""
    return json.dumps(labels, ensure_ascii=False) if ";" in "".join(labels) else "; ".join(labels)


def write_medline(corpus: Corpus, predict: Callable[[Batch], Predictions], stream: TextIO) -> None:
    """Write a MEDLINE record of headings for each record of a corpus.

    Only an id that its source calls a PMID goes under `PMID`. Any other record gets its title, and
    its id under `OID` (other id) or else its position under `GN` (general note).
    """
    positions = count(1)
    for batch, cells in corpus.batches_with_cells():
        pmids = _stated_pmids(corpus, batch, cells)
        rows = zip(pmids, batch.ids, batch.titles, predict(batch), positions, strict=False)
        for pmid, identifier, title, labels, position in rows:
            if _PMID.fullmatch(pmid.strip()):
                fields = [("PMID", pmid)]
            elif re.fullmatch(r"PMC\d+", identifier):
                fields = [("PMC", identifier)]
            else:
                name = ("OID", identifier) if identifier else ("GN", f"Input record {position}")
                fields = [name, ("TI", title)]
            fields += [("MH", heading) for heading in as_medline(label for label, _ in labels)]
            lines = [f"{tag:4}- {_one_line(value)}\n" for tag, value in fields if value]
            stream.write("".join(lines) + "\n")


def _stated_pmids(corpus: Corpus, batch: Batch, cells: Block | None) -> Iterable[str]:
    """Return what the source gives as each record's PMID, or "" where it gives none."""
    if cells is not None:
        from classmark.formats.tables.arrow import to_strings

        for name in cells.names:
            if key(name) in ("pmid", "pubmedid"):
                return to_strings(cells.column(name))
    elif any(s.source == batch.source and s.format in PUBMED for s in corpus.summary()):
        return batch.ids
    return [""] * len(batch)


def _one_line(value: str) -> str:
    return _CONTROL.sub(" ", value).strip()
