"""Test accuracy after labelling 770 of banking77's records in the informative and a random order.

Each run starts from two labelled records and goes on in batches of ten. A model is then trained
afresh on what was labelled. Figures are for three seeds.
"""

import random
from collections.abc import Iterator
from statistics import mean

from benchmarks.corpora import Record, records
from benchmarks.options import Options
from benchmarks.report import Row

SEEDS, BATCH, LABELLED = (0, 1, 2), 10, 770


def run(options: Options) -> Iterator[Row]:
    for corpus in options.corpora("banking77"):
        pool, test = records(corpus.train), records(corpus.test)
        for order in ("informative", "random"):
            scores = [accuracy(labelled(pool, order, seed), test) for seed in SEEDS]
            yield {
                "Corpus": corpus.name, "Order": order, "Accuracy": f"{mean(scores):.3f}",
                "By seed": ", ".join(f"{score:.3f}" for score in scores),
            }  # fmt: skip


def labelled(pool: list[Record], order: str, seed: int) -> list[Record]:
    import classmark

    shuffled = random.Random(seed).sample(pool, len(pool))
    if order == "random":
        return shuffled[:LABELLED]
    chosen = shuffled[:2]
    queue = classmark.train(chosen, seed=seed).queue([text for text, _ in shuffled[2:]])
    while len(chosen) < LABELLED:
        for item in queue.next(min(BATCH, LABELLED - len(chosen))):
            chosen.append(shuffled[2 + item.position])
            queue.decide(item.id, chosen[-1][1])
    return chosen


def accuracy(train: list[Record], test: list[Record]) -> float:
    import classmark

    predictions = classmark.train(train).predict([text for text, _ in test], limit=1)
    pairs = zip(predictions, test, strict=True)
    return mean(bool(best) and best[0].label in labels for best, (_, labels) in pairs)
