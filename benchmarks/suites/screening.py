"""The share of a review's records that must be read to find 95% of its includes, beside ASReview.

Each run starts from one include and one exclude, which count as read, and goes on in batches of
ten. Figures are means over three seeds. classmark's runs go on until its stopping test lets them
end, and "short" counts those that ended below 95% recall.
"""

import csv
import gzip
import math
import random
from collections.abc import Iterator, Sequence
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from statistics import mean
from typing import Any

from benchmarks.options import Options
from benchmarks.report import Row
from benchmarks.tools import review_peers

SEEDS, BATCH, RECALL = (0, 1, 2), 10, 0.95
ENCODER = "Xenova/all-MiniLM-L6-v2"


class Review:
    def __init__(self, path: Path) -> None:
        with gzip.open(path, "rt", encoding="utf-8", newline="") as file:
            rows = list(csv.DictReader(file))
        self.name = path.name.partition(".")[0]
        self.titles, self.texts = [r["title"] for r in rows], [r["abstract"] for r in rows]
        self.included = [row["label_included"] == "1" for row in rows]

    def start(self, seed: int) -> list[int]:
        sides = ([n for n, i in enumerate(self.included) if i is side] for side in (True, False))
        return list(map(random.Random(seed).choice, sides))

    def share_read(self, order: Sequence[int]) -> float:
        places = [place for place, record in enumerate(order, 1) if self.included[record]]
        return places[math.ceil(RECALL * sum(self.included) - 1e-9) - 1] / len(self.included)


class OnceEncoder:
    """classmark's own MiniLM encoder, run once for each text however many seeds there are."""

    def __init__(self) -> None:
        from classmark.analysis.encoder import Encoder

        encoder = Encoder.of(ENCODER)
        self._vector = cache(lambda text: encoder.encode([text])[0])

    def encode(self, texts: Sequence[str]) -> list[Any]:
        return list(map(self._vector, texts))


def run(options: Options) -> Iterator[Row]:
    reviews = [Review(path) for path in sorted((options.data / "screening").glob("*.csv.gz"))]
    yield from classmark_rows("classmark", reviews, {})
    if find_spec("onnxruntime"):
        yield from classmark_rows("classmark with MiniLM", reviews, {"encoder": OnceEncoder()})
    else:
        yield {"Tool": "classmark with MiniLM", "Note": "skipped: install the encoder extra"}
    if not review_peers.available():
        yield {"Tool": "asreview", "Note": review_peers.SKIPPED}
        return
    shares = {}
    for review in reviews:
        name, orders = review_peers.call(
            "asreview", titles=review.titles, texts=review.texts, included=review.included,
            starts=list(map(review.start, SEEDS)), batch=BATCH,
        )  # fmt: skip
        shares[review.name] = mean(map(review.share_read, orders))
    yield _row(name, shares)


def classmark_rows(name: str, reviews: list[Review], settings: dict[str, Any]) -> Iterator[Row]:
    shares, stops, recalls = {}, {}, []
    for review in reviews:
        runs = [screen(review, seed, settings) for seed in SEEDS]
        shares[review.name] = mean(review.share_read(order) for order, _ in runs)
        stops[review.name] = mean(stop / len(review.included) for _, stop in runs)
        found = (sum(review.included[record] for record in order[:stop]) for order, stop in runs)
        recalls += [count / sum(review.included) for count in found]
    yield _row(name, shares)
    short = sum(recall < RECALL for recall in recalls)
    note = f"{short} of {len(recalls)} short; lowest recall {min(recalls):.3f}"
    yield _row(f"{name}, until the test stops", stops) | {"Note": note}


def screen(review: Review, seed: int, settings: dict[str, Any]) -> tuple[list[int], int]:
    """Return the records in the order read, and how many had been read when the test stopped."""
    import classmark

    def document(record: int, *labels: str) -> classmark.Document:
        return classmark.Document(review.texts[record], labels, str(record), review.titles[record])

    def label(record: int) -> str:
        return "include" if review.included[record] else "exclude"

    order, stop = review.start(seed), None
    model = classmark.train([document(n, label(n)) for n in order], seed=seed, **settings)
    unread = [document(n) for n in range(len(review.included)) if n not in order]
    queue = model.queue(unread, prefer="include")
    while stop is None or sum(review.included[n] for n in order) < RECALL * sum(review.included):
        for item in queue.next(BATCH):
            order.append(int(item.id))
            queue.decide(item.id, [label(order[-1])])
        if stop is None and queue.progress(RECALL).may_stop:
            stop = len(order)
    return order, stop


def _row(tool: str, shares: dict[str, float]) -> Row:
    cells = shares | {"Mean": mean(shares.values())}
    return {"Tool": tool} | {name: f"{share:.3f}" for name, share in cells.items()}
