"""The grid's texts: short, long and non-Latin, in small and large collections."""

import gzip
import json
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial
from itertools import groupby
from pathlib import Path
from string import ascii_lowercase
from typing import Any

from benchmarks.corpora import CORPORA, Record, records

_QUERIES, _QUERY_WORDS = 500, 8
_JOINED = 50
_ALPHABETS = {
    "cyrillic": "абцдефгхийклмнопщрстувшжыз",
    "greek": "αβψδεφγηιξκλμνοπέρστθωάχυζ",
    # Vowel signs, as in real text, where they are combining marks.
    "devanagari": "ाबचदेफगहिजकलमनोपखरसतुवभषयझ",
}

Split = tuple[list[Record], list[Record]]


@dataclass(frozen=True)
class Texts:
    train: list[Record]
    test: list[Record]
    folder: Path
    made: dict[str, Any] = field(default_factory=dict)
    """Models of these texts, which cells share."""

    def make(self, name: str, build: Callable[[], Any]) -> None:
        self.made[name] = build()

    def kept(self, name: str, build: Callable[[], Any]) -> Any:
        if name not in self.made:
            self.make(name, build)
        return self.made[name]

    @cached_property
    def multilabel(self) -> bool:
        return any(len(labels) > 1 for _, labels in self.train)

    @cached_property
    def documents(self) -> list[str]:
        return [text for text, _ in self.train]

    @cached_property
    def unseen(self) -> list[str]:
        return [text for text, _ in self.test]

    @cached_property
    def classes(self) -> list[str]:
        """Each training document's first label."""
        return [labels[0] for _, labels in self.train]

    @cached_property
    def class_numbers(self) -> Any:
        import numpy as np

        return np.unique(self.classes, return_inverse=True)[1]

    @cached_property
    def queries(self) -> list[str]:
        """Opening words with no punctuation, so that no tool reads a query as its own syntax."""
        words = (re.findall(r"[^\x00-/:-@\[-`{-\x7f]+", t[:400].lower()) for t in self.unseen)
        return [" ".join(own[:_QUERY_WORDS]) for own in words if own][:_QUERIES]

    @cached_property
    def matrices(self) -> tuple[Any, Any]:
        """Training and test rows of tf-idf."""
        import numpy as np
        from sklearn.feature_extraction.text import TfidfVectorizer

        vectorizer = TfidfVectorizer(sublinear_tf=True, dtype=np.float32)
        rows = vectorizer.fit_transform(self.documents), vectorizer.transform(self.unseen)
        return rows[0].sorted_indices(), rows[1].sorted_indices()

    def file(self, part: str, count: int | None = None) -> Path:
        """The first records of "train" or "test", as JSONL."""
        path = self.folder / f"{part}{count or ''}.jsonl"
        if not path.exists():
            with path.open("w", encoding="utf-8") as file:
                for number, (text, labels) in enumerate(getattr(self, part)[:count]):
                    record = {"id": f"{part}{number}", "text": text, "labels": labels}
                    print(json.dumps(record, ensure_ascii=False), file=file)
        return path

    def sample(self) -> "Texts":
        """A few short records, to warm up on."""
        train = [(text[:500], labels) for text, labels in self.train[:: len(self.train) // 150]]
        return Texts(
            train + [(text[1:], labels) for text, labels in train], train[:20], self.folder
        )


def transliterated(text: str, alphabet: str) -> str:
    letters = _ALPHABETS[alphabet]
    table = str.maketrans(ascii_lowercase + ascii_lowercase.upper(), letters + letters.upper())
    return text.translate(table)


def joined(given: Sequence[Record], count: int) -> list[Record]:
    """Records with the same labels, `count` to a document."""
    long = []
    for labels, group in groupby(sorted(given, key=lambda r: r[1]), key=lambda r: r[1]):
        texts = [text for text, _ in group]
        long += [
            ("\n\n".join(texts[at : at + count]), labels) for at in range(0, len(texts), count)
        ]
    return long


def _corpus(name: str, data: Path) -> Split:
    corpus = CORPORA[name].at(data)
    return [record for record in records(corpus.train) if record[1]], records(corpus.test)


def _in_letters(alphabet: str, name: str, data: Path) -> Split:
    train, test = (
        [(transliterated(text, alphabet), labels[:1]) for text, labels in part]
        for part in _corpus(name, data)
    )
    return train, test


def _long(data: Path) -> Split:
    train, test = _corpus("20newsgroups", data)
    return joined(train, _JOINED), joined(test, _JOINED)


def _trec(data: Path) -> Split:
    content = gzip.decompress((data / "pubmed/2004_TREC_ASCII_MEDLINE_sample10k.gz").read_bytes())
    found = []
    for entry in content.decode("latin-1").replace("\n      ", " ").split("\n\n"):
        text = " ".join(re.findall(r"^(?:TI|AB)  - (.*)", entry, re.MULTILINE))
        if headings := re.findall(r"^MH  - \*?([^/\n]+)", entry, re.MULTILINE):
            found.append((text, list(dict.fromkeys(headings))))
    return [record for at, record in enumerate(found) if at % 5][::2], found[::10]


def _cranfield(data: Path) -> Split:
    def read(name: str) -> list[Record]:
        content = (data / "retrieval/cranfield" / name).read_text()
        return [(entry.partition("\n.W")[2], []) for entry in content.split(".I ")[1:]]

    return read("cran.all.1400"), read("cran.qry")


INPUTS: dict[str, Callable[[Path], Split]] = {
    "banking77": partial(_corpus, "banking77"),
    "20newsgroups": partial(_corpus, "20newsgroups"),
    "medline": partial(_corpus, "medline"),
    "trec": _trec,
    "cranfield": _cranfield,
    "long": _long,
    "chinese": partial(_corpus, "thucnews-titles"),
    "cyrillic": partial(_in_letters, "cyrillic", "ohsumed23"),
    "greek": partial(_in_letters, "greek", "banking77"),
    "devanagari": partial(_in_letters, "devanagari", "reuters90"),
}
