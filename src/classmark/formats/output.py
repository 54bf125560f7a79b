"""Predictions as CSV that is safe to open in a spreadsheet."""

from __future__ import annotations

import csv
import json
import re
from collections.abc import Callable, Iterable, Sequence
from typing import TYPE_CHECKING, TextIO

from classmark.formats.cells import cell_text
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
_INNER_FORMULA = re.compile(r"(?<=[;\t])(?=[=+\-@][^;\t]*[(|])")


def safe_cell(text: str) -> str:
    """Text that a spreadsheet would run as a formula gets an apostrophe first. Numbers do not."""
    if _FORMULA.match(text) and not _NUMBER.fullmatch(text):
        text = f"'{text}"
    return _INNER_FORMULA.sub("'", text) if ";" in text or "\t" in text else text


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
        self._write([*columns, *added])

    def write(self, batch: Batch, predictions: Predictions, cells: Block | None = None) -> None:
        own: dict[tuple[str, int], Iterable[str]] = {("id", 0): batch.ids}
        first, self._done = self._done + 1, self._done + len(batch)
        if cells is None:
            own["id", 0] = [name or str(at) for at, name in enumerate(batch.ids, first)]
        else:
            from classmark.formats.tables.arrow import to_strings

            own |= zip(numbered(cells.names), map(to_strings, cells.columns), strict=True)
        columns = [own.get(column, [""] * len(batch)) for column in self._columns]
        for *row, scored in zip(*columns, predictions, strict=True):
            labels = [cell_text(label) for label, _ in scored]
            # Either form reads back: by --label-separator ';', or as a list.
            plain = not any(";" in label for label in labels)
            joined = "; ".join(labels) if plain else json.dumps(labels, ensure_ascii=False)
            self._write([*row, joined, "; ".join(f"{score:.4f}" for _, score in scored)])

    def _write(self, row: Sequence[str]) -> None:
        cells = list(map(safe_cell, row))
        # Before Python 3.13 the module leaves a lone carriage return unquoted.
        (self._quoting if any("\r" in cell for cell in cells) else self._writer).writerow(cells)
