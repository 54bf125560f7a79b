"""`classmark evaluate`."""

from __future__ import annotations

import json
from typing import Annotated, Any

from typer import Option

import classmark
from classmark.cli.options import Corpora, ModelPath, ReportFormat, Threads, reads_corpora
from classmark.cli.tables import print_table


@reads_corpora
def evaluate(
    model_path: ModelPath,
    corpora: Corpora,
    reading: dict[str, Any],
    output_format: Annotated[ReportFormat, Option("--format")] = ReportFormat.table,
    threads: Threads = None,
) -> None:
    """Score a model on labelled documents."""
    corpus = classmark.read(*corpora, **reading)
    result = classmark.evaluate(classmark.load(model_path), corpus, threads=threads)
    if output_format is ReportFormat.json:
        print(json.dumps(result.as_dict(), indent=2, ensure_ascii=False))
    else:
        print_table(item for item in result.items() if isinstance(item[1], int | float))
