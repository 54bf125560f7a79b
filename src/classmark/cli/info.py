"""`classmark info`."""

from __future__ import annotations

import json
from typing import Annotated

from typer import Option

import classmark
from classmark.base import progress
from classmark.cli.options import ModelPath, ReportFormat
from classmark.cli.tables import print_table


def info(
    model_path: ModelPath,
    verify: Annotated[bool, Option("--verify", help="Check every byte of the model.")] = False,
    output_format: Annotated[ReportFormat, Option("--format")] = ReportFormat.table,
) -> None:
    """Describe a model."""
    if verify:
        from classmark.store import folder

        folder.verify(model_path)
        progress.note("Every checksum matches.")
    facts = classmark.load(model_path).info()
    if output_format is ReportFormat.json:
        print(json.dumps(facts, indent=2, ensure_ascii=False))
        return
    facts["holds training text"] = facts.pop("holds_text")
    for group in ("changes", "settings"):
        facts[group] = " ".join(f"{key}={value}" for key, value in facts.pop(group).items())
    print_table(facts.items())
