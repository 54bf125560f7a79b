"""`classmark remove`."""

from __future__ import annotations

from typing import Annotated

from typer import Argument, Option

import classmark
from classmark.cli.changes import report
from classmark.cli.options import ModelPath, Threads
from classmark.runtime.errors import InputError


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
