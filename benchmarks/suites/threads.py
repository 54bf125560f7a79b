"""Two threads against one, by wall time. It needs two idle cores."""

from collections.abc import Callable, Iterator
from functools import cache, partial
from typing import Any

from benchmarks.corpora import Corpus, texts
from benchmarks.measure import WARM_UP, isolated, timed
from benchmarks.options import Options
from benchmarks.report import Row, ratio, seconds

_K = 30
_ROUNDS = 3


def run(options: Options) -> Iterator[Row]:
    for corpus in options.corpora("medline"):
        sample = corpus.sample(options.empty_folder(corpus.name, "threads"))
        yield from isolated(_rows, corpus, sample)


def _rows(corpus: Corpus, sample: Corpus) -> list[Row]:
    import classmark
    from classmark.sklearn import Vectorizer

    models = {}
    read = cache(lambda path: list(classmark.read(path)))

    def train(method: str, on: Corpus, threads: int) -> None:
        given: dict[str, Any] = {"vocabulary": on.vocabulary, "language": on.language or "en"}
        models[method] = classmark.train(read(on.train), method, threads=threads, **given)

    def row(what: str, job: Callable[..., Any], rounds: int = _ROUNDS) -> Row:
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

    train("auto", sample, 2)
    read(corpus.train)
    rows = [row("train `auto`", partial(train, "auto", corpus), rounds=1)]
    train("knn", corpus, 2)
    unseen, documents = read(corpus.test), texts(corpus.train)
    for method, model in models.items():
        model.predict(unseen[WARM_UP])
        rows.append(row(f"predict `{method}`", partial(model.predict, unseen * 2)))
    vectorizer = Vectorizer(tf="log")
    index = classmark.Nearest(vectorizer.fit_transform(documents))
    queries = vectorizer.transform(texts(corpus.test) * 2)
    rows.append(row("`nearest`", partial(index.search, queries, _K)))
    rows.append(row("`Vectorizer`", lambda **given: Vectorizer(**given).fit_transform(documents)))
    return rows
