"""Many clients ask a classmark server for suggestions while others save corrections."""

import asyncio
import itertools
import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from benchmarks import load
from benchmarks.corpora import Record
from benchmarks.tools.ours import PROGRAM

CLIENTS = 32
CORRECTING = 4
_SAMPLES = 60


@dataclass(frozen=True)
class Soak:
    seconds: float
    suggestions: load.Traffic
    corrections: load.Traffic
    lost: int
    """Corrections that were acknowledged, and that the folder lacks once the server is killed."""
    memory: list[int]
    """The server's resident bytes, at even intervals."""


def soak(model: Path, examples: Sequence[Record], seconds: float, threads: int) -> Soak:
    """This adds documents to the model."""
    asked = [load.suggestion(model.name, text) for text, _ in examples]
    suggestions = load.Traffic.repeating(asked, CLIENTS - CORRECTING)
    fixes = (
        load.correction(model.name, {"id": f"soak-{number}", "text": text, "labels": labels})
        for number, (text, labels) in enumerate(itertools.cycle(examples))
    )
    corrections = load.Traffic(fixes, CORRECTING, keeps_replies=True)
    memory = []
    command = [PROGRAM, "serve", model, "--learn", "--threads", threads]
    with load.serving(command, model.parent) as server:

        async def watch() -> None:
            for _ in range(_SAMPLES):
                await asyncio.sleep(seconds / _SAMPLES)
                memory.append(server.process.memory_info().rss)

        taken = load.drive(server, seconds, suggestions, corrections, beside=watch)
        server.process.kill()
    acknowledged = {json.loads(body)["ids"][0] for body in corrections.accepted}
    return Soak(taken, suggestions, corrections, len(acknowledged - _ids(model)), memory)


def _ids(model: Path) -> set[str]:
    import classmark

    return set(classmark.load(model).index.ids)
