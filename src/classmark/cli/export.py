"""`classmark export`."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated

from typer import Option

import classmark
from classmark.cli.options import ModelPath, Threads
from classmark.runtime import progress
from classmark.runtime.phrases import counted


def export(
    model_path: ModelPath,
    output: Annotated[Path, Option("--output", "-o", metavar="OUT", help="The new model folder.")],
    replace: Annotated[
        bool, Option("--replace", help="Write over a model that holds its documents.")
    ] = False,
    threads: Threads = None,
) -> None:
    """Write a model for sharing, fitted on only what three or more unrelated documents have."""
    model = classmark.load(model_path)
    shared = model.export(output, replace=replace, threads=threads)
    before, after = model.info(), shared.info()
    measure = "micro-F1" if before["multilabel"] else "accuracy"
    progress.note(
        f"Saved the export in {output}, as {after['method']} with {after['labels']:,} of "
        f"{counted(before['labels'], 'label')} and {after['terms']:,} of "
        f"{counted(before['terms'], 'term')}. Its held-out {measure} is "
        f"{shared.held_out_quality():.3f}, and the model's is "
        f"{model.held_out_quality(threads=threads):.3f}. It cannot be searched or updated."
    )
