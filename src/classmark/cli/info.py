"""`classmark info`."""

from __future__ import annotations

import json
from typing import Annotated, Any

from typer import Option

import classmark
from classmark.cli.options import ModelPath, ReportFormat
from classmark.cli.stdout import results
from classmark.cli.tables import print_table
from classmark.runtime import progress


def info(
    model_path: ModelPath,
    verify: Annotated[bool, Option("--verify", help="Check every byte of the model.")] = False,
    label: Annotated[
        str | None, Option(help="Show what the model takes this label to be.", metavar="NAME")
    ] = None,
    output_format: Annotated[ReportFormat, Option("--format")] = ReportFormat.table,
) -> None:
    """Describe a model."""
    if verify:
        from classmark.store import folder

        folder.verify(model_path)
        progress.note("Every checksum matches.")
    model = classmark.load(model_path)
    facts = model.info() if label is None else model.profile(label)
    with results(for_people=output_format is ReportFormat.table):
        if output_format is ReportFormat.json:
            print(json.dumps(facts, indent=2, ensure_ascii=False))
        elif label is None:
            _print_facts(facts)
        else:
            _print_profile(facts)


def _print_facts(facts: dict[str, Any]) -> None:
    facts["holds training text"] = facts.pop("holds_text")
    facts["changed since the last fit"] = f"{facts.pop('changed_since_fit'):.1%}"
    for group in ("changes", "settings"):
        facts[group] = " ".join(f"{key}={value}" for key, value in facts.pop(group).items())
    print_table(facts.items())


def _print_profile(facts: dict[str, Any]) -> None:
    terms = facts.pop("terms")
    print_table((facts | {"prior": f"{facts['prior']:.6g}"}).items())
    if terms:
        print()
        # As text, since four decimals would round a small probability to nothing.
        rows = ([v if isinstance(v, str) else f"{v:.6g}" for v in term.values()] for term in terms)
        print_table(rows, header=list(terms[0]))
