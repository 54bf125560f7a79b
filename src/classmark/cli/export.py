"""`classmark export`."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated

from typer import Option

import classmark
from classmark.base import progress
from classmark.cli.options import ModelPath, Threads


def export(
    model_path: ModelPath,
    output: Annotated[Path, Option("--output", "-o", metavar="OUT", help="The new model folder.")],
    replace: Annotated[
        bool, Option("--replace", help="Write over a model that holds its documents.")
    ] = False,
    threads: Threads = None,
) -> None:
    """Write a model for sharing, which predicts the same and holds no text, titles or ids."""
    from classmark.model.export import reveals

    shared = classmark.load(model_path).export(output, replace=replace, threads=threads)
    progress.note(
        f"Saved the export in {output}. It holds no text, titles or ids, and cannot be searched "
        f"or updated. It still reveals {reveals(shared.settings)}."
    )
