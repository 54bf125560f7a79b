"""Corpora of any size, recombined from a real one. They measure cost, and never quality.

A document joins the first half of one record to the second half of another that shares one of its
rarer labels, and takes half the labels of each. It also gets a few coined words from an endless
Zipf distribution, so the vocabulary keeps growing as a real one does.
"""

import gzip
import json
from collections import Counter, defaultdict
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path

import numpy as np

from benchmarks.corpora import Corpus

FILE_DOCUMENTS = 12_000
_COINED_WORDS, _ZIPF_POWER = 6, 1.15
#: A label links two records only if it has this many, or the same pairs would keep coming.
_LEAST_RECORDS = 30
_AS_LETTERS = str.maketrans("0123456789abcdef", "bcdfghjkmnpqtvwz")


def generated(corpus: Corpus, size: int, work: Path) -> list[Path]:
    """JSONL files with `size` documents in all. They are made once, and all sizes share them."""
    folder = work / f"{corpus.name}-generated"
    folder.mkdir(parents=True, exist_ok=True)
    mixer, paths = _Mixer(corpus), []
    for first in range(0, size, FILE_DOCUMENTS):
        count = min(FILE_DOCUMENTS, size - first)
        paths.append(path := folder / f"{first:08}-{count}.jsonl")
        if not path.exists():
            draft = path.with_suffix(".part")
            with draft.open("w", encoding="utf-8") as file:
                file.writelines(mixer.lines(first, count))
            draft.replace(path)
    return paths


class _Mixer:
    def __init__(self, corpus: Corpus) -> None:
        self._corpus = corpus

    @cached_property
    def _records(self) -> list[dict]:
        with gzip.open(self._corpus.train, "rt", encoding="utf-8") as lines:
            return [record for record in map(json.loads, lines) if record["labels"]]

    @cached_property
    def _partners(self) -> list[list[int]]:
        """For each record, those that share its rarest label of the ones common enough."""
        sizes = Counter(label for record in self._records for label in record["labels"])
        members = defaultdict(list)
        for number, record in enumerate(self._records):
            for label in record["labels"]:
                members[label].append(number)

        def cost(label: str) -> tuple[bool, int]:
            return sizes[label] < _LEAST_RECORDS, sizes[label]

        return [members[min(record["labels"], key=cost)] for record in self._records]

    def lines(self, first: int, count: int) -> Iterator[str]:
        random, records = np.random.default_rng(first), self._records
        draws = random.integers(1 << 30, size=(count, 3)).tolist()
        ranks = random.zipf(_ZIPF_POWER, (count, _COINED_WORDS)).tolist()
        for number, ((pick, partner, side), coined) in enumerate(zip(draws, ranks, strict=True)):
            partners = self._partners[pick % len(records)]
            one, other = records[pick % len(records)], records[partners[partner % len(partners)]]
            words = " ".join(f"x{rank:x}".translate(_AS_LETTERS) for rank in coined)
            labels = one["labels"][side & 1 :: 2] + other["labels"][side >> 1 & 1 :: 2]
            record = {
                "id": str(first + number),
                "title": one.get("title", ""),
                "text": f"{_halves(one['text'])[0]} {words} {_halves(other['text'])[1]}",
                "labels": list(dict.fromkeys(labels)) or one["labels"],
            }
            yield json.dumps(record) + "\n"


def _halves(text: str) -> tuple[str, str]:
    middle = max(text.find(" ", len(text) // 2), 0)
    return text[:middle], text[middle:]
