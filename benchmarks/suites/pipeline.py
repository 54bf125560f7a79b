"""Raw text to predictions in process, training included, with default settings.

The peer of `nb` is CountVectorizer with MultinomialNB. That of `rocchio` is TfidfVectorizer with
the cosine to each class's mean, as a sparse product: NearestCentroid would make the matrix dense.
"""

from collections.abc import Callable, Iterator, Sequence
from functools import partial

from benchmarks.corpora import Corpus, labels, records, texts
from benchmarks.measure import WARM_UP, Job, race
from benchmarks.options import Options
from benchmarks.report import Row, comparison
from benchmarks.scorer import rank_metrics

Pairs = list[tuple[str, str]]
Classify = Callable[[Pairs, list[str]], Sequence[str | None]]


def run(options: Options) -> Iterator[Row]:
    for corpus in options.corpora("20newsgroups"):
        truth = [set(row[:1]) for row in labels(corpus.test)]
        for method in [name for name in options.methods(*_PEERS) if name in _PEERS]:
            ours = partial(_classmark, method, options.threads)
            costs, answers = race(
                {
                    "classmark": partial(_job, ours, corpus),
                    "scikit-learn": partial(_job, _PEERS[method], corpus),
                }
            )
            scores = {
                name: rank_metrics(truth, [[(label, 1.0)] for label in best])["accuracy"]
                for name, best in answers.items()
            }
            cells = {name: {"accuracy": f"{score:.3f}"} for name, score in scores.items()}
            yield from comparison({"Corpus": corpus.name, "Method": method}, costs, cells)


def _job(classify: Classify, corpus: Corpus) -> Job:
    """A document with several labels keeps its first: these peers choose one class."""
    pairs = [(text, names[0]) for text, names in records(corpus.train) if names]
    queries = texts(corpus.test)
    classify(pairs[:: max(1, len(pairs) // WARM_UP.stop)], queries[WARM_UP])
    return partial(classify, pairs, queries)


def _classmark(method: str, threads: int, pairs: Pairs, queries: list[str]) -> list[str | None]:
    import classmark

    model = classmark.train(pairs, method=method, threads=threads)
    return [row[0].label if row else None for row in model.predict(queries, threads=threads)]


def _naive_bayes(pairs: Pairs, queries: list[str]) -> list[str]:
    from sklearn.feature_extraction.text import CountVectorizer
    from sklearn.naive_bayes import MultinomialNB
    from sklearn.pipeline import make_pipeline

    model = make_pipeline(CountVectorizer(), MultinomialNB()).fit(*zip(*pairs, strict=True))
    return list(model.predict(queries))


def _rocchio(pairs: Pairs, queries: list[str]) -> list[str]:
    from sklearn.feature_extraction.text import TfidfVectorizer
    from sklearn.preprocessing import MultiLabelBinarizer, normalize

    vectorizer, binarizer = TfidfVectorizer(), MultiLabelBinarizer(sparse_output=True)
    members = binarizer.fit_transform([[label] for _, label in pairs]).T.tocsr()
    prototypes = normalize(members @ vectorizer.fit_transform([text for text, _ in pairs]))
    cosines = vectorizer.transform(queries) @ prototypes.T
    return list(binarizer.classes_[cosines.toarray().argmax(axis=1)])


_PEERS: dict[str, Classify] = {"nb": _naive_bayes, "rocchio": _rocchio}
