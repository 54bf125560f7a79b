"""The learning curve of `auto`: seeded draws of medline's training set, scored on its test set.

Each draw holds the smaller ones. "In the best 60" is the share of true headings that rank so high.
"""

from collections.abc import Iterator
from random import Random

from benchmarks.corpora import CORPORA, Corpus, labels
from benchmarks.measure import isolated, timed
from benchmarks.options import Options
from benchmarks.report import Row, seconds
from benchmarks.scorer import Ranked, micro_f1, rank_metrics

_SIZES, _DEPTH = (1_000, 2_000, 4_000, 8_000, 16_000, None), 60


def run(options: Options) -> Iterator[Row]:
    for size in _SIZES:
        yield isolated(_row, CORPORA["medline"].at(options.data), size, options.threads)


def _row(corpus: Corpus, size: int | None, threads: int) -> Row:
    import classmark

    documents, test = list(classmark.read(corpus.train)), list(classmark.read(corpus.test))
    Random(0).shuffle(documents)
    train = documents[:size]
    cost, model = timed(
        lambda: classmark.train(train, vocabulary=corpus.vocabulary, threads=threads)
    )

    def ranked(limit: int | None) -> list[Ranked]:
        rows = model.predict(test, limit, threads=threads)
        return [[(each.label, each.score) for each in row] for row in rows]

    truth, rankings = [set(row) for row in labels(corpus.test)], ranked(_DEPTH)
    hits = sum(name in true for true, row in zip(truth, rankings, strict=True) for name, _ in row)
    return {
        "Records": f"{len(train):,}",
        "micro-F1": f"{micro_f1(truth, ranked(None)):.3f}",
        "nDCG@10": f"{rank_metrics(truth, rankings)['nDCG@10']:.3f}",
        f"In the best {_DEPTH}": f"{hits / sum(map(len, truth)):.0%}",
        "Training CPU s": seconds(cost.cpu),
    }
