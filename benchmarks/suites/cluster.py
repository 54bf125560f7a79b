"""`train --cluster` and `predict --cluster` with one and two Dask workers of one thread each.

The corpus is generated from medline. The scheduler, the workers and the command share this machine.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from benchmarks.corpora import CORPORA, Corpus
from benchmarks.generated import FILE_DOCUMENTS, generated
from benchmarks.measure import command, isolated, timed
from benchmarks.options import Options
from benchmarks.report import Row, ratio, seconds
from benchmarks.suites.scale import training_job
from benchmarks.tools.ours import PROGRAM

DOCUMENTS = 360_000
_WARM_UP = 2_000


def run(options: Options) -> Iterator[Row]:
    corpus = CORPORA["medline"].at(options.data)
    files, few = (generated(corpus, size, options.work) for size in (DOCUMENTS, _WARM_UP))
    for method in options.methods("auto"):
        folder = options.empty_folder("cluster", method)
        walls, answers = {}, {}
        for workers in (0, 1, 2):
            model = folder / f"model-{workers}"
            with _started(workers, folder) as where:
                more = "--method", method, "--threads", 1, *where
                training_job(corpus, few, folder / "warm-up", *more)()
                jobs = {
                    f"train `{method}` on {DOCUMENTS:,}": training_job(corpus, files, model, *more),
                    f"predict {FILE_DOCUMENTS:,}": command(
                        PROGRAM, "predict", model, files[0], "--format=jsonl", *more[2:]
                    ),
                }
                walls[workers] = {what: isolated(timed, job)[0].wall for what, job in jobs.items()}
            answers[workers] = isolated(_answers, model, corpus)
            for what, wall in walls[workers].items():
                row = {"What": what, "Workers": str(workers or "none"), "Wall s": seconds(wall)}
                if workers == 2:
                    row["Against one worker"] = ratio(walls[1][what], wall)
                if workers and what.startswith("train"):
                    same = answers[workers] == answers[0]
                    row["Predicts as the local model"] = "yes" if same else "**no**"
                yield row


@contextmanager
def _started(workers: int, folder: Path) -> Iterator[tuple[str, ...]]:
    """The options that send a command to so many worker processes."""
    if not workers:
        yield ()
        return
    from distributed import LocalCluster

    with LocalCluster(
        n_workers=workers,
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address="127.0.0.1:0",
        scheduler_kwargs={"dashboard": False},
        local_directory=str(folder),
    ) as cluster:
        yield "--cluster", cluster.scheduler_address


def _answers(model: Path, corpus: Corpus) -> list[dict]:
    import classmark

    predictions = classmark.load(model).predict(classmark.read(corpus.test), limit=10)
    return [prediction.as_dict() for prediction in predictions]
