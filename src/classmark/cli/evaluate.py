"""The commands that measure quality: `evaluate` and `tune`."""

from __future__ import annotations

import shlex
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

import classmark
from classmark.cli.options import (
    Corpora,
    EncoderName,
    Language,
    Method,
    ModelPath,
    Replace,
    ReportFormat,
    Threads,
    VocabularyPath,
    reads_corpora,
    settings_from,
)
from classmark.cli.terminal import print_json, print_table, printable, results
from classmark.evaluation.plotting import require_report_extra
from classmark.evaluation.tuning import DEFAULT_FOLDS
from classmark.runtime import progress
from classmark.runtime.errors import SettingError
from classmark.runtime.phrases import counted
from classmark.settings.methods import DEFAULT_METHOD
from classmark.settings.parsing import BY_NAME
from classmark.settings.settings import used_by

if TYPE_CHECKING:
    from classmark.evaluation.scoring import Evaluation
    from classmark.evaluation.tuning.result import Tuning

_MATRIX_LABELS = 8
_CONFUSED_PAIRS = 5
_PICTURES = (".png", ".svg", ".pdf")
_GRID_HELP = "One value fixes a setting. Several, as in k=1,5,10, replace the default grid."
_METRIC_HELP = "A figure of evaluate, such as ndcg@10. [default: accuracy; multi-label: micro_f1]"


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
            print_json(result.as_dict())
        else:
            _print_tables(result, by_label)
    if report is not None:
        names = ", ".join(Path(name).name for name in corpora)
        result.write_report(report, f"{model_path.resolve().name} on {names}", threads=threads)
        progress.note(f"Wrote {report}. It quotes test and training documents.")


def _check_report(path: Path) -> None:
    """Refuse a bad path before any work. The suffix keeps `--report test.csv` off a corpus."""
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


@reads_corpora
def tune(
    corpora: Corpora,
    reading: dict[str, Any],
    method: Method = None,
    folds: Annotated[int, Option(help="How many parts are held out in turn.")] = DEFAULT_FOLDS,
    metric: Annotated[str | None, Option(help=_METRIC_HELP, metavar="NAME")] = None,
    assignments: Annotated[
        list[str] | None, Option("--set", metavar="KEY=VALUE,...", help=_GRID_HELP)
    ] = None,
    output: Annotated[
        Path | None,
        Option("--output", "-o", metavar="MODEL", help="Save the best, trained on everything."),
    ] = None,
    output_format: Annotated[ReportFormat, Option("--format")] = ReportFormat.table,
    limit: Annotated[int, Option(min=1, help="How many candidates the table lists.")] = 20,
    plot: Annotated[
        Path | None, Option(metavar="FILE", help="Draw score against k, as PNG, SVG or PDF.")
    ] = None,
    vocabulary: VocabularyPath = None,
    encoder: EncoderName = None,
    language: Language = None,
    replace: Replace = False,
    threads: Threads = None,
) -> None:
    """Choose settings by cross-validation."""
    from classmark.evaluation.tuning.grids import split

    grid = settings_from(None, language=language) | _values(assignments or [])
    # Here too, so that a key such as `threads` is an unknown setting.
    fixed, candidates = split(method or DEFAULT_METHOD, grid)
    if plot is not None:
        _check_plot(plot, fixed, candidates)
    result = classmark.tune(
        classmark.read(*corpora, **reading), **(grid | {"method": fixed["method"]}), folds=folds,
        metric=metric, vocabulary=vocabulary, encoder=encoder, output=output, replace=replace,
        threads=threads,
    )  # fmt: skip
    with results(for_people=output_format is ReportFormat.table):
        if output_format is ReportFormat.json:
            print_json(result.as_dict())
        else:
            _print_ranking(result, limit)
    if output is not None:
        progress.note(
            f"Saved the best model in {output}. Like any model, it holds the training text."
        )
    if plot is not None:
        result.plot(plot)


def _values(assignments: list[str]) -> dict[str, Any]:
    """Return each key's values. Repeating a key gives several weights or ranges."""
    grid: dict[str, list[str]] = {}
    for assignment in assignments:
        ((key, text),) = settings_from([assignment]).items()
        values = [text] if key in BY_NAME else text.split(",")
        grid.setdefault(key, []).extend(values)
    return grid


def _check_plot(path: Path, fixed: dict[str, Any], candidates: list[dict[str, Any]]) -> None:
    """Refuse a plot that cannot be drawn, before any work."""
    if path.suffix.lower() not in _PICTURES:
        raise SettingError(f"Give the plot a name that ends in {', '.join(_PICTURES)}, not {path}.")
    if not path.parent.is_dir():
        raise SettingError(f"There is no folder {path.parent} to write the plot in.")
    by_default = "k" in used_by(fixed["method"].lower()) and "k" not in fixed
    if not ("k" in candidates[0] if candidates else by_default):
        raise SettingError(
            "The plot is of score against k. Use --method knn or gis, with several values of k."
        )
    require_report_extra()


def _print_ranking(result: Tuning, limit: int) -> None:
    from classmark.evaluation.tuning.result import spelled

    shown, (_, *chosen) = result.candidates[:limit], result.settings.items()
    print(
        f"{counted(len(result.candidates), 'candidate')} for {result.fixed['method']}, by "
        f"{len(result.best.scores)} folds of {counted(result.documents, 'document')}.\n"
    )
    print_table(
        (
            (rank, c.mean, c.spread, min(c.scores), max(c.scores), spelled(c.settings))
            for rank, c in enumerate(shown, 1)
        ),
        ("rank", result.metric, "spread", "lowest", "highest", "settings"),
    )
    if hidden := len(result.candidates) - len(shown):
        print(f"... and {hidden:,} more, which a higher --limit shows.")
    options = "".join(f" --set {shlex.quote(spelled({key: value}))}" for key, value in chosen)
    print(f"\nBest: --method {result.fixed['method']}{printable(options)}")
