"""The commands that change a model's labels: `vocabulary` and `relabel`."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

import classmark
from classmark.cli.options import ModelPath, ReportFormat, Threads
from classmark.cli.terminal import print_json, print_table, results
from classmark.runtime import progress
from classmark.runtime.phrases import counted

if TYPE_CHECKING:
    from classmark.model.model import Model
    from classmark.model.relabel import LabelReport

DryRun = Annotated[bool, Option("--dry-run", help="Report the changes, and make none.")]
Format = Annotated[ReportFormat, Option("--format", help="json lists every change.")]

#: The table lists so many changes of each kind, and every label that is unsettled.
_SHOWN = 20


def vocabulary(
    model_path: ModelPath,
    edition: Annotated[Path, Argument(metavar="FILE", help="The new edition, in any format.")],
    dry_run: DryRun = False,
    output_format: Format = ReportFormat.table,
    threads: Threads = None,
) -> None:
    """Move a model to a new edition of its vocabulary, keeping its corrections."""
    report = _run(model_path, dry_run, threads, lambda m: m.vocabulary(edition, dry_run=dry_run))
    _print(report, dry_run, output_format)


def relabel(
    model_path: ModelPath,
    old: Annotated[list[str], Argument(metavar="OLD...", help="Labels, by name or id.")],
    to: Annotated[str, Option(metavar="NEW", help="A label to merge them into, or a new name.")],
    dry_run: DryRun = False,
    output_format: Format = ReportFormat.table,
    threads: Threads = None,
) -> None:
    """Rename a label, or merge several into one."""
    report = _run(model_path, dry_run, threads, lambda m: m.relabel(old, to, dry_run=dry_run))
    _print(report, dry_run, output_format)


def _run(
    path: Path, dry_run: bool, threads: int | None, change: Callable[[Model], LabelReport]
) -> LabelReport:
    if dry_run:
        return change(classmark.load(path))
    with classmark.edit(path, threads=threads) as model:
        return change(model)


def _print(report: LabelReport, dry_run: bool, output_format: ReportFormat) -> None:
    from classmark.vocabulary.editions import KINDS

    by_kind = {kind: changes for kind in KINDS if (changes := report.of_kind(kind))}
    with results(for_people=output_format is ReportFormat.table):
        if output_format is ReportFormat.json:
            print_json(report.as_dict())
        else:
            rows = []
            for kind, changes in by_kind.items():
                by_size = sorted(changes, key=lambda change: -change.documents)
                for change in by_size[: None if kind == "unsettled" else _SHOWN]:
                    to = " or ".join(map(str, change.to))
                    to = f"perhaps {to}" if to and kind in ("retired", "unsettled") else to
                    rows.append((kind, str(change.label), change.documents, to))
            print_table(rows, header=("change", "label", "documents", "to"))
    counts = ", ".join(f"{len(changes):,} {kind}" for kind, changes in by_kind.items())
    moves = "would get" if dry_run else "got"
    progress.note(
        f"Labels: {counts or 'none changed'}. "
        f"{counted(report.documents, 'document')} {moves} another label."
        + " The model was refitted." * (report.refit and not dry_run)
        + " Nothing was changed." * dry_run
    )
    if output_format is ReportFormat.table and any(len(c) > _SHOWN for c in by_kind.values()):
        progress.note(f"The table has the first {_SHOWN} of a kind. --format json lists all.")
    if "unsettled" in by_kind:
        progress.note(
            "An unsettled label stays on its documents and is not suggested. Merge it with "
            "'classmark relabel', or list them with 'classmark documents --label' and correct them."
        )
