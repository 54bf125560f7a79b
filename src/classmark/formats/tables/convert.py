"""Turns the blocks of any table into batches."""

from __future__ import annotations

from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from classmark.analysis.document import Batch
from classmark.arrays.strings import Strings
from classmark.formats import limits
from classmark.formats.cells import cell_text
from classmark.formats.options import ReadOptions, SourceSummary
from classmark.formats.tables import arrow
from classmark.formats.tables.arrow import Block, Column
from classmark.formats.tables.attributes import Attribute, is_free_text
from classmark.formats.tables.labels import RowError, read_labels
from classmark.formats.tables.names import Columns, Layout, is_text, key, quoted
from classmark.runtime.errors import InputError


class Converter:
    """Converts one source's blocks. `attributes` is shared by a corpus's sources."""

    def __init__(
        self, options: ReadOptions, summary: SourceSummary, attributes: dict[str, Attribute]
    ) -> None:
        self._options = options
        self._summary = summary
        self._attributes = attributes
        self._layout: Layout | None = None

    def batch(self, block: Block) -> Batch:
        source, options, count = self._summary.source, self._options, len(block.lines)

        def row_error(row: int, message: str) -> InputError:
            return InputError.at(source, int(block.lines[row]), message)

        # JSON records can bring new keys at any point.
        if self._layout is None or tuple(block.names) != self._summary.columns:
            self._layout = self._choose(block)
        layout = self._layout
        if "json" in self._summary.format and not options.text_columns:
            _refuse_other_text_keys(block, layout, row_error)
        labels, offsets = Strings.blank(0), np.zeros(count + 1, np.int64)
        try:
            if layout.labels and not options.ignore_labels:
                uris = key(layout.labels[0]) == "subjecturis"
                column = block.column(layout.labels[0])
                labels, offsets = read_labels(column, options.label_separator, uris, row_error)
            ids = arrow.to_arrow(_joined(block, layout.id))
            attributes = {
                self._spelling(name): self._attribute(name).read(
                    block.column(name), source, block.delimiter, row_error
                )
                for name in layout.features
            }
            return Batch(
                arrow.to_strings(pc.utf8_trim_whitespace(ids)),
                _joined(block, layout.title),
                _joined(block, layout.text),
                labels,
                offsets,
                attributes,
                source,
                block.lines,
            )
        except pa.ArrowException as error:
            raise InputError.at(source, None, f"a column cannot be read as text: {error}") from None

    def _spelling(self, column: str) -> str:
        """Return one name for a feature, however each file's header writes it."""
        known = (*self._options.feature_columns, *self._attributes)
        if column in known:
            return column
        others = (name for name in known if name not in self._summary.columns)
        return next((name for name in others if key(name) == key(column)), column)

    def _attribute(self, column: str) -> Attribute:
        name = self._spelling(column)
        if name not in self._attributes:
            categorical = key(name) in map(key, self._options.categorical_columns)
            self._attributes[name] = Attribute(name, categorical, self._options.decimal)
        return self._attributes[name]

    def _choose(self, block: Block) -> Layout:
        summary = self._summary
        limits.check_cells(summary.source, 0, len(block.lines), len(block.names))
        columns = Columns(block.names, summary.source)
        layout = columns.layout(self._options)
        if not (layout.title or layout.text or layout.features):
            others = columns.others({*layout.id, *layout.labels})
            prose = [name for name in others if is_free_text(block.column(name))]
            if prose or not others or not (layout.labels or self._options.categorical_columns):
                such = f", such as '{prose[0][:40]}'" if prose else ""
                raise columns.error(
                    f"no column is named as a text column. Name one with --text-column{such} "
                    "(or, for a table of attributes, name the labels with --label-column)."
                )
            layout = replace(layout, features=others)
        if layout.features:
            for name in self._options.categorical_columns:
                columns.named(name, "--categorical-column")
        for role, names in layout.roles().items():
            if twice := [name for name in names if block.names.count(name) > 1]:
                raise columns.error(f"two columns are named '{twice[0]}'. Rename one.")
            if not set(summary.used.get(role, ())) <= set(names):
                raise columns.error(
                    f"early records have their {role} in {quoted(summary.used[role])} and later "
                    f"ones in {quoted(names)}. Use one name throughout."
                )
        summary.columns, summary.used, summary.skipped = (
            tuple(block.names),
            layout.roles(),
            block.skipped,
        )
        return layout


def _refuse_other_text_keys(block: Block, layout: Layout, row_error: RowError) -> None:
    """Refuse a record that would pass as empty, having its text under another key."""
    for name in block.names if layout.text else ():
        if is_text(name) and name not in layout.text:
            empty = _joined(block, layout.text).lengths == 0
            if (strays := empty & (_text(block.column(name)).lengths > 0)).any():
                raise row_error(
                    int(strays.argmax()),
                    f"this record has '{name}' but no {quoted(layout.text)}. "
                    "Name each key that holds text with --text-column.",
                )


def _joined(block: Block, names: tuple[str, ...]) -> Strings:
    parts = [_text(block.column(name)) for name in names]
    if len(parts) <= 1:
        return parts[0] if parts else Strings.blank(len(block.lines))
    joined = pc.binary_join_element_wise(*map(arrow.to_arrow, parts), arrow.text_array(["\n"])[0])
    return arrow.to_strings(pc.ascii_trim(joined, "\n"))


def _text(column: Column) -> Strings:
    """Return a column as text. A list in a cell holds its paragraphs."""
    if isinstance(column, list) or arrow.is_list(column):
        return Strings.of(
            "\n".join(map(cell_text, cell)) if isinstance(cell, list) else cell_text(cell)
            for cell in arrow.values_of(column)
        )
    return arrow.to_strings(column)
