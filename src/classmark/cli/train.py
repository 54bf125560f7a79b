"""`classmark train`."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated, Any

from typer import Option

import classmark
from classmark.cli.options import (
    Assignments,
    Cluster,
    Corpora,
    Language,
    Method,
    Replace,
    Threads,
    VocabularyPath,
    reads_corpora,
    settings_from,
)
from classmark.runtime import progress
from classmark.settings.settings import Settings


@reads_corpora
def train(
    corpora: Corpora,
    output: Annotated[Path, Option("--output", "-o", metavar="MODEL", help="The model folder.")],
    reading: dict[str, Any],
    method: Method = None,
    vocabulary: VocabularyPath = None,
    language: Language = None,
    assignments: Assignments = None,
    search_only: Annotated[
        bool, Option("--search-only", help="Index documents for search; they need no labels.")
    ] = False,
    replace: Replace = False,
    threads: Threads = None,
    memory: Annotated[
        str | None,
        Option(metavar="SIZE", help="For working arrays; the rest waits on disk. [default: 2G]"),
    ] = None,
    cluster: Cluster = None,
) -> None:
    """Learn a model from labelled documents."""
    settings = settings_from(
        assignments, method=method, language=language, search_only=search_only or None
    )
    Settings.of(settings)  # Here too, so that a key such as `threads` is an unknown setting.
    corpus = classmark.read(*corpora, **reading)
    model = classmark.train(
        corpus, vocabulary=vocabulary, output=output, replace=replace, threads=threads,
        memory=memory, client=cluster, **settings,
    )  # fmt: skip
    progress.note(
        f"Saved the {model.settings.method} model in {output}. It holds the training text, "
        "for evidence and refit: share it only as you would share the corpus."
    )
