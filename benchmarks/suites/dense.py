"""kNN on 100,000 x 50 seeded random rows: training, then 10,000 predictions by 5 neighbours.

Both tools get the same float32 arrays, with no scaling, Euclidean distance and a majority vote.
"""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

from benchmarks.measure import WARM_UP, Job, race
from benchmarks.options import Options
from benchmarks.report import Row, comparison

ROWS, COLUMNS, QUERIES, K = 100_000, 50, 10_000, 5


def run(options: Options) -> Iterator[Row]:
    tools = {"classmark": _classmark, "scikit-learn": _scikit_learn}
    costs, answers = race(
        {name: partial(_job, tool, options.threads) for name, tool in tools.items()}
    )
    same = sum(mine == theirs for mine, theirs in zip(*answers.values(), strict=True))
    cells = {"scikit-learn": {"Same label": f"{same / QUERIES:.2%}"}}
    yield from comparison({"Rows": f"{ROWS:,} x {COLUMNS}"}, costs, cells)


def _job(classify: Callable[..., list[str]], threads: int) -> Job:
    import numpy as np

    rng = np.random.default_rng(0)
    rows, queries = (rng.standard_normal((n, COLUMNS), np.float32) for n in (ROWS, QUERIES))
    labels = rows[:, :10].argmax(axis=1)
    classify(rows[WARM_UP], labels[WARM_UP], queries[WARM_UP], threads)
    return partial(classify, rows, labels, queries, threads)


def _classmark(rows: Any, labels: Any, queries: Any, threads: int) -> list[str]:
    import classmark

    pairs = zip(rows, labels, strict=True)
    model = classmark.train(pairs, "knn", k=K, vote="majority", scale="none", threads=threads)
    return [found[0].label for found in model.predict(queries, threads=threads)]


def _scikit_learn(rows: Any, labels: Any, queries: Any, threads: int) -> list[str]:
    from sklearn.neighbors import KNeighborsClassifier

    model = KNeighborsClassifier(K, n_jobs=threads).fit(rows, labels)
    return list(map(str, model.predict(queries)))
