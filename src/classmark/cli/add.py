"""`classmark add`."""

from __future__ import annotations

from typing import Annotated, Any

from typer import Option

import classmark
from classmark.cli.changes import report
from classmark.cli.options import Corpora, ModelPath, Threads, reads_corpora


@reads_corpora
def add(
    model_path: ModelPath,
    corpora: Corpora,
    reading: dict[str, Any],
    replace: Annotated[
        bool, Option("--replace", help="Overwrite stored documents even with different texts.")
    ] = False,
    id_prefix: Annotated[
        str, Option(metavar="TEXT", help="Put this before each id, to keep it from stored ones.")
    ] = "",
    threads: Threads = None,
) -> None:
    """Learn more documents at once, or correct stored ones."""
    corpus = classmark.read(*corpora, **reading)
    with classmark.edit(model_path, threads=threads) as model:
        before = model.index
        change = model.add(
            corpus, replace=replace, id_prefix=id_prefix, target=reading.get("target")
        )
    report(model, change, before)
