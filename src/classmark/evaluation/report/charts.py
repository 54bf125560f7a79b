"""The report's charts, as SVG."""

from __future__ import annotations

import numpy as np

from classmark.evaluation.plotting import BLUE, GREEN, GREY, ORANGE, axes, svg
from classmark.evaluation.scoring import Evaluation
from classmark.metrics.curves import precision_recall_curve

_POINTS = 300
_UNIT = (0, 1.02)


def precision_recall(result: Evaluation) -> str:
    curve = precision_recall_curve(result.trial.truth, result.trial.ranking).thinned(_POINTS)
    points = [("The model's decision", result["micro_recall"], result["micro_precision"], ORANGE)]
    if asked := result.get("at_precision"):
        name = f"Asking for precision {asked['wanted']:g}"
        points.append((name, asked["recall"], asked["precision"], GREEN))
    with axes("Recall", "Precision") as plot:
        plot.plot(curve.recall, curve.precision, label="One threshold for all")
        plot.fill_between(curve.recall, curve.precision, alpha=0.07, linewidth=0)
        for name, recall, precision, colour in points:
            plot.plot(recall, precision, "o", color=colour, mec="white", ms=9, label=name)
        plot.set(xlim=_UNIT, ylim=_UNIT)
        plot.legend(loc="lower left")
        return svg(plot)


def calibration(result: Evaluation) -> str:
    bins = result.calibration
    used = bins.counts > 0
    sizes = 20 + 200 * bins.counts[used] / bins.counts.max(initial=1)
    with axes("Score", "Share that is right") as plot:
        plot.plot([0, 1], [0, 1], "--", color=GREY, linewidth=1, label="A true probability")
        plot.plot(bins.scores[used], bins.right[used], color=BLUE, label="This model")
        plot.scatter(
            bins.scores[used], bins.right[used], sizes, BLUE,
            edgecolors="white", zorder=3, clip_on=False,
        )  # fmt: skip
        plot.set(xlim=_UNIT, ylim=_UNIT)
        plot.legend(loc="best")
        return svg(plot)


def by_frequency(result: Evaluation) -> str:
    bands = result["by_frequency"]
    places = np.arange(len(bands))
    with axes("A label's training documents", "", (5.2, 3.0)) as plot:
        for shift, metric in enumerate(("precision", "recall", "f1"), -1):
            heights = [band[metric] for band in bands]
            plot.bar(places + 0.26 * shift, heights, 0.24, label=metric.capitalize())
        plot.set_xticks(places, [band["training"] for band in bands], fontsize=8.5)
        margin = max(0.6, (5 - len(bands)) / 2)
        plot.set(xlim=(-margin, len(bands) - 1 + margin), ylim=_UNIT)
        plot.grid(False, axis="x")
        plot.legend(loc="lower left", bbox_to_anchor=(0, 1), ncols=3)
        return svg(plot)
