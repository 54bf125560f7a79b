"""Exact top 30 by cosine on float32 tf-idf rows, with the test set as queries.

Where the index is already built, sparse_dot_topn gets its transposed matrix ready-made.
"""

from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

from benchmarks.corpora import Corpus, texts
from benchmarks.measure import WARM_UP, Job, isolated, race
from benchmarks.options import Options
from benchmarks.report import Row, comparison

K = 30
TOLERANCE = 1e-5


def run(options: Options) -> Iterator[Row]:
    for corpus in options.corpora("medline", "tib-sid"):
        folder = options.empty_folder(corpus.name, "nearest")
        isolated(_save_rows, corpus, folder)
        for built in (False, True):
            costs, found = race(
                {
                    "classmark": partial(_classmark, folder, built, options.threads),
                    "sparse_dot_topn": partial(_peer, folder, built, options.threads),
                }
            )
            gap = largest_gap(found["classmark"][0], found["sparse_dot_topn"])
            same = {"Same scores": f"{'yes' if gap < TOLERANCE else '**no**'}, within {gap:.0e}"}
            what = {"Corpus": corpus.name, "Index": "already built" if built else "included"}
            yield from comparison(what, costs, {"sparse_dot_topn": same})


def largest_gap(scores: Any, theirs: Any) -> float:
    """The most that a score differs from the one of the same rank in the peer's sparse rows."""
    import numpy as np

    padded = np.zeros((theirs.shape[0], K), np.float32)
    padded[np.arange(K) < np.diff(theirs.indptr)[:, None]] = theirs.data
    return float(np.abs(scores - padded).max())


def _save_rows(corpus: Corpus, folder: Path) -> None:
    import numpy as np
    from scipy import sparse
    from sklearn.feature_extraction.text import TfidfVectorizer

    vectorizer = TfidfVectorizer(sublinear_tf=True, dtype=np.float32)
    rows = vectorizer.fit_transform(texts(corpus.train))
    for name, matrix in [("rows", rows), ("queries", vectorizer.transform(texts(corpus.test)))]:
        sparse.save_npz(folder / name, matrix.sorted_indices(), compressed=False)


def _load_rows(folder: Path) -> tuple[Any, Any]:
    from scipy import sparse

    return sparse.load_npz(folder / "queries.npz"), sparse.load_npz(folder / "rows.npz")


def _classmark(folder: Path, built: bool, threads: int) -> Job:
    import classmark

    queries, rows = _load_rows(folder)
    classmark.nearest(queries[WARM_UP], rows[WARM_UP], K, threads=threads)
    if built:
        return partial(classmark.Nearest(rows).search, queries, K, threads=threads)
    return partial(classmark.nearest, queries, rows, K, threads=threads)


def _peer(folder: Path, built: bool, threads: int) -> Job:
    from sparse_dot_topn import sp_matmul_topn

    queries, rows = _load_rows(folder)
    search = partial(sp_matmul_topn, queries, top_n=K, sort=True, n_threads=threads)
    if built:
        return partial(search, rows.T.tocsr())
    return lambda: search(rows.T.tocsr())
