"""`evaluate`: every figure about a model on a test corpus."""

from __future__ import annotations

import os
from collections.abc import Iterator, Mapping
from dataclasses import asdict
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from classmark.arrays.rows import Rows
from classmark.evaluation import breakdowns
from classmark.evaluation.extra import require_report_extra
from classmark.evaluation.trial import DEPTH, Trial, run_trial
from classmark.formats.corpus import as_batches
from classmark.formats.remembered import recalled
from classmark.index.intake import Tally
from classmark.metrics.bootstrap import mean_interval, micro_intervals
from classmark.metrics.calibration import Calibration, calibration
from classmark.metrics.curves import break_even
from classmark.metrics.hierarchy import score_hierarchy
from classmark.metrics.pairs import mean, without_labels
from classmark.metrics.ranks import RankScores, score_ranks
from classmark.metrics.sets import SetScores, score_sets
from classmark.model.model import Model
from classmark.prediction.classifier import Classifier, Request, worst_results
from classmark.runtime import pool
from classmark.runtime.arrays import Array
from classmark.runtime.errors import InputError

CUTOFFS = (1, 3, 5, 10)


class Evaluation(Mapping[str, Any]):
    """The figures by name, as in `result["micro_f1"]`. One that does not apply is absent."""

    def __init__(
        self, classifier: Classifier, trial: Trial, unlabelled: int, precision: float | None
    ) -> None:
        self.classifier, self.trial = classifier, trial
        #: Whether the model or the test corpus has a document with several labels.
        self.multilabel = classifier.decision.multilabel or len(trial.truth.ids) > len(trial.truth)
        counts = classifier.index.label_counts
        #: Each label's number of training documents.
        self.trained: Array = np.pad(counts, (0, len(trial.labels) - len(counts)))
        self.sets = score_sets(trial.truth, trial.decided)
        self._figures: dict[str, Any] = {
            "method": classifier.index.settings.method,
            "multilabel": self.multilabel,
            "documents": len(trial.truth),
            "unlabelled": unlabelled,
            "unanswered": int(np.count_nonzero(trial.decided.lengths == 0)),
            "seen_in_training": int(np.count_nonzero(trial.seen)),
            "unseen_labels": int(np.count_nonzero(self.sets.labels.true[self.trained == 0])),
        }
        ranks = score_ranks(trial.truth, trial.ranking)
        self._figures |= _quality(self.sets, ranks) | {
            "break_even": break_even(trial.truth, trial.ranking),
            "break_even_by_label": break_even(trial.truth, trial.ranking, each_label=True),
            "calibration_error": self.calibration.error,
        }
        self._figures |= self._hierarchy() | self._without_check_tags()
        if precision is not None:
            self._figures["at_precision"] = self._at_precision(precision)
        self._figures |= {
            "intervals": _intervals(self.sets, ranks),
            "worst_labels": self._worst(self.sets),
            "by_frequency": breakdowns.by_frequency(self.sets.labels, self.trained),
            "by_label": breakdowns.by_label(self.sets.labels, self.trained, trial.labels),
        }
        self._figures |= breakdowns.confusions(trial, self.multilabel)

    def __getitem__(self, name: str) -> Any:
        return self._figures[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._figures)

    def __len__(self) -> int:
        return len(self._figures)

    def __repr__(self) -> str:
        names = ("micro_f1", "ndcg@10") if self.multilabel else ("accuracy", "macro_f1")
        figures = ", ".join(f"{name} {self[name]:.4f}" for name in names)
        return f"<classmark.Evaluation: {self['documents']:,} documents, {figures}>"

    def as_dict(self) -> dict[str, Any]:
        """What `--format json` prints."""
        return dict(self._figures)

    def write_report(
        self, path: str | os.PathLike[str], title: str = "Evaluation", *, threads: int | None = None
    ) -> None:
        """One self-contained web page. It needs the `report` extra."""
        require_report_extra()
        from classmark.evaluation.report.page import render

        with pool.using_threads(threads):
            Path(path).write_text(render(self, title), encoding="utf-8")

    @cached_property
    def calibration(self) -> Calibration:
        ranking = self.trial.ranking
        return calibration(self.trial.truth, ranking.with_values(self.classifier.scores(ranking)))

    def _hierarchy(self) -> dict[str, Any]:
        trial = self.trial
        if not len(trial.labels.broader.ids):
            return {}
        scores = score_hierarchy(trial.truth, trial.decided, trial.labels.broader)
        return _named("hierarchical", scores.micro._asdict())

    def _without_check_tags(self) -> dict[str, Any]:
        trial = self.trial
        if not (self.multilabel and len(tags := breakdowns.check_tags(trial))):
            return {}
        truth, decided, ranking = (
            without_labels(rows, tags) for rows in (trial.truth, trial.decided, trial.ranking)
        )
        return {"without_check_tags": quality(truth, decided, ranking)} if len(truth.ids) else {}

    def _worst(self, sets: SetScores) -> list[dict[str, Any]]:
        counts = sets.labels.true, sets.labels.decided, sets.labels.right
        return [asdict(result) for result in worst_results(self.trial.labels, *counts)]

    def _at_precision(self, wanted: float) -> dict[str, Any]:
        accepted = self.classifier.calibration.cut(wanted).apply(self.trial.ranking)
        sets = score_sets(self.trial.truth, accepted)
        point = self.classifier.operating_point(Request(precision=wanted))
        return {
            "wanted": wanted,
            "threshold": point.threshold,
            **sets.micro._asdict(),
            "worst_labels": self._worst(sets),
            "answered": mean(accepted.lengths > 0),
            "held_out_precision": point.precision,
            "held_out_recall": point.recall,
        }


def _named(prefix: str, figures: Mapping[str, Any]) -> dict[str, Any]:
    return {f"{prefix}_{name}": value for name, value in figures.items()}


def quality(truth: Rows, decided: Rows, ranking: Rows) -> dict[str, float]:
    """The figures of a decision and a ranking, under the names that `evaluate` gives them."""
    return _quality(score_sets(truth, decided), score_ranks(truth, ranking))


def _quality(sets: SetScores, ranks: RankScores) -> dict[str, float]:
    figures = {"accuracy": sets.accuracy}
    for prefix, of in (
        ("micro", sets.micro),
        ("macro", sets.macro),
        ("document", sets.by_document),
    ):
        figures |= _named(prefix, of._asdict())
    for metric in (ranks.precision, ranks.recall, ranks.f1, ranks.ndcg):
        figures |= {f"{metric.__name__}@{k}": mean(metric(k)) for k in CUTOFFS}
    return figures | {"map": mean(ranks.average_precision())}


def _intervals(sets: SetScores, ranks: RankScores) -> dict[str, list[float]]:
    by_document = {
        "accuracy": sets.documents.exact,
        "document_f1": sets.documents.f1,
        "precision@1": ranks.precision(1),
        "f1@5": ranks.f1(5),
        "ndcg@10": ranks.ndcg(10),
        "map": ranks.average_precision(),
    }
    intervals = _named("micro", micro_intervals(sets.documents)._asdict())
    intervals |= {name: mean_interval(values) for name, values in by_document.items()}
    return {name: list(interval) for name, interval in intervals.items()}


def evaluate(
    model: Model,
    documents: Any,
    *,
    precision: float | None = None,
    target: str | None = None,
    threads: int | None = None,
) -> Evaluation:
    """Score a model on labelled documents, in any form that `train` takes.

    `precision` adds what `predict(precision=...)` gives. MeSH headings are read under the `target`
    of training, unless another is given.
    """
    documents = recalled(model.reading, documents, target)
    with pool.using_threads(threads):
        classifier, tally = model.classifier, Tally()
        depth = max(DEPTH, classifier.decision.depth)
        if precision is not None:
            model.operating_point(precision)  # Refuses a bad one before the corpus is read.
            depth = max(depth, classifier.calibration.cut(precision).depth)
        trial = run_trial(classifier, as_batches(documents), depth, tally)
        if not tally.records:
            raise InputError("There are no records to evaluate on.")
        if not len(trial.truth):
            raise InputError(
                f"No record has a label to score against ({tally.records:,} read). "
                "If the labels are in a column with another name, give it with --label-column."
            )
        return Evaluation(classifier, trial, tally.unlabelled, precision)
