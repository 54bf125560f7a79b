"""The command line, from a new process, beside a script around scikit-learn."""

import shutil
import sys
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path

from benchmarks.grid import api, peers
from benchmarks.grid.cells import Cell, Work
from benchmarks.grid.inputs import Texts
from benchmarks.measure import command
from benchmarks.tools.ours import PROGRAM


def saved_copy(cell: Cell, texts: Texts) -> Path:
    """A folder with the cell's model as it was trained, which the cell may change."""
    original, copy = texts.folder / f"{cell.method}.model", texts.folder / "model"
    if not original.exists():
        api.model_of(cell.method, texts).save(original)
    shutil.rmtree(copy, ignore_errors=True)
    return Path(shutil.copytree(original, copy))


def contenders(cell: Cell, texts: Texts, _: ExitStack) -> Iterator[tuple[str, Work]]:
    model, train = texts.folder / "model", texts.file("train")
    given = texts.file("test", 1 if cell.amount == "one" else None)
    method = ["--method", cell.method, *(["--set", f"k={peers.K}"] * (cell.method == "knn"))]
    stored = api.model_of(cell.method, texts).index.ids[0]
    words: dict[str, list[object]] = {
        "train": ["train", train, "-o", model, *method],
        "predict": ["predict", model, given, "--format", "jsonl"],
        "explain": ["predict", model, given, "--format", "jsonl", "--explain"],
        "evaluate": ["evaluate", model, given],
        "tune": ["tune", train, *method, "--folds", 3, "--set", "alpha=0.01,0.1,1"],
        "search": ["search", model, texts.queries[0]],
        "add": ["add", model, given],
        "remove": ["remove", model, stored],
    }
    ours = command(PROGRAM, *words[cell.command], "--threads", 1)
    yield "classmark", Work(ours, before=lambda: saved_copy(cell, texts))
    if cell.method in peers.METHODS and cell.command in ("train", "predict", "evaluate"):
        script = [sys.executable, "-m", peers.__name__]
        pickled = texts.folder / f"{cell.method}.pickle"
        fit = command(*script, "train", cell.method, pickled, train)
        if cell.command == "train":
            yield "scikit-learn", Work(fit)
            return
        if not pickled.exists():
            fit()
        yield "scikit-learn", Work(command(*script, cell.command, cell.method, pickled, given))
