"""Finds a table's header and separator, and the columns of its ids, titles, texts and labels."""

from __future__ import annotations

import csv
import io
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import count, islice, product

from classmark.formats.cells import LABEL_KEYS, LIST_KEYS, clean_label
from classmark.formats.options import ReadOptions
from classmark.runtime.errors import InputError, did_you_mean
from classmark.runtime.phrases import listed

# Each role's names in tiers: a later tier counts only when no column has an earlier name.
_ID = ("id", "documentid docid pmid", "identifier recordid ticketid articleid uid uuid issuekey")
_TITLE = (
    "title",
    "headline articletitle documenttitle metadatatitle titleprimary primarytitle shortdescription "
    "ticketsubject emailsubject",
)
_TEXT = (
    "text",
    "abstract abstracttext abstractnote descriptionabstract body content contents description "
    "fulltext message",
    "document sentence review reviewtext comment commenttext question utterance tweet query "
    "ticketdescription summary",
)
_LABELS = (
    "labels label",
    "subjecturis",
    "category categories class classes target tags tag subjects topic topics intent "
    "mesh meshterms meshheadings meshmajor",
    "keywords headings descriptors sentiment classification labelname labeluri categoryname",
    "annotations cats accept labelincluded",
)
_LABEL_NAMES = frozenset(" ".join(_LABELS).split())
_KNOWN = {*" ".join((*_ID, *_TITLE, *_TEXT, *_LABELS[:-1])).split(), "subject"}
#: Beside these, as in mail and tickets, "subject" is a title and not a librarian's subject.
_LETTERS = {"body", "message", "description", "content"}
#: Dublin Core's subjects of these schemes are class numbers, which are read only when named.
CLASS_NUMBERS = ("ddc", "lcc", "udc", "classification")
_DUBLIN_CORE = re.compile(r"(?i)(?:dc|dcterms)[.: _]")
#: An API puts a record's fields under one of these keys.
_WRAPPER = re.compile(r"(?i)(?:data|fields|_source|attributes|properties|row)\.|dc(terms)?[.: _]")
_LANGUAGE = re.compile(r"(?i)\[([a-z]{2,3}([ _-]\w+)?|\*)?\]$")


@dataclass(frozen=True, slots=True)
class Exporter:
    """The columns of a program whose names mean something only beside one another, as keys."""

    #: A table that has all of these is the program's.
    signature: str
    id: str = ""
    title: str = ""
    text: str = ""
    labels: str = ""
    separator: str | None = None
    #: A column that has a usual name and another meaning.
    misleading: str = ""


_EXPORTERS = {
    "Web of Science": Exporter("ti ut", "ut", "ti", "ab", "de", ";", "id"),
    "Web of Science, some fields": Exporter("ti pt", "", "ti", "ab", "de", ";", "id"),
    "Web of Science, Excel": Exporter(
        "articletitle ut(uniquewosid)", "ut(uniquewosid)", labels="authorkeywords", separator=";"
    ),
    "Scopus": Exporter("title eid", "eid", labels="authorkeywords", separator=";"),
    "IEEE Xplore": Exporter("documenttitle ieeeterms", labels="authorkeywords", separator=";"),
    "Zotero": Exporter("key itemtype manualtags", "key", labels="manualtags", separator=";"),
    "ServiceNow": Exporter("number shortdescription", "number"),
    "Salesforce": Exporter("casenumber subject", "casenumber"),
}


def key(name: str) -> str:
    return re.sub(r"[\s_.\-\ufeff]+", "", clean_label(name).casefold())


def _inner_key(name: str) -> str:
    """Return the key of `data.text` or `dc.title[en]` without its wrapper and its language."""
    if not (wrapper := _WRAPPER.match(name)):
        return key(_LANGUAGE.sub("", name))
    inner = _LANGUAGE.sub("", name[wrapper.end() :]).lower()
    element, _, scheme = inner.partition(".")
    if _DUBLIN_CORE.match(name) and element == "subject" and scheme not in CLASS_NUMBERS:
        return "subjects"
    return key(inner)


def field_name(column: str) -> str:
    """Return a column's name without the key under which JSON records hold their fields."""
    return re.sub(r"^(metadata|attributes)\.", "", column)


def is_known(name: str, options: ReadOptions) -> bool:
    if len(name) > 300:
        return False
    named = (*options.text_columns, *options.feature_columns, *options.label_columns)
    return _inner_key(name) in _KNOWN or key(name) in map(key, named)


def holds_content(name: str, options: ReadOptions) -> bool:
    """Return whether a column's name is that of a title or a text."""
    usual = _inner_key(name) in " ".join((*_TITLE, *_TEXT)).split()
    return usual or key(name) in map(key, (*options.text_columns, *options.feature_columns))


def holds_labels(name: str, options: ReadOptions) -> bool:
    return key(name) in _LABEL_NAMES or key(name) in map(key, options.label_columns)


def _exporter(keys: set[str]) -> Exporter | None:
    return next((e for e in _EXPORTERS.values() if keys.issuperset(e.signature.split())), None)


def is_exporters_header(names: Sequence[str]) -> bool:
    return _exporter(set(map(key, names))) is not None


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

    #: What the table's exporter puts between the labels of a cell.
    separator: str | None = None

    def roles(self) -> dict[str, tuple[str, ...]]:
        roles = ("id", "title", "text", "labels", "features")
        return {role: names for role in roles if (names := getattr(self, role))}


class Columns:
    """A table's column names, matched without regard to case, spaces or underscores."""

    def __init__(self, names: Sequence[str], source: str) -> None:
        self._keys = {name: key(name) for name in names}
        self._inner_keys = {name: _inner_key(name) for name in names}
        self._source = source

    def layout(self, options: ReadOptions) -> Layout:
        """Return each role's columns. With no title, text or features, the cells decide."""
        exporter = _exporter(set(self._keys.values())) or Exporter("")
        identifier = self.named(options.id_column or None, "--id-column")[:1]
        labels = self._named_labels(options)
        text = self._all(options.text_columns, "--text-column")
        features = self._all(options.feature_columns, "--feature-column")
        taken = {*identifier, *labels, *text, *features}
        taken |= set(self._usual([exporter.misleading], set()))
        if options.id_column is None:
            identifier = self._usual((_ID[0], exporter.id, *_ID[1:]), taken)[:1]
        groups = [] if options.label_columns else self._usual_labels(exporter, taken)
        title: tuple[str, ...] = ()
        titles = (exporter.title, *_TITLE)
        if text:
            title = self._variants(self._usual(titles, set(self._keys) - set(text)))
            text = tuple(name for name in text if name not in title)
        elif not options.tables and (not features or options.is_stated("feature_columns")):
            title = self._variants(self._usual(titles, taken))
            text = self._usual((exporter.text, *_TEXT), taken)
        subject = self._usual(("subject",), taken) if text or title else ()
        letter = any(self._inner_keys[name] in _LETTERS for name in text)
        if subject and not (groups or options.label_columns) and (title or not letter):
            groups = [subject]
        elif not (title or options.text_columns or (features and not text) or options.tables):
            title = self._usual(("subject", "summary"), {*taken, *text})[:1]
        if len(groups) > 1 and not options.ignore_labels:
            rivals = quoted([group[0] for group in groups])
            message = f"{rivals} could each hold the labels. Choose with --label-column."
            raise InputError.at(self._source, None, message)
        labels += tuple(name for group in groups for name in group)
        if options.tables and not features:
            features = self.others({*identifier, *labels, *title, *text})
        if (title or text) and not features:
            used = {*identifier, *labels, *title, *text}
            matches = (self.named(name, "", optional=True)[:1] for name in options.field_columns)
            features = tuple(name for match in matches for name in match if name not in used)
        # A column that the user added to an export is not written as the exporter writes.
        exported = {exporter.labels, exporter.misleading, "indexkeywords", "keywordsplus"}
        separator = exporter.separator if exported >= {self._keys[n] for n in labels} else None
        if labels and all(map(_DUBLIN_CORE.match, labels)):
            separator = "||"
        return Layout(identifier, title, text, labels, features, separator)

    def _named_labels(self, options: ReadOptions) -> tuple[str, ...]:
        columns: list[str] = []
        for name in options.label_columns:
            nested = self._nested(name)
            columns += self.named(name, "--label-column", options.ignore_labels or bool(nested))
            columns += nested
        return tuple(dict.fromkeys(columns))

    def _usual_labels(self, exporter: Exporter, taken: set[str]) -> list[tuple[str, ...]]:
        """Return each group of columns that could hold the labels."""
        tiers = (*_LABELS[:3], exporter.labels, *_LABELS[3:])
        names = self._usual(tiers, taken)
        # What `predict` wrote must not be learned in place of the user's own column.
        if {"labels", "scores"} <= set(self._keys.values()):
            names += self._usual(tiers, {*taken, *names})
        groups: dict[str, list[str]] = {}
        for name in names:
            groups.setdefault(self._inner_keys[name], []).extend([name, *self._nested(name)])
        if groups:
            return [tuple(group) for group in groups.values()]
        # Labels may be spread over `label.a` and `label.b`, or over `Tag 1` and `Tag 2`.
        free = [name for name in self._keys if name not in taken]
        for parent in dict.fromkeys(name.rpartition(".")[0] for name in free):
            if _inner_key(parent) in _LABEL_NAMES:
                groups[key(parent)] = list(self._nested(parent))
        for name in () if groups else free:
            if (stem := re.sub(r"[/\[(#]?\d+[\])]?$", "", self._keys[name])) in _LABEL_NAMES:
                groups.setdefault(stem, []).append(name)
        best = next((tier for tier in map(str.split, tiers) if groups.keys() & set(tier)), groups)
        return [tuple(group) for stem, group in groups.items() if stem in best]

    def _nested(self, parent: str) -> tuple[str, ...]:
        """Return the columns that hold a column's labels where those are objects, or repeats."""
        parts = {name: name.partition(".") for name in self._keys}
        parts |= {name: name.rpartition(".") for name in self._keys if parent.count(".")}
        inner = {
            last: name for name, (first, dot, last) in parts.items() if dot and first == parent
        }
        if best := next((part for part in (*LIST_KEYS, *LABEL_KEYS) if part in inner), None):
            return (inner[best],)
        # pandas reads a header that repeats `Labels` as `Labels`, `Labels.1` and so on.
        alone = key(parent) not in self._inner_keys.values() and not _DUBLIN_CORE.match(parent)
        return tuple(n for part, n in inner.items() if part.isdecimal() or alone)

    def _variants(self, names: tuple[str, ...]) -> tuple[str, ...]:
        """Return the first of some columns, and those that are the same in other languages."""
        bare = [_LANGUAGE.sub("", name) for name in names]
        return tuple(name for name, stem in zip(names, bare, strict=True) if stem == bare[0])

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
        matches = [name] if name in self._keys else []
        matches = matches or [n for n, k in self._keys.items() if k == key(name)][:1]
        matches = matches or [n for n in self._keys if key(field_name(n)) == key(name)][:1]
        # `dc.subject` also stands for `dc.subject[en]`.
        matches += [n for n in self._keys if n not in matches and _LANGUAGE.sub("", n) == name]
        if not matches and not optional:
            raise self.error(
                f"there is no column '{name}' for {option}.{did_you_mean(name, self._keys)}"
            )
        return tuple(matches)

    def error(self, problem: str) -> InputError:
        return InputError.at(
            self._source, None, f"{problem} The columns are {quoted(list(self._keys))}."
        )

    def _all(self, names: Sequence[str], option: str) -> tuple[str, ...]:
        return tuple(dict.fromkeys(column for name in names for column in self.named(name, option)))

    def _usual(self, tiers: Sequence[str], taken: set[str]) -> tuple[str, ...]:
        for keys, tier in product((self._keys, self._inner_keys), map(str.split, tiers)):
            if matches := [name for name, k in keys.items() if k in tier and name not in taken]:
                # In the tier's order, so that the order of the columns changes nothing.
                return tuple(sorted(matches, key=lambda name: tier.index(keys[name])))
        return ()


HEADER_ROWS = 20
#: Stands for the separator of a file with one column, whose commas are text.
NO_DELIMITER = "\x1f"


def find_header(rows: Sequence[Sequence[str]], options: ReadOptions) -> int:
    """Return the header's place. A row is skipped only for a wider one or a plain header."""
    widths = [sum(bool(cell.strip()) for cell in row) for row in rows]
    known = [sum(is_known(cell, options) for cell in row) for row in rows]
    if exported := [at for at, row in enumerate(rows) if is_exporters_header(row)]:
        return exported[0]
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
        known = sum(is_known(name, options) for name in names) + 2 * is_exporters_header(names)
        even = sum(len(row) == len(names) for row, _ in rows[at:])
        score = (known, len(names) > 1, even, len(names))
        if best is None or score > best[0]:
            mark = delimiter if len(names) > 1 else NO_DELIMITER
            best = score, (mark, [name.strip() for name in names], line, at - bool(stated and at))
    return best[1] if best else (usual, [], 0, 0)
