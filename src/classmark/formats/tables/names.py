"""Finds a table's header and separator, and the columns of its ids, titles, texts and labels."""

from __future__ import annotations

import csv
import io
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import count, islice

from classmark.formats.cells import clean_label
from classmark.formats.options import ReadOptions
from classmark.runtime.errors import InputError, did_you_mean
from classmark.runtime.phrases import listed

# Each role's names in tiers: a later tier counts only when no column has an earlier name.
_ID = ("id", "documentid docid pmid", "identifier recordid ticketid articleid uid uuid issuekey")
_TITLE = ("title", "headline articletitle documenttitle metadatatitle")
_TEXT = (
    "text",
    "abstract abstracttext abstractnote body content contents description fulltext message",
    "document sentence review reviewtext comment question utterance tweet query summary",
)
_LABELS = (
    "labels label",
    "subjecturis",
    "category categories class classes target tags tag subjects topic topics intent "
    "mesh meshterms meshheadings meshmajor",
    "keywords headings descriptors sentiment classification labelname labeluri categoryname",
)
_KNOWN = {*" ".join((*_ID, *_TITLE, *_TEXT, *_LABELS)).split(), "subject"}
#: Beside these, as in mail and tickets, "subject" is a title and not a librarian's subject.
_LETTERS = {"body", "message", "description", "content"}


def key(name: str) -> str:
    return re.sub(r"[\s_.\-\ufeff]+", "", clean_label(name).casefold())


def is_known(name: str, options: ReadOptions) -> bool:
    if len(name) > 300:
        return False
    named = (*options.text_columns, *options.feature_columns, options.label_column)
    return key(name) in _KNOWN or key(name) in {key(column) for column in named if column}


def is_identifier(name: str) -> bool:
    return key(name) in " ".join(_ID).split()


def is_text(name: str) -> bool:
    return key(name) in " ".join(_TEXT[:2]).split()


def numbered(names: Sequence[str]) -> list[tuple[str, int]]:
    """Return each name with how often it came before, since a header may repeat one."""
    counts: defaultdict[str, Iterator[int]] = defaultdict(count)
    return [(name, next(counts[name])) for name in names]


def quoted(columns: Sequence[str]) -> str:
    return listed([f"'{column[:40]}'" for column in columns], 40)


@dataclass(frozen=True, slots=True)
class Layout:
    """The columns for each role."""

    id: tuple[str, ...] = ()
    title: tuple[str, ...] = ()
    text: tuple[str, ...] = ()
    labels: tuple[str, ...] = ()
    features: tuple[str, ...] = ()

    def roles(self) -> dict[str, tuple[str, ...]]:
        return {role: names for role in self.__slots__ if (names := getattr(self, role))}


class Columns:
    """A table's column names, matched without regard to case, spaces or underscores."""

    def __init__(self, names: Sequence[str], source: str) -> None:
        self._keys = {name: key(name) for name in names}
        self._source = source

    def layout(self, options: ReadOptions) -> Layout:
        """Return each role's columns. With no title, text or features, the cells decide."""
        identifier = self.named(options.id_column or None, "--id-column")
        labels = self.named(options.label_column, "--label-column", options.ignore_labels)
        text = self._all(options.text_columns, "--text-column")
        features = self._all(options.feature_columns, "--feature-column")
        taken = {*identifier, *labels, *text, *features}
        if options.id_column is None:
            identifier = self._usual(_ID, taken)[:1]
        if not options.label_column:
            labels = self._usual(_LABELS, taken)
            # What `predict` wrote must not be learned in place of the user's own column.
            if {"labels", "scores"} <= set(self._keys.values()):
                labels += self._usual(_LABELS, {*taken, *labels})
        title: tuple[str, ...] = ()
        if text:
            title = self._usual(_TITLE, set(self._keys) - set(text))[:1]
            text = tuple(name for name in text if name not in title)
        elif not (features or options.tables):
            title, text = self._usual(_TITLE, taken)[:1], self._usual(_TEXT, taken)
        subject = self._usual(("subject",), taken) if text or title else ()
        letter = any(self._keys[name] in _LETTERS for name in text)
        if subject and not (labels or options.label_column) and (title or not letter):
            labels = subject
        elif not (title or options.text_columns or features or options.tables):
            title = self._usual(("subject", "summary"), {*taken, *text})[:1]
        if len(labels) > 1 and not options.ignore_labels:
            message = f"{quoted(labels)} could each hold the labels. Choose with --label-column."
            raise InputError.at(self._source, None, message)
        if options.tables and not features:
            features = self.others({*identifier, *labels, *title, *text})
        return Layout(identifier, title, text, labels, features)

    def others(self, taken: set[str]) -> tuple[str, ...]:
        # A column with no name is a data frame's row numbers, which would leak the file's order.
        unnamed = re.compile(r"(unnamed:\d+|indexlevel\d+)?")
        return tuple(
            n for n, k in self._keys.items() if n not in taken and not unnamed.fullmatch(k)
        )

    def named(self, name: str | None, option: str, optional: bool = False) -> tuple[str, ...]:
        if name is None:
            return ()
        name = str(name)
        matches = (
            [name] if name in self._keys else [n for n, k in self._keys.items() if k == key(name)]
        )
        if not matches and not optional:
            raise self.error(
                f"there is no column '{name}' for {option}.{did_you_mean(name, self._keys)}"
            )
        return tuple(matches[:1])

    def error(self, problem: str) -> InputError:
        return InputError.at(
            self._source, None, f"{problem} The columns are {quoted(list(self._keys))}."
        )

    def _all(self, names: Sequence[str], option: str) -> tuple[str, ...]:
        return tuple(dict.fromkeys(column for name in names for column in self.named(name, option)))

    def _usual(self, tiers: Sequence[str], taken: set[str]) -> tuple[str, ...]:
        for tier in map(str.split, tiers):
            matches = [name for name, k in self._keys.items() if k in tier and name not in taken]
            if matches:
                # In the tier's order, so that the order of the columns changes nothing.
                return tuple(sorted(matches, key=lambda name: tier.index(self._keys[name])))
        return ()


HEADER_ROWS = 20
#: Stands for the separator of a file with one column, whose commas are text.
NO_DELIMITER = "\x1f"


def find_header(rows: Sequence[Sequence[str]], options: ReadOptions) -> int:
    """Return the header's place. A row is skipped only for a wider one or a plain header."""
    widths = [sum(bool(cell.strip()) for cell in row) for row in rows]
    known = [sum(is_known(cell, options) for cell in row) for row in rows]
    first = next((at for at, width in enumerate(widths) if width), 0)
    for at, width in enumerate(widths):
        widest = width > max([1, *widths[:at]]) and known[at] > max([0, *known[:at]])
        if widest or (known[at] > 1 and not any(known[:at])):
            # Under a header such as ",text" a record may hold a word such as "question".
            return first if known[first] and len(rows[first]) > 1 and known[at] < 2 else at
        if known[at] and width > 1:
            break
    if rows and known[first]:
        return first
    return next((at for at, width in enumerate(widths) if width > 1), first)


def find_dialect(head: str, options: ReadOptions, usual: str) -> tuple[str, list[str], int, int]:
    """Return the separator, the column names, the header's last line, and the rows above it."""
    stated = re.match(r'"?sep=([,;\t|])"?\s*\n', head)
    best: tuple[tuple[int, ...], tuple[str, list[str], int, int]] | None = None
    for delimiter in stated[1] if stated else dict.fromkeys(usual + ",;\t|"):
        reader = csv.reader(io.StringIO(head), delimiter=delimiter, skipinitialspace=True)
        rows = list(
            islice(((row, reader.line_num) for row in reader if "".join(row).strip()), HEADER_ROWS)
        )
        if not rows:
            continue
        at = find_header([row for row, _ in rows], options)
        names, line = rows[at]
        known = sum(is_known(name, options) for name in names)
        even = sum(len(row) == len(names) for row, _ in rows[at:])
        score = (known, len(names) > 1, even, len(names))
        if best is None or score > best[0]:
            mark = delimiter if len(names) > 1 else NO_DELIMITER
            best = score, (mark, [name.strip() for name in names], line, at - bool(stated and at))
    return best[1] if best else (usual, [], 0, 0)
