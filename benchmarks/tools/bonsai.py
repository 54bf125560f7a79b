"""Omikuji with the Bonsai settings that Annif recommends."""

import pickle
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise
from pathlib import Path
from typing import Any

from benchmarks.corpora import Corpus, records, texts
from benchmarks.measure import Cost, timed
from benchmarks.scorer import Ranked
from benchmarks.tools.features import tfidf
from benchmarks.tools.tool import DEPTH, Predictions, Tool, Training

TREE_SETTINGS = {"cluster_balanced": False, "cluster_k": 100, "max_depth": 3}
MIN_DF = 2


class Bonsai(Tool):
    module = "omikuji"

    def suits(self, corpus: Corpus, label_count: int) -> bool:
        return label_count > TREE_SETTINGS["cluster_k"]

    def train(self, corpus: Corpus, folder: Path, threads: int) -> Training:
        import omikuji

        examples = folder / "examples.txt"
        vectorizer = tfidf(corpus.language, min_df=MIN_DF)
        settings = omikuji.Model.default_hyper_param()
        for name, value in TREE_SETTINGS.items():
            setattr(settings, name, value)

        def whole() -> Cost:
            _vectorise(corpus, vectorizer, examples)
            cost, model = timed(
                lambda: omikuji.Model.train_on_data(str(examples), settings, threads)
            )
            model.save(str(folder / "trees"))
            return cost

        training = Training(*timed(whole))
        examples.unlink()
        return training

    def predict(self, corpus: Corpus, folder: Path, threads: int) -> Predictions:
        import omikuji

        vectorizer, names = pickle.loads((folder / "features.pickle").read_bytes())
        model = omikuji.Model.load(str(folder / "trees"))
        model.init_prediction_thread_pool(threads)
        model.densify_weights()  # Omikuji's own command does this before it predicts.
        queries = texts(corpus.test)

        def rank(row: list[tuple[int, float]]) -> Ranked:
            return [(names[label], score) for label, score in model.predict(row, top_k=DEPTH)]

        with ThreadPoolExecutor(threads) as pool:
            return Predictions(
                *timed(lambda: list(pool.map(rank, _rows(vectorizer.transform(queries)))))
            )


def _vectorise(corpus: Corpus, vectorizer: Any, examples: Path) -> None:
    """Writes the corpus in the Extreme Classification Repository's format."""
    documents, labels = zip(*records(corpus.train), strict=True)
    matrix = vectorizer.fit_transform(documents)
    names = sorted({name for row in labels for name in row})
    numbers = {name: str(number) for number, name in enumerate(names)}
    lines = [
        ",".join(numbers[name] for name in row_labels)
        + "".join(f" {term}:{weight:.6g}" for term, weight in row)
        for row_labels, row in zip(labels, _rows(matrix), strict=True)
        if row_labels and row
    ]
    header = f"{len(lines)} {matrix.shape[1]} {len(names)}"
    examples.write_text("\n".join([header, *lines]) + "\n")
    examples.with_name("features.pickle").write_bytes(pickle.dumps((vectorizer, names)))


def _rows(matrix: Any) -> Iterator[list[tuple[int, float]]]:
    matrix.sort_indices()
    for start, end in pairwise(matrix.indptr):
        terms, weights = matrix.indices[start:end], matrix.data[start:end]
        yield list(zip(terms.tolist(), weights.tolist(), strict=True))
