"""The commands that change a model in place: `add`, `remove` and `refit`."""

from __future__ import annotations

from typing import Annotated, Any

from typer import Argument, Option

import classmark
from classmark.cli.changes import report
from classmark.cli.options import Corpora, ModelPath, Threads, reads_corpora
from classmark.runtime import progress
from classmark.runtime.errors import InputError
from classmark.runtime.phrases import counted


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


def remove(
    model_path: ModelPath,
    ids: Annotated[
        list[str] | None, Argument(metavar="[ID]...", help="As 'classmark documents' lists them.")
    ] = None,
    source: Annotated[
        str | None, Option("--from", metavar="FILE", help="Ids, one a line; - is standard input.")
    ] = None,
    missing_ok: Annotated[
        bool, Option("--missing-ok", help="Pass over ids that the model does not have.")
    ] = False,
    encoding: Annotated[str | None, Option(help="The file's encoding. [default: utf-8]")] = None,
    threads: Threads = None,
) -> None:
    """Forget documents, and erase their text from the model's folder."""
    if not ids and source is None:
        raise InputError("Name the documents to remove: give their ids, or --from FILE.")
    wanted = list(ids or ())
    if source is not None:
        options = {"encoding": encoding} if encoding else {}
        wanted += [line.text for line in classmark.read(source, input_format="lines", **options)]
    with classmark.edit(model_path, threads=threads) as model:
        before = model.index
        change = model.remove(wanted, missing_ok=missing_ok)
    report(model, change, before)


def refit(model_path: ModelPath, threads: Threads = None) -> None:
    """Relearn a model's trained parts from its stored documents, corrections included."""
    with classmark.edit(model_path, threads=threads) as model:
        past = model.history
        model.refit()
    progress.note(
        f"Refitted on {counted(len(model.index), 'document')}. Since the last fit, "
        f"{past.added:,} had been added, {past.replaced:,} replaced and {past.removed:,} removed."
    )
