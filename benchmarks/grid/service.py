"""`classmark serve`, with one client. The `http` suite sets it beside Annif."""

from collections.abc import Iterator
from contextlib import ExitStack
from itertools import count
from typing import Any

from benchmarks import load
from benchmarks.grid.cells import Cell, Work
from benchmarks.grid.commands import saved_copy
from benchmarks.grid.inputs import Texts
from benchmarks.tools.ours import PROGRAM

_BATCH, _CORRECTIONS = 1_000, 10
_SECONDS = 60


def contenders(cell: Cell, texts: Texts, stack: ExitStack) -> Iterator[tuple[str, Work]]:
    model = saved_copy(cell, texts)
    serve = [PROGRAM, "serve", model, "--learn", "--threads", 1]
    server = stack.enter_context(load.serving(serve, texts.folder))
    rounds = count()

    def job() -> None:
        action, bodies = _bodies(cell, texts, next(rounds))
        traffic = load.Traffic((load.call(model.name, action, body) for body in bodies), 1)
        load.drive(server, _SECONDS, traffic)
        if traffic.errors or len(traffic.latencies) < len(bodies):
            raise RuntimeError(f"Requests failed or ran out of time: {traffic.errors[:1]}")

    job()
    yield "classmark", Work(job, len(_bodies(cell, texts, 0)[1]))


def _bodies(cell: Cell, texts: Texts, round: int) -> tuple[str, list[dict[str, Any]]]:
    if cell.command == "search":
        return "search", [{"query": query} for query in texts.queries[: cell.repeats]]
    if cell.command == "add":
        fresh = texts.test[round * _CORRECTIONS :][:_CORRECTIONS]
        return "corrections", [{"documents": [{"text": t, "labels": own}]} for t, own in fresh]
    documents = [{"text": text} for text in texts.unseen[:_BATCH]]
    batches = (
        [documents] if cell.amount == "all" else [[each] for each in documents[: cell.repeats]]
    )
    return "predict", [{"documents": own, "explain": cell.command == "explain"} for own in batches]
