"""`auto` on messy versions of banking77: duplicates, a footer, and a wanted precision.

Each draw takes so many examples a class from the training file, and is scored on the test file.
A draw holds if its precision there is at least 0.9, or if the model refuses to promise it.
"""

import random
from collections import Counter
from collections.abc import Iterator
from statistics import mean
from typing import Any

from benchmarks.options import Options
from benchmarks.report import Row

_DRAWS = 20
_FOOTER = (
    "This message is private and meant only for the person named above. Should it reach you by "
    "mistake, kindly tell the sender at once and erase every copy. Opinions given here belong to "
    "their writer rather than to the company, whose registered office lies beside the old harbour."
)
_COPIES = {
    "repeated": str,
    "lower case": str.lower,
    "replies": lambda text: f"Re: {text}",
    "footed": lambda text: f"{text}\n{_FOOTER}",
}


def run(options: Options) -> Iterator[Row]:
    import classmark

    (corpus,) = options.corpora("banking77")
    train, test = (list(classmark.read(path)) for path in (corpus.train, corpus.test))

    def trained(pairs: list[Any]) -> Any:
        return classmark.train(pairs, threads=options.threads)

    def accuracy(model: Any, change: Any = str, labels: Any = None) -> str:
        pairs = [(change(d.text), d.labels) for d in test if not labels or d.labels in labels]
        return f"{classmark.evaluate(model, pairs, threads=options.threads)['accuracy']:.3f}"

    ten = [(d.text, d.labels) for d in classmark.read(corpus.train.with_name("train-10.jsonl.gz"))]
    yield {"Case": "train-10", "Accuracy": accuracy(trained(ten))}
    for kind, copy in _COPIES.items():
        model = trained(ten + [(copy(text), labels) for text, labels in ten])
        yield {"Case": f"train-10, each also {kind}", "Accuracy": accuracy(model)}
    yield {
        "Case": "train-10, 5% of it 30 times",
        "Accuracy": accuracy(trained(ten + ten[::20] * 30)),
    }

    intents, footed = sorted({labels for _, labels in ten})[::5][:15], _COPIES["footed"]
    model = trained([pair for pair in ten if pair[1] in intents])
    yield {"Case": "15 intents, footed", "Accuracy": accuracy(model, footed, intents)}
    model.add([(footed(d.text), d.labels) for d in train if d.labels == intents[0]][-1:])
    yield {
        "Case": "The same after a footed correction",
        "Accuracy": accuracy(model, footed, intents),
    }

    for examples in (2, 5, 10, 30, 100):
        for copied in (False, True):
            results = []
            for seed in range(_DRAWS):
                model = trained(_drawn(train, examples, seed, copied))
                try:
                    result = classmark.evaluate(model, test, precision=0.9, threads=options.threads)
                except classmark.SettingError:
                    continue
                results.append(result["at_precision"])
            gaps = [result["held_out_recall"] - result["recall"] for result in results] or [0]
            yield {
                "Case": f"{examples} a class" + ", with duplicates" * copied,
                "Refused": str(_DRAWS - len(results)),
                "Holds": str(_DRAWS - sum(result["precision"] < 0.9 for result in results)),
                "Claimed less true recall": f"{mean(gaps):+.3f}",
                "Its range": f"{min(gaps):+.3f} to {max(gaps):+.3f}",
            }


def _drawn(documents: list[Any], examples: int, seed: int, copied: bool) -> list[Any]:
    draw, counts, pairs = random.Random(seed), Counter[Any](), []
    for document in draw.sample(documents, len(documents)):
        counts[document.labels] += 1
        if counts[document.labels] <= examples:
            pairs.append((document.text, document.labels))
    copies = draw.choices(pairs, k=len(pairs) * copied)
    return pairs + [(draw.choice([*_COPIES.values()][:3])(text), own) for text, own in copies]
