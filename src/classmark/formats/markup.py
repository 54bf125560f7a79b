"""Removes HTML from texts, since help desks and catalogues export it with their words."""

from __future__ import annotations

import html
import re
from dataclasses import replace

import numpy as np

from classmark.analysis.document import Batch
from classmark.arrays.strings import Strings

_INLINE = "a|b|i|u|em|strong|span|font|sub|small|code|italic|bold"
_ELEMENTS = rf"{_INLINE}|sup|p|div|html|body|table|td|[uo]l|li|h[1-6]|pre|blockquote|style|jats:\w+"
#: A text that only mentions a tag, as in "wrap it in a <div>", is not HTML.
_HTML = re.compile(rf"(?i)<(?:/(?:{_ELEMENTS})>|br ?/?>|p>|(?:{_ELEMENTS}|img)\s+[\w-]+=)")
_HIDDEN = re.compile(
    r"(?is)<(script|style)\b[^<>]*>(?:[^<]++|<(?!/?(?:script|style)))*+</\1>"
    r"|<!--(?:[^<-]++|<(?!!--)|-(?!->))*+-->|<[!?][^<>]*>"
)
_TAG = re.compile(r"(?i)<(/?)([a-z][\w:-]*+)(?:\s[^<>]*)?/?>")
_INLINE_NAMES = frozenset(_INLINE.split("|"))
_ENTITY = re.compile(r"&(?:#\d{1,7}|#[xX][\da-fA-F]{1,6}|[a-zA-Z][a-zA-Z\d]{1,30});")


def plain_text(text: str) -> str:
    """Return a text without its tags if it is HTML, and with its entities as characters."""
    if not _HTML.search(text):
        # Feeds and repositories escape their HTML once more.
        if not _HTML.search(unescaped := _unescaped(text)):
            # A plain text must not gain what would pass for a tag.
            return "&lt;".join(map(_unescaped, re.split(r"&lt;(?=[A-Za-z])", text)))
        text = unescaped
    lines = _TAG.sub(_gap, _HIDDEN.sub(" ", text)).split("\n")
    return _unescaped("\n".join(filter(None, map(str.strip, lines))))


def _unescaped(text: str) -> str:
    return _ENTITY.sub(lambda entity: html.unescape(entity[0]), text)


def _gap(tag: re.Match[str]) -> str:
    name = tag[2].lower()
    if name == "sup":
        return "" if tag[1] else "^"
    return "" if name in _INLINE_NAMES else "\n"


def without_markup(batch: Batch) -> Batch:
    """Return a batch whose titles and texts have been through `plain_text`."""
    return replace(batch, titles=_plain(batch.titles), texts=_plain(batch.texts))


def _plain(strings: Strings) -> Strings:
    data = strings.used
    # Only "<" and "&" before a letter, "/" or "#" can open markup, and most texts have none.
    marks = np.concatenate([np.flatnonzero(data[:-1] == mark) for mark in b"<&"])
    following = data[marks + 1]
    letters = ((following | 32) >= ord("a")) & ((following | 32) <= ord("z"))
    marks = marks[letters | (following == ord("/")) | (following == ord("#"))]
    rows = np.searchsorted(strings.offsets, marks + strings.offsets[0], "right") - 1
    texts = {row: strings[row] for row in set(rows.tolist())}
    changed = {row: plain for row, text in texts.items() if (plain := plain_text(text)) != text}
    if not changed:
        return strings
    parts: list[Strings] = []
    start = 0
    for row in sorted(changed):
        parts += strings.slice(slice(start, row)), Strings.of([changed[row]])
        start = row + 1
    return Strings.concatenate([*parts, strings.slice(slice(start, len(strings)))])
