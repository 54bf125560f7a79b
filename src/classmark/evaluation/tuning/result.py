"""What `tune` returns."""

from __future__ import annotations

import os
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from statistics import fmean, stdev
from typing import Any

from classmark.evaluation import plotting
from classmark.evaluation.tuning.grids import Changes
from classmark.model.model import Model
from classmark.runtime.errors import SettingError

_LINES = 4


def spelled(changes: Changes) -> str:
    """Return settings as KEY=VALUE text, as `--set` takes them."""
    pairs = (
        f"{key}={str(value).lower() if isinstance(value, bool) else value}"
        for key, value in changes.items()
    )
    return " ".join(pairs) or "(defaults)"


@dataclass(frozen=True)
class Candidate:
    #: The keys that it sets, beside the fixed ones.
    settings: Changes
    #: One for each fold.
    scores: tuple[float, ...]

    @property
    def mean(self) -> float:
        return fmean(self.scores)

    @property
    def spread(self) -> float:
        """The standard deviation across folds."""
        return stdev(self.scores)


@dataclass(frozen=True, repr=False)
class Tuning:
    metric: str
    documents: int
    #: The method, and the keys that all candidates share.
    fixed: Changes
    #: Best first. Of equals, the one that was tried first.
    candidates: list[Candidate]
    _train: Callable[[], Model] = field(compare=False)

    @property
    def best(self) -> Candidate:
        return self.candidates[0]

    @property
    def settings(self) -> Changes:
        """The best candidate's settings, for `train(documents, **settings)`."""
        return self.fixed | self.best.settings

    @cached_property
    def model(self) -> Model:
        """The winner, trained on all the documents when first asked for."""
        return self._train()

    def as_dict(self) -> dict[str, Any]:
        """Return the results as `--format json` prints them."""
        return {
            "metric": self.metric,
            "folds": len(self.best.scores),
            "documents": self.documents,
            "best": self.settings,
            "candidates": [
                {"settings": c.settings, "mean": c.mean, "spread": c.spread, "scores": [*c.scores]}
                for c in self.candidates
            ],
        }

    def curves(self) -> dict[str, list[tuple[int, Candidate]]]:
        """Return a list of (k, candidate) for each choice of the other settings, best first."""
        curves: dict[str, list[tuple[int, Candidate]]] = {}
        for candidate in self.candidates:
            others = dict(candidate.settings)
            if k := others.pop("k", None):
                point = self.documents if k == "all" else k, candidate
                curves.setdefault(spelled(others), []).append(point)
        return {name: sorted(c, key=lambda p: p[0]) for name, c in curves.items() if len(c) > 1}

    def plot(self, path: str | os.PathLike[str]) -> None:
        """Draw score against k for the best few curves. This needs the `report` extra."""
        if not (curves := list(self.curves().items())[:_LINES]):
            raise SettingError("The plot is of score against k, and only one k was tried.")
        with plotting.axes("k", self.metric, (6.4, 4.4)) as plot:
            for name, curve in curves:
                ks, means = [k for k, _ in curve], [c.mean for _, c in curve]
                plot.plot(ks, means, marker="o", markersize=4, label=name)
            ticks, best = zip(*curves[0][1], strict=True)
            band = [c.mean - c.spread for c in best], [c.mean + c.spread for c in best]
            plot.fill_between(ticks, *band, color=plotting.BLUE, alpha=0.12, linewidth=0)
            plot.set_xscale("log")
            plot.minorticks_off()
            plot.set_xticks(ticks, [str(c.settings["k"]) for c in best])
            if len(curves) > 1:
                plot.legend()
            plotting.save(plot, path)

    def __repr__(self) -> str:
        best = self.best
        return f"<classmark.Tuning: {self.metric} {best.mean:.4f} with {spelled(best.settings)}>"
