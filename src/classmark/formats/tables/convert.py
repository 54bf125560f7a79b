"""Turns the blocks of any table into batches."""

from __future__ import annotations

import re
import shlex
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from classmark.analysis.document import Batch
from classmark.analysis.fields import SEPARATOR
from classmark.arrays.strings import Strings
from classmark.formats import limits
from classmark.formats.cells import are_uris, cell_text
from classmark.formats.options import ReadOptions, SourceSummary, no_effect
from classmark.formats.tables import arrow
from classmark.formats.tables.arrow import Block, Column
from classmark.formats.tables.attributes import Attribute, are_numbers, is_free_text
from classmark.formats.tables.labels import LabelReader, RowError
from classmark.formats.tables.names import (
    Columns,
    Layout,
    field_name,
    is_exporters_header,
    is_known,
    is_text,
    key,
    quoted,
)
from classmark.runtime.arrays import Array
from classmark.runtime.errors import InputError

#: How many rows are looked at to tell what a column holds.
_SAMPLE = 200
#: Columns that are long without being about the document's subject.
_CITATION_DETAILS = re.compile(
    "author|citation|affiliation|address|journal|source|publi|funding|references|copyright|rights|"
    "licen|provenance|url|link|file|attachment|labels|scores"
)


class Converter:
    """Converts one source's blocks. `attributes` is shared by a corpus's sources."""

    def __init__(
        self, options: ReadOptions, summary: SourceSummary, attributes: dict[str, Attribute]
    ) -> None:
        self._options = options
        self._summary = summary
        self._attributes = attributes
        self._layout: Layout | None = None
        self._labels = LabelReader(options.label_separator)

    def accepted(self, block: Block) -> Block:
        """Return a block without the rows that Prodigy marks as rejected or skipped."""
        if "answer" not in block.names or self._options.ignore_labels:
            return block
        answers, codes = arrow.distinct(arrow.to_strings(block.column("answer")))
        is_verdict = {"accept", "reject", "ignore", ""}.issuperset(answers)
        if not is_verdict or "answer" in map(key, self._options.label_columns):
            return block
        wanted = np.array([answer in ("accept", "") for answer in answers], bool)[codes]
        self._summary.rejected += int(np.count_nonzero(~wanted))
        return block.rows(wanted)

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
        labels, offsets, negative = Strings.blank(0), np.zeros(count + 1, np.int64), None
        try:
            if layout.labels and not options.ignore_labels:
                labels, offsets, negative = self._labels.read(block, layout, row_error)
                if layout.labels == ("accept",) and "answer" in block.names:
                    # An accepted task with no option chosen says that none applies.
                    negative = np.diff(offsets) == 0
                elif negative is None and "negative" in block.names:
                    marks = arrow.to_strings(block.column("negative"))
                    negative = np.array([mark == "true" for mark in marks]) & (
                        np.diff(offsets) == 0
                    )
            ids = arrow.to_arrow(_joined(block, layout.id))
            read = self._field if layout.title or layout.text else self._feature
            attributes = dict(read(block, name, row_error) for name in layout.features)
            return Batch(
                arrow.to_strings(pc.utf8_trim_whitespace(ids)),
                _joined(block, layout.title),
                _joined(block, layout.text),
                labels,
                offsets,
                attributes,
                source,
                block.lines,
                negative=negative,
            )
        except pa.ArrowException as error:
            raise InputError.at(source, None, f"a column cannot be read as text: {error}") from None

    def _feature(self, block: Block, name: str, row_error: RowError) -> tuple[str, Array | Strings]:
        source, cells = self._summary.source, block.column(name)
        return self._spelling(name), self._attribute(name).read(
            cells, source, block.delimiter, row_error
        )

    def _field(self, block: Block, name: str, row_error: RowError) -> tuple[str, Array | Strings]:
        """Return a field beside the text. It may hold lists, and words among its numbers."""
        options, cells = self._options, block.column(name)
        known = (*options.feature_columns, *options.field_columns)
        spellings = (field_name(n) for n in known if key(field_name(n)) == key(field_name(name)))
        spelling, strings = next(spellings, name), _text(cells, SEPARATOR)
        if key(name) in map(key, options.categorical_columns) or not are_numbers(strings):
            return spelling, strings
        numbers = self._attributes.setdefault(spelling, Attribute(name, False, options.decimal))
        return spelling, numbers.read(cells, self._summary.source, block.delimiter, row_error)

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
        if layout.features and self._options.feature_columns and not self._options.text_columns:
            # Beside named features, a usual name is text only if its cells are not categories.
            usual = (*layout.title, *layout.text)
            if not any(
                key(n) in ("text", "abstract") or is_free_text(block.column(n)) for n in usual
            ):
                layout = replace(layout, title=(), text=())
        others = columns.others({name for names in layout.roles().values() for name in names})
        if summary.format in ("csv", "tsv", "xlsx"):
            _refuse_headless(block, self._options, summary.source)
        is_unnamed = not (layout.title or layout.text or layout.features)
        if (
            is_unnamed
            and summary.format == "table"
            and len(block.names) == 1
            and arrow.is_text(block.columns[0])
            and others
        ):
            layout = replace(layout, text=others)  # A data frame's only column is its text.
        elif is_unnamed:
            prose = [name for name in others if is_free_text(block.column(name))]
            if prose or not others or not (layout.labels or self._options.categorical_columns):
                such = (
                    f", such as '{prose[0][:40]}'"
                    if prose and (layout.labels or " " not in prose[0])
                    else ""
                )
                raise columns.error(
                    f"no column is named as a text column. Name one with --text-column{such} "
                    "(or, for a table of attributes, name the labels with --label-column). If the "
                    "first row is a record, add a header above it."
                )
            layout = replace(layout, features=others)
        elif not (
            self._options.feature_columns or self._options.tables or self._options.text_columns
        ):
            summary.unread = _longer_texts(block, layout, others)
            if summary.unread and not layout.text:
                title, longer = (shlex.quote(n[0]) for n in (layout.title, summary.unread))
                raise columns.error(
                    f"'{summary.unread[0]}' holds longer texts than the title, and is not named as "
                    f"a text column. Pass --text-column {title} --text-column {longer} to read "
                    f"both, or --text-column {title} for the title alone."
                )
        for name in self._options.categorical_columns if layout.features else ():
            columns.named(name, "--categorical-column")
        for option in () if layout.features else ("categorical_columns", "decimal"):
            if self._options.is_stated(option):
                raise no_effect(option, f"{summary.source} is read as text, and not as attributes")
        if not self._options.label_columns:
            layout = replace(layout, labels=_named_classes(block, layout.labels))
        for role, names in layout.roles().items():
            if role != "labels" and (twice := [n for n in names if block.names.count(n) > 1]):
                raise columns.error(f"two columns are named '{twice[0]}'. Rename one.")
            earlier = summary.used.get(role, ())
            if not ({*earlier} <= {*names} or _stems(earlier) == _stems(names)):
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


def _stems(names: tuple[str, ...]) -> set[str]:
    return {name.partition(".")[0] for name in names}


def _named_classes(block: Block, labels: tuple[str, ...]) -> tuple[str, ...]:
    """Return the column such as `label_text` that names a column's class numbers, if any."""
    if len(labels) == 1 and labels[0] not in block.codebooks:
        wanted = (f"{key(labels[0])}text", f"{key(labels[0])}name")
        for name in (name for name in block.names if key(name) in wanted):
            if all(re.fullmatch(r"-?\d*", cell) for cell in _sample(block.column(labels[0]))):
                return (name,)
    return labels


def _sample(column: Column) -> list[str]:
    return [cell.strip() for cell in _text(column[:_SAMPLE])]


def _refuse_headless(block: Block, options: ReadOptions, source: str) -> None:
    """Refuse a table whose first row is a record, since naming its cells would lose that record."""
    known = [name for name in block.names if is_known(name, ReadOptions())]
    if len(known) > 1 or is_exporters_header(block.names):
        return
    pairs = list(zip(block.names, block.columns, strict=True))
    # A label in the first row usually comes again below it, and a column's name does not.
    recurs = [name for name, column in pairs if name and name in _sample(column)]
    values = [name for name in block.names if len(name.split()) > 3 and name[-1] not in "?:)"]
    values += [n for n in block.names if are_uris(n) or re.fullmatch(r"-?\d+\.\d+", n)]
    unnamed = not (known or options.names_columns or options.feature_columns)
    if (unnamed and (recurs or values)) or (values and recurs and set(known) <= set(recurs)):
        raise InputError.at(
            source,
            None,
            "this table has no header: its first row looks like a record. Add a row above it that "
            "names each column, with 'text' for the text and 'label' for the labels.",
        )


def _longer_texts(block: Block, layout: Layout, others: tuple[str, ...]) -> tuple[str, ...]:
    """Return the columns of sentences that are longer than any that is read, longest first."""
    sizes = {
        name: _text(column[:_SAMPLE]).size
        for name, column in zip(block.names, block.columns, strict=True)
        if isinstance(column, list) or arrow.is_text(column) or name in layout.text
    }
    read = max(sizes.get(name, 0) for name in (*layout.title, *layout.text))
    longer = [
        name
        for name in others
        if sizes.get(name, 0) > read
        and not _CITATION_DETAILS.search(key(name))
        and _is_prose(block.column(name))
    ]
    return tuple(sorted(longer, key=lambda name: -sizes[name]))


def _is_prose(column: Column) -> bool:
    """Return whether cells are sentences, and not lists of names, codes or objects."""
    cells = [cell for cell in arrow.values_of(column[:_SAMPLE]) if isinstance(cell, str) and cell]
    words = [word for cell in cells for word in cell.split()[:50]]
    ordinary = sum(word[0].isalpha() and not word[0].isupper() for word in words)
    spaced = len(words) >= 2 * len(cells) or not "".join(words).isascii()
    # Sentences in capitals differ from lists of names by their length and their few commas.
    unlisted = len(words) > 5 * max(len(cells), sum(word[-1] in ",;" for word in words))
    return spaced and (unlisted or 3 * ordinary > len(words)) and is_free_text(column)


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


def _text(column: Column, separator: str = "\n") -> Strings:
    """Return a column as text. A list in a cell holds its paragraphs."""
    if isinstance(column, list) or arrow.is_list(column):
        return Strings.of(
            separator.join(map(cell_text, cell)) if isinstance(cell, list) else cell_text(cell)
            for cell in arrow.values_of(column)
        )
    return arrow.to_strings(column)
