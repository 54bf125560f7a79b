"""scikit-learn's LinearSVC, one against the rest."""

from dataclasses import dataclass
from pathlib import Path

from benchmarks.corpora import Corpus, records, texts
from benchmarks.measure import Cost, timed
from benchmarks.scorer import Ranked
from benchmarks.tools.features import tfidf
from benchmarks.tools.tool import DEPTH, Predictions, Tool, Training

# Its weights are a dense table of labels by terms.
_MOST_LABELS = 2_000


@dataclass
class LinearSvm(Tool):
    longest_ngram: int
    module = "sklearn"

    def suits(self, corpus: Corpus, label_count: int) -> bool:
        return label_count <= _MOST_LABELS

    def train(self, corpus: Corpus, folder: Path, threads: int) -> Training:
        import joblib
        from sklearn.multiclass import OneVsRestClassifier
        from sklearn.preprocessing import MultiLabelBinarizer
        from sklearn.svm import LinearSVC

        def whole() -> Cost:
            documents, labels = zip(*records(corpus.train), strict=True)
            vectorizer = tfidf(corpus.language, ngram_range=(1, self.longest_ngram))
            binarizer = MultiLabelBinarizer(sparse_output=True)
            matrix, targets = vectorizer.fit_transform(documents), binarizer.fit_transform(labels)
            model = OneVsRestClassifier(LinearSVC(random_state=0), n_jobs=threads)
            with joblib.parallel_config("threading"):
                cost, _ = timed(lambda: model.fit(matrix, targets))
            joblib.dump((vectorizer, model, binarizer.classes_), folder / "model.joblib")
            return cost

        return Training(*timed(whole))

    def predict(self, corpus: Corpus, folder: Path, threads: int) -> Predictions:
        import joblib

        vectorizer, model, names = joblib.load(folder / "model.joblib")
        queries = texts(corpus.test)

        def rank() -> list[Ranked]:
            margins = model.decision_function(vectorizer.transform(queries))
            orders = (-margins).argsort(axis=1)[:, :DEPTH]
            return [
                list(zip(names[order], row[order].tolist(), strict=True))
                for row, order in zip(margins, orders, strict=True)
            ]

        return Predictions(*timed(rank))
