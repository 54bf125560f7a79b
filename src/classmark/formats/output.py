"""Predictions as CSV that is safe to open in a spreadsheet."""

from __future__ import annotations

import csv
import json
import re
from collections.abc import Callable, Iterable, Sequence
from typing import TYPE_CHECKING, TextIO

from classmark.formats.corpus import Corpus
from classmark.formats.tables.names import key, numbered
from classmark.values.document import Batch

if TYPE_CHECKING:
    from classmark.formats.tables.arrow import Block

#: For each document, its labels and their scores.
Predictions = Sequence[Sequence[tuple[str, float]]]

_FORMULA = re.compile(r"[\t\r]|\s*[=+\-@＝＋－＠]")
_NUMBER = re.compile(r"\s*[-+]?[.,]?\d[\d.,]*([eE][-+]?\d+)?%?\s*")
#: A spreadsheet set to another separator starts a new cell after one of these.
_INNER_FORMULA = re.compile(r"[;\t](?=[=+\-@][^;\t]*[(|])")


def safe_cell(text: str) -> str:
    """Text that a spreadsheet would run as a formula gets an apostrophe first. Numbers do not."""
    if not text[:1].isalnum() and _FORMULA.match(text) and not _NUMBER.fullmatch(text):
        text = f"'{text}"
    return _INNER_FORMULA.sub("\\g<0>'", text) if ";" in text or "\t" in text else text


def write_csv(corpus: Corpus, predict: Callable[[Batch], Predictions], stream: TextIO) -> None:
    """Write each record of a corpus, with the labels and scores that `predict` gives it."""
    writer = CsvWriter(stream, corpus.columns())
    for batch, cells in corpus.batches_with_cells():
        writer.write(batch, predict(batch), cells)


class CsvWriter:
    """Writes the header at once, and then rows batch by batch."""

    def __init__(self, stream: TextIO, columns: Sequence[str] = ("id",)) -> None:
        """`columns` are the user's own, from `Corpus.columns`."""
        self._writer = csv.writer(stream, lineterminator="\n")
        self._quoting = csv.writer(stream, lineterminator="\n", quoting=csv.QUOTE_ALL)
        self._columns = numbered(columns)
        self._done = 0
        added, taken = ["labels", "scores"], set(map(key, columns))
        while taken.intersection(map(key, added)):
            added = [f"predicted_{name}" for name in added]
        self._write([[name] for name in (*columns, *added)])

    def write(self, batch: Batch, predictions: Predictions, cells: Block | None = None) -> None:
        own: dict[tuple[str, int], Iterable[str]] = {("id", 0): batch.ids}
        first, self._done = self._done + 1, self._done + len(batch)
        if cells is None:
            own["id", 0] = [name or str(at) for at, name in enumerate(batch.ids, first)]
        else:
            from classmark.formats.tables.arrow import to_strings

            own |= zip(numbered(cells.names), map(to_strings, cells.columns), strict=True)
        columns = [own.get(column, [""] * len(batch)) for column in self._columns]
        labels = [_label_cell([label for label, _ in own]) for own in predictions]
        scores = ["; ".join([f"{score:.4f}" for _, score in own]) for own in predictions]
        self._write([*columns, labels, scores])

    def _write(self, columns: Sequence[Iterable[str]]) -> None:
        safe = [list(map(safe_cell, column)) for column in columns]
        rows = zip(*safe, strict=True)
        # Before Python 3.13 the module leaves a lone carriage return unquoted.
        if not any("\r" in "".join(column) for column in safe):
            self._writer.writerows(rows)
            return
        for row in rows:
            (self._quoting if "\r" in "".join(row) else self._writer).writerow(row)


def _label_cell(labels: list[str]) -> str:
    """Either form reads back: by --label-separator ';', or as a list."""
    return json.dumps(labels, ensure_ascii=False) if ";" in "".join(labels) else "; ".join(labels)
