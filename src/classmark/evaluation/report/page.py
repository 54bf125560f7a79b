"""Fills the report's template. Jinja escapes all but the charts, which hold no user's text."""

from __future__ import annotations

from jinja2 import Environment, PackageLoader, StrictUndefined

from classmark.evaluation import layout
from classmark.evaluation.report import charts
from classmark.evaluation.report.mistakes import case
from classmark.evaluation.scoring import Evaluation

_MATRIX_LABELS = 25
_CONFUSED_PAIRS = 10


def render(result: Evaluation, title: str) -> str:
    environment = Environment(
        loader=PackageLoader("classmark.evaluation.report", "."),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["figure"] = lambda x: f"{x:.3f}" if isinstance(x, float) else f"{x:,}"
    return environment.get_template("page.html").render(
        title=title,
        result=result,
        trained=len(result.classifier.index),
        settings=result.classifier.index.settings.relevant(),
        layout=layout,
        charts=charts,
        matrix=layout.matrix(result, _MATRIX_LABELS),
        confused=layout.confused(result, _CONFUSED_PAIRS),
        cases=[case(result, mistake) for mistake in result.trial.mistakes],
    )
