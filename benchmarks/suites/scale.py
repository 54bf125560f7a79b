"""Cost, and never quality, on corpora of up to a million abstracts generated from medline.

Training is the whole command. Search is the exact top 30 in the `knn` model's index, for which
sparse_dot_topn gets the same rows, already transposed. With `--reuse`, a kept model is not trained
again.
"""

from collections.abc import Iterator, Sequence
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

from benchmarks.corpora import CORPORA, Corpus, texts
from benchmarks.generated import generated
from benchmarks.measure import Job, command, isolated, race, timed
from benchmarks.options import Options
from benchmarks.report import Row, comparison, cost_cells, mebibytes, ratio
from benchmarks.suites.nearest import TOLERANCE, K, largest_gap
from benchmarks.tools.ours import PROGRAM, Classmark, train_command

SMALL, LARGE, MILLION = 36_000, 360_000, 1_000_000
_QUERIES = 500


def run(options: Options) -> Iterator[Row]:
    corpus, methods = CORPORA["medline"].at(options.data), options.methods("knn", "auto")
    for method in methods:
        Classmark(method).warm_up(corpus, options.threads)
        yield from _training(corpus, method, options)
        yield from _opening(corpus, method, options)
    if "knn" in methods:
        given = _model(options, "knn", MILLION), corpus, options.threads
        contenders = {"classmark": _search, "sparse_dot_topn": _peer}
        costs, found = race({name: partial(each, *given) for name, each in contenders.items()}, 2)
        gap = largest_gap(found["classmark"], found["sparse_dot_topn"])
        same = {"Note": f"{'same' if gap < TOLERANCE else '**other**'} scores, within {gap:.0e}"}
        what = {"What": f"top {K} for {_QUERIES} queries", "Documents": f"{MILLION:,}"}
        yield from comparison(what, costs, {"sparse_dot_topn": same})


def training_job(corpus: Corpus, files: Sequence[Path], model: Path, *more: object) -> Job:
    return command(PROGRAM, "train", *files, "-o", model, "--vocabulary", corpus.vocabulary, *more)


def _model(options: Options, method: str, size: int) -> Path:
    return options.work / "scale" / f"{method}-{size}" / "model"


def _training(corpus: Corpus, method: str, options: Options) -> Iterator[Row]:
    costs = {}
    for size in (SMALL, LARGE, MILLION) if method == "auto" else (MILLION,):
        model = _model(options, method, size)
        if options.reuse and model.exists():
            continue
        options.empty_folder("scale", model.parent.name)
        files, more = generated(corpus, size, options.work), ("--threads", options.threads)
        job = training_job(corpus, files, model, "--method", method, *more)
        costs[size], _ = isolated(timed, job)
        row = {"What": f"train `{method}`", "Documents": f"{size:,}", "Tool": "classmark"}
        row |= cost_cells(costs[size])
        row["Disk MiB"] = mebibytes(sum(file.stat().st_size for file in model.iterdir()))
        if size != SMALL and SMALL in costs:
            row["Note"] = f"{ratio(costs[size].cpu, costs[SMALL].cpu)} the CPU time of {SMALL:,}"
        yield row


def _opening(corpus: Corpus, method: str, options: Options) -> list[Row]:
    real = options.empty_folder("scale", f"{method}-{corpus.name}") / "model"
    train_command(corpus, method, real, options.threads)()
    models = {corpus.name: real, f"{MILLION:,}": _model(options, method, MILLION)}
    text = f"--text={texts(corpus.test)[0]}"
    jobs = {name: partial(command, PROGRAM, "predict", path, text) for name, path in models.items()}
    costs, _ = race(jobs, 5)
    what = {"What": f"open and predict one, `{method}`", "Tool": "classmark"}
    rows = [what | {"Documents": name} | cost_cells(cost) for name, cost in costs.items()]
    small, large = costs.values()
    rows[1]["Note"] = f"{ratio(large.wall, small.wall)} the wall time on {corpus.name}"
    return rows


def _index_and_queries(model: Path, corpus: Corpus) -> tuple[Any, Any]:
    import classmark
    from classmark.analysis.document import Batch

    index = classmark.load(model).index
    batch = Batch.of(list(islice(classmark.read(corpus.test), _QUERIES)))
    return index, index.weighting.queries(index.features(batch).counts)


def _search(model: Path, corpus: Corpus, threads: int) -> Job:
    from classmark.arrays.ranking import padded
    from classmark.runtime.pool import using_threads

    index, queries = _index_and_queries(model, corpus)

    def search() -> Any:
        with using_threads(threads):
            return padded(index.searcher.search(queries, K), K)[0]

    search()  # This checks the files' blocks, and brings them into memory as the peer's rows are.
    return search


def _peer(model: Path, corpus: Corpus, threads: int) -> Job:
    from sparse_dot_topn import sp_matmul_topn

    index, queries = _index_and_queries(model, corpus)
    columns = index.vectors().to_scipy().T.tocsr()
    return partial(sp_matmul_topn, queries.to_scipy(), columns, K, sort=True, n_threads=threads)
