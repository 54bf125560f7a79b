"""One look for every plot. Draw inside `with axes() as plot`, and finish with `svg` or `save`."""

from __future__ import annotations

import io
import os
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

from classmark.evaluation.extra import require_report_extra

if TYPE_CHECKING:
    from matplotlib.axes import Axes

BLUE, ORANGE, GREEN, INK, GREY, FAINT = (
    "#1f62b5",
    "#c9590f",
    "#1a7f5a",
    "#1d2733",
    "#5d6b7a",
    "#e4e8ed",
)

_STYLE: dict[Any, Any] = {
    "font.size": 10,
    "font.sans-serif": ["Arial", "Liberation Sans", "Helvetica", "DejaVu Sans"],
    # A label such as "$5 to $10" is text, and stays text that the browser sets in any script.
    "text.parse_math": False,
    "svg.fonttype": "none",
    "svg.hashsalt": "classmark",
    "text.color": INK,
    "axes.labelcolor": GREY,
    "axes.edgecolor": FAINT,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "axes.axisbelow": True,
    "axes.prop_cycle": f"cycler('color', {[BLUE, ORANGE, GREEN, GREY]})",
    "grid.color": FAINT,
    "xtick.color": GREY,
    "ytick.color": GREY,
    "xtick.major.size": 0,
    "ytick.major.size": 0,
    "lines.linewidth": 2,
    "legend.frameon": False,
    "legend.fontsize": 9,
}


@contextmanager
def axes(x: str, y: str, size: tuple[float, float] = (5.2, 3.8)) -> Iterator[Axes]:
    """A plot with these axis titles, sized in inches. It opens no window."""
    require_report_extra()
    import matplotlib
    from matplotlib.figure import Figure

    with matplotlib.rc_context(_STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        yield Figure(figsize=size, layout="constrained").add_subplot(xlabel=x, ylabel=y)


def save(plot: Axes, target: str | os.PathLike[str] | io.StringIO, **options: Any) -> None:
    """Write in the format that a path's suffix names."""
    figure: Any = plot.figure
    figure.savefig(target, dpi=150, **options)


def svg(plot: Axes) -> str:
    """An `<svg>` element to put in a page."""
    drawn = io.StringIO()
    save(plot, drawn, format="svg", metadata=dict.fromkeys(("Date", "Creator", "Format", "Type")))
    return "<svg" + drawn.getvalue().partition("<svg")[2]
