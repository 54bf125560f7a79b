"""An evaluation's figures arranged for reading: the same tables for the terminal and the report."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from classmark.metrics.ranks import CUTOFFS
from classmark.prediction.results import LabelResult
from classmark.runtime.phrases import counted

#: An evaluation's figures by name.
Figures = Mapping[str, Any]

NO_LABEL = "(no label)"
_SCORES = {"precision": "Precision", "recall": "Recall", "f1": "F1"}
_COUNTS = {"true": "True", "given": "Given"} | _SCORES


@dataclass(frozen=True)
class Table:
    header: list[str]
    rows: list[list[Any]]


def findings(result: Figures) -> list[str]:
    """Return sentences on what a reader must know before trusting the figures."""
    notes = {
        "unlabelled": ("Left out for having no label", "record"),
        "seen_in_training": (
            "Also in the training data, or nearly, which flatters the figures",
            "document",
        ),
        "unseen_labels": ("True but on no training document", "label"),
        "unanswered": ("Given no label", "document"),
    }
    lines = [
        f"{what}: {counted(result[k], noun)}." for k, (what, noun) in notes.items() if result[k]
    ]
    sections = {"": result, " at the precision asked for": result.get("at_precision")}
    for where, figures in sections.items():
        if figures and figures["worst_labels"]:
            worst = "; ".join(str(LabelResult(**counts)) for counts in figures["worst_labels"])
            lines.append(f"Labels that fare worst{where}: {worst}.")
    return lines


def headline(result: Figures) -> list[tuple[str, float, list[float] | None]]:
    """Return each main figure's name, value, and 95% interval where there is one."""
    names = {"accuracy": "Accuracy", "macro_f1": "Macro F1", "map": "MAP"}
    if result["multilabel"]:
        names = {"micro_f1": "Micro F1", "ndcg@10": "nDCG@10", "f1@5": "F1@5", "map": "MAP"}
    return [(name, result[key], result["intervals"].get(key)) for key, name in names.items()]


def decision(result: Figures) -> Table:
    def row(name: str, figures: Figures, prefix: str) -> list[Any]:
        return [name, *(figures[prefix + metric] for metric in _SCORES)]

    rows = [row("Micro", result, "micro_"), row("Macro", result, "macro_")]
    if result["multilabel"]:
        rows.append(row("By document", result, "document_"))
    if "without_check_tags" in result:
        rows.append(row("Micro, without check tags", result["without_check_tags"], "micro_"))
    if "hierarchical_f1" in result:
        rows.append(row("Hierarchical", result, "hierarchical_"))
    if asked := result.get("at_precision"):
        rows.append(row(f"Micro, asking for precision {asked['wanted']:g}", asked, ""))
    return Table(["Decision", "Precision", "Recall", "F1"], rows)


def ranking(result: Figures) -> Table:
    metrics = ("precision", "recall", "f1", "ndcg")
    rows = [[f"Best {k}", *(result[f"{metric}@{k}"] for metric in metrics)] for k in CUTOFFS]
    return Table(["Ranking", "Precision", "Recall", "F1", "nDCG"], rows)


def others(result: Figures) -> Table:
    names = {
        "break_even": "Break-even, one threshold",
        "break_even_by_label": "Break-even, a threshold for each label",
        "calibration_error": "Calibration error, scores from 0.1",
    }
    if result["multilabel"]:
        names["accuracy"] = "Documents labelled exactly right"
    return Table([], [[name, result[k]] for k, name in names.items() if result[k] is not None])


def _table(records: list[dict[str, Any]], columns: dict[str, str]) -> Table:
    rows = [[NO_LABEL if r[key] is None else r[key] for key in columns] for r in records]
    return Table(list(columns.values()), rows)


def by_frequency(result: Figures) -> Table:
    columns = {"training": "Training documents", "labels": "Labels"}
    return _table(result["by_frequency"], columns | _COUNTS)


def by_label(result: Figures) -> Table:
    return _table(result["by_label"], {"label": "Label", "training": "Training"} | _COUNTS)


def confused(result: Figures, limit: int) -> Table:
    columns = {"true": "Missed", "given": "Given instead", "count": "Documents"}
    return _table(result["confused_pairs"][:limit], columns)


def matrix(result: Figures, most_labels: int) -> Table | None:
    """Return the confusion matrix, or None unless the task is single-label with few labels."""
    if result["multilabel"] or len(result["by_label"]) > most_labels:
        return None
    cells = {(cell["true"], cell["given"]): cell["count"] for cell in result["confusion"]}
    names = sorted({name for pair in cells for name in pair if name is not None})
    predicted = [*names, *[None] * bool(result["unanswered"])]
    rows = [[true, *(cells.get((true, other), 0) for other in predicted)] for true in names]
    return Table(["True \\ given", *(name or NO_LABEL for name in predicted)], rows)
