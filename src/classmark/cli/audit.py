"""`classmark audit`."""

from __future__ import annotations

import csv
import json
import sys
from collections.abc import Iterator
from enum import StrEnum
from typing import TYPE_CHECKING, Annotated

from typer import Option

import classmark
from classmark.cli.options import ModelPath, Threads
from classmark.cli.predict import reasons
from classmark.cli.terminal import printable, results
from classmark.runtime import progress
from classmark.runtime.phrases import counted, listed

if TYPE_CHECKING:
    from classmark.review.audit import Finding

_SHOWN_IN_A_TABLE, _OPENING_CHARACTERS = 20, 80


class Format(StrEnum):
    table = "table"
    jsonl = "jsonl"
    csv = "csv"


def audit(
    model_path: ModelPath,
    limit: Annotated[
        int | None,
        Option(metavar="N", help=f"List the N most suspect. [default: {_SHOWN_IN_A_TABLE} in a "
               "table, otherwise all]"),
    ] = None,
    output_format: Annotated[Format, Option("--format")] = Format.table,
    threads: Threads = None,
) -> None:  # fmt: skip
    """List the stored documents whose labels are most likely wrong or missing."""
    if limit is None and output_format is Format.table:
        limit = _SHOWN_IN_A_TABLE
    findings = classmark.load(model_path).audit(limit, threads=threads)
    with results(for_people=output_format is Format.table):
        if output_format is Format.csv:
            _write_csv(findings)
        elif output_format is Format.jsonl:
            for finding in findings:
                print(json.dumps(finding.as_dict(), ensure_ascii=False))
        else:
            for finding in findings:
                print("\n".join(map(printable, _lines(finding))))
    if not findings:
        progress.note("The held-out scores agree with every stored label.")
    elif len(findings) == limit:
        progress.note(f"These are the first {counted(limit, 'finding')}. --limit may give more.")


def _lines(finding: Finding) -> Iterator[str]:
    content = " ".join(f"{finding.title} {finding.text}".split())
    opening = content[:_OPENING_CHARACTERS] + "..." * (len(content) > _OPENING_CHARACTERS)
    yield f"{finding.suspicion:.2f}  {finding.id}  {opening}".rstrip()
    yield f"      has        {'; '.join(finding.labels)}"
    if finding.doubted and len(finding.labels) > 1:
        yield f"      doubted    {finding.doubted}"
    if finding.duplicates:
        yield f"      differs    from its near-duplicate {listed(finding.duplicates)}"
    if finding.suggested:
        yield f"      suggested  {finding.suggested} ({finding.score:.2f})"
    if finding.evidence:
        yield from (" " * 17 + line for line in reasons(finding.evidence))


def _write_csv(findings: list[Finding]) -> None:
    from classmark.formats.output import label_cell, safe_cell

    names = ["id", "suspicion", "labels", "doubted", "suggested", "score", "duplicates"]
    writer = csv.writer(sys.stdout)
    writer.writerow([*names, "evidence", "title", "text"])
    for finding in findings:
        evidence = "; ".join(reasons(finding.evidence)) if finding.evidence else ""
        values = [getattr(finding, name) for name in names]
        values += [evidence, finding.title, finding.text]
        cells = (label_cell(list(v)) if isinstance(v, tuple) else v for v in values)
        writer.writerow(safe_cell("" if cell is None else str(cell)) for cell in cells)
