"""Commands from a new process, and a first run that has to compile its kernels.

The yardstick only imports scikit-learn's vectoriser and SVM. The first run trains on a sample.
"""

import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from benchmarks.corpora import Corpus, texts
from benchmarks.measure import command, isolated, race, timed
from benchmarks.options import Options
from benchmarks.report import Row, comparison, cost_cells
from benchmarks.tools.ours import PROGRAM, train_command

_YARDSTICK = (sys.executable, "-c", "import sklearn.feature_extraction.text, sklearn.svm")
_ROUNDS = 5


def run(options: Options) -> Iterator[Row]:
    yield from _beside_yardstick("`--help`", PROGRAM, "--help")
    for corpus in options.corpora("medline"):
        for method in options.methods("auto"):
            folder = options.empty_folder(corpus.name, "startup")
            what = f"{corpus.name}, `{method}`"
            train_command(corpus, method, folder / "model", options.threads)()
            predict = _predict(folder / "model", corpus)
            command(*predict)()
            yield from _beside_yardstick(f"one `predict`: {what}", *predict)

            cache = {"NUMBA_CACHE_DIR": str(folder / "kernels")}
            sample, model = corpus.sample(folder), folder / "first-model"
            for step, job in [
                ("first `train`", train_command(sample, method, model, options.threads, **cache)),
                ("first `predict`", command(*_predict(model, corpus), env=cache)),
            ]:
                cost, _ = isolated(timed, job)
                yield {"What": f"{step}: {what}", "Tool": "classmark", **cost_cells(cost)}


def _predict(model: Path, corpus: Corpus) -> list[object]:
    return [PROGRAM, "predict", model, f"--text={texts(corpus.test)[0]}"]


def _beside_yardstick(what: str, *words: object) -> list[Row]:
    programs = {"classmark": words, "import scikit-learn": _YARDSTICK}
    costs, _ = race({name: partial(command, *line) for name, line in programs.items()}, _ROUNDS)
    return comparison({"What": what}, costs)
