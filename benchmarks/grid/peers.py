"""scikit-learn's counterpart of each method, and the script that its users would write around it.

python -m benchmarks.grid.peers train|predict|evaluate METHOD MODEL FILE
"""

import json
import pickle
import sys
from pathlib import Path
from typing import Any

K = 30
METHODS = ("knn", "euclidean", "nb", "bernoulli", "complement", "categorical", "rocchio", "linear")
# scikit-learn's own pattern cuts Devanagari at each vowel sign, and leaves Chinese uncut.
_WORDS = r"(?u)\b\w\w+\b"
_PATTERNS = {"devanagari": r"[\w\u0900-\u097f]{2,}"}


class Centroids:
    """The cosine to each class's mean, as a sparse product: NearestCentroid is far slower."""

    def fit(self, rows: Any, classes: Any) -> "Centroids":
        from sklearn.preprocessing import LabelBinarizer, normalize

        binarizer = LabelBinarizer(sparse_output=True)
        members = binarizer.fit_transform(classes).T.tocsr().astype(rows.dtype)
        self.classes_, self.means_ = binarizer.classes_, normalize(members @ rows).T.tocsr()
        return self

    def predict(self, rows: Any) -> Any:
        return self.classes_[(rows @ self.means_).toarray().argmax(axis=1)]


def estimator(method: str) -> Any:
    if method in ("knn", "euclidean"):
        from sklearn.neighbors import KNeighborsClassifier

        if method == "euclidean":
            return KNeighborsClassifier()
        return KNeighborsClassifier(K, metric="cosine", weights="distance")
    if method == "linear":
        from sklearn.svm import LinearSVC

        return LinearSVC(random_state=0)
    if method == "rocchio":
        return Centroids()
    from sklearn import naive_bayes

    name = "Multinomial" if method == "nb" else method.title()
    return getattr(naive_bayes, f"{name}NB")()


def vectorizer(method: str, script: str) -> Any:
    from sklearn.feature_extraction.text import CountVectorizer, TfidfVectorizer

    kind = TfidfVectorizer if method in ("knn", "rocchio", "linear") else CountVectorizer
    if script == "chinese":
        return kind(analyzer="char", ngram_range=(1, 2))
    return kind(token_pattern=_PATTERNS.get(script, _WORDS))


class Pipeline:
    def __init__(self, method: str, script: str, texts: list[str], classes: list[str]) -> None:
        self.vectorizer = vectorizer(method, script)
        self.estimator = estimator(method).fit(self.vectorizer.fit_transform(texts), classes)

    def predict(self, texts: list[str]) -> Any:
        return self.estimator.predict(self.vectorizer.transform(texts))

    def evaluate(self, texts: list[str], classes: list[str]) -> Any:
        from sklearn.metrics import classification_report

        return classification_report(classes, self.predict(texts), zero_division=0)


def _main(command: str, method: str, model: str, file: str) -> None:
    with Path(file).open(encoding="utf-8") as lines:
        records = [json.loads(line) for line in lines]
    texts, classes = [r["text"] for r in records], [r["labels"][0] for r in records]
    if command == "train":
        script = Path(file).parent.name
        Path(model).write_bytes(pickle.dumps(Pipeline(method, script, texts, classes)))
        return
    pipeline = pickle.loads(Path(model).read_bytes())
    if command == "evaluate":
        print(pipeline.evaluate(texts, classes))
        return
    for record, label in zip(records, pipeline.predict(texts), strict=True):
        print(json.dumps({"id": record["id"], "label": label}))


if __name__ == "__main__":
    _main(*sys.argv[1:])
