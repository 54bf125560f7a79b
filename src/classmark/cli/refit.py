"""`classmark refit`."""

from __future__ import annotations

import classmark
from classmark.cli.options import ModelPath, Threads
from classmark.runtime import progress
from classmark.runtime.phrases import counted


def refit(model_path: ModelPath, threads: Threads = None) -> None:
    """Relearn a model's trained parts from its stored documents, corrections included."""

    with classmark.edit(model_path, threads=threads) as model:
        past = model.history
        model.refit()
    progress.note(
        f"Refitted on {counted(len(model.index), 'document')}. Since the last fit, "
        f"{past.added:,} had been added, {past.replaced:,} replaced and {past.removed:,} removed."
    )
