"""The share of planted mistakes in the first 6.7% of the audit's list, beside cleanlab.

A sample has 20 records a class, and 5% of its labels are changed at random. Figures are for ten
seeds. cleanlab ranks by five folds of logistic regression on tf-idf, with two of its scores.
"""

import random
from collections import defaultdict
from collections.abc import Iterator
from statistics import mean

from benchmarks.corpora import Record, records
from benchmarks.options import Options
from benchmarks.report import Row
from benchmarks.tools import review_peers

SEEDS, A_CLASS, CHANGED, READ = range(10), 20, 0.05, 0.067


def run(options: Options) -> Iterator[Row]:
    for corpus in options.corpora("banking77"):
        shares = defaultdict(list)
        for seed in SEEDS:
            texts, labels, changed = noisy_sample(records(corpus.train), seed)
            rankings = {"classmark": ranking(texts, labels)}
            if review_peers.available():
                name, by_score = review_peers.call("cleanlab", texts=texts, labels=labels)
                rankings |= {f"{name}, {score}": order for score, order in by_score.items()}
            for tool, order in rankings.items():
                first = order[: round(READ * len(texts))]
                shares[tool].append(len(changed.intersection(first)) / len(changed))
        for tool, by_seed in shares.items():
            yield {
                "Corpus": corpus.name, "Tool": tool, "Found": f"{mean(by_seed):.3f}",
                "Lowest": f"{min(by_seed):.3f}", "Highest": f"{max(by_seed):.3f}",
            }  # fmt: skip
        if not review_peers.available():
            yield {"Corpus": corpus.name, "Tool": "cleanlab", "Note": review_peers.SKIPPED}


def noisy_sample(pool: list[Record], seed: int) -> tuple[list[str], list[str], set[int]]:
    """Return texts, their labels, and the places of those labels that were changed."""
    generator, by_label = random.Random(seed), defaultdict(list)
    for text, (label, *_) in pool:
        by_label[label].append((text, label))
    names = sorted(by_label)
    sample = [pair for name in names for pair in generator.sample(by_label[name], A_CLASS)]
    generator.shuffle(sample)
    texts, labels = map(list, zip(*sample, strict=True))
    changed = generator.sample(range(len(sample)), round(CHANGED * len(sample)))
    for place in changed:
        labels[place] = generator.choice([name for name in names if name != labels[place]])
    return texts, labels, set(changed)


def ranking(texts: list[str], labels: list[str]) -> list[int]:
    import classmark

    pairs = enumerate(zip(texts, labels, strict=True))
    model = classmark.train([classmark.Document(t, (label,), str(n)) for n, (t, label) in pairs])
    return [int(finding.id) for finding in model.audit(explain=False)]
