"""Two threads against one, by wall time. It needs two idle cores.

Training reads the corpus's file. Prediction takes the test texts, twice over, and `search` their
first eight words, ten times over.
"""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

from benchmarks.corpora import Corpus, texts
from benchmarks.measure import WARM_UP, isolated, timed
from benchmarks.options import Options
from benchmarks.report import Row, ratio, seconds

_K, _QUERY_WORDS = 30, 8
_ROUNDS, _SHORT_ROUNDS = 3, 7


def run(options: Options) -> Iterator[Row]:
    for corpus in options.corpora("medline"):
        for method in options.methods("auto", "knn", "nb", "rocchio", "linear"):
            yield from isolated(_of_method, corpus, method)
        yield from isolated(_of_parts, corpus)


def _row(corpus: Corpus, what: str, job: Callable[..., Any], rounds: int) -> Row:
    costs = [[timed(partial(job, threads=n))[0] for n in (1, 2)] for _ in range(rounds)]
    one, two = (min(own, key=lambda cost: cost.wall) for own in zip(*costs, strict=True))
    return {
        "Corpus": corpus.name,
        "What": what,
        "One thread, s": seconds(one.wall),
        "Two threads, s": seconds(two.wall),
        "Speed-up": ratio(one.wall, two.wall),
        "Cores busy": f"{two.cpu / two.wall:.2f}",
    }


def _of_method(corpus: Corpus, method: str) -> list[Row]:
    import classmark

    def train(threads: int) -> Any:
        given: dict[str, Any] = {
            "vocabulary": corpus.vocabulary,
            "language": corpus.language or "en",
        }
        return classmark.train(classmark.read(corpus.train), method, threads=threads, **given)

    model, unseen = train(2), texts(corpus.test) * 2
    model.predict(unseen[WARM_UP])
    return [
        _row(corpus, f"train `{method}`", train, _ROUNDS),
        _row(corpus, f"predict `{method}`", partial(model.predict, unseen), _ROUNDS),
    ]


def _of_parts(corpus: Corpus) -> list[Row]:
    import classmark
    from classmark.sklearn import Vectorizer

    documents, unseen = texts(corpus.train), texts(corpus.test)
    vectorizer = Vectorizer(tf="log")
    index = classmark.Nearest(vectorizer.fit_transform(documents))
    collection = classmark.train(documents, search_only=True)
    queries = [" ".join(text.split()[:_QUERY_WORDS]) for text in unseen] * 10
    jobs = {
        "`nearest`": partial(index.search, vectorizer.transform(unseen * 2), _K),
        "`search_all`": partial(collection.search_all, queries),
        "`Vectorizer`": lambda **given: Vectorizer(**given).fit_transform(documents),
    }
    return [_row(corpus, what, job, _SHORT_ROUNDS) for what, job in jobs.items()]
