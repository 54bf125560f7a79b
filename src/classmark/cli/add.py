"""`classmark add`."""

from __future__ import annotations

from typing import Any

import classmark
from classmark.cli.changes import report
from classmark.cli.options import Corpora, ModelPath, Threads, reads_corpora


@reads_corpora
def add(
    model_path: ModelPath, corpora: Corpora, reading: dict[str, Any], threads: Threads = None
) -> None:
    """Learn more documents at once. One with a known id replaces the stored one."""
    corpus = classmark.read(*corpora, **reading)
    with classmark.edit(model_path, threads=threads) as model:
        before = model.index
        change = model.add(corpus, target=reading.get("target"))
    report(model, change, before)
