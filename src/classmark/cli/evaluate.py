"""`classmark evaluate`."""

from __future__ import annotations

import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

import classmark
from classmark.cli.options import Corpora, ModelPath, ReportFormat, Threads, reads_corpora
from classmark.cli.stdout import results
from classmark.cli.tables import print_table
from classmark.runtime import progress
from classmark.runtime.errors import SettingError
from classmark.runtime.phrases import counted

if TYPE_CHECKING:
    from classmark.evaluation.scoring import Evaluation

_MATRIX_LABELS = 8
_CONFUSED_PAIRS = 5


@reads_corpora
def evaluate(
    model_path: ModelPath,
    corpora: Corpora,
    reading: dict[str, Any],
    output_format: Annotated[ReportFormat, Option("--format")] = ReportFormat.table,
    by_label: Annotated[bool, Option("--by-label", help="Add a row for each label.")] = False,
    precision: Annotated[
        float | None, Option(help="Also score what predict --precision P gives.", metavar="P")
    ] = None,
    report: Annotated[
        Path | None, Option(help="Also write a page of charts and mistakes.", metavar="FILE.html")
    ] = None,
    threads: Threads = None,
) -> None:
    """Score a model on labelled documents."""
    if report is not None:
        _check_report(report)
    model, corpus = classmark.load(model_path), classmark.read(*corpora, **reading)
    result = classmark.evaluate(
        model, corpus, precision=precision, target=reading.get("target"), threads=threads
    )
    with results(for_people=output_format is ReportFormat.table):
        if output_format is ReportFormat.json:
            print(json.dumps(result.as_dict(), indent=2, ensure_ascii=False))
        else:
            _print_tables(result, by_label)
    if report is not None:
        names = ", ".join(Path(name).name for name in corpora)
        result.write_report(report, f"{model_path.resolve().name} on {names}", threads=threads)
        progress.note(f"Wrote {report}. It quotes test and training documents.")


def _check_report(path: Path) -> None:
    """Before any work. The suffix also keeps a slip such as `--report test.csv` from a corpus."""
    from classmark.evaluation.extra import require_report_extra

    if path.suffix.lower() not in (".html", ".htm"):
        raise SettingError(f"The report is a web page: give a name that ends in .html, not {path}.")
    if not path.parent.is_dir():
        raise SettingError(f"There is no folder {path.parent} to write the report in.")
    require_report_extra()


def _print_tables(result: Evaluation, by_label: bool) -> None:
    from classmark.evaluation import layout

    kind = "multi-label" if result.multilabel else "single-label"
    print(f"{counted(result['documents'], 'document')}, {kind}, {result['method']}.")
    print(*layout.findings(result), "", sep="\n")
    print_table(
        (name, value, "(95% interval {:.4f} to {:.4f})".format(*interval) if interval else "")
        for name, value, interval in layout.headline(result)
    )
    tables = [
        layout.decision(result),
        layout.ranking(result),
        layout.others(result),
        layout.by_frequency(result),
        layout.matrix(result, _MATRIX_LABELS) or layout.confused(result, _CONFUSED_PAIRS),
    ]
    for table in tables + [layout.by_label(result)] * by_label:
        if table.rows:
            print()
            print_table(table.rows, table.header)
