"""One look for every plot. Draw inside `with axes() as plot`, and finish with `svg` or `save`."""

from __future__ import annotations

import io
import os
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any

from classmark.runtime.errors import ClassmarkError

if TYPE_CHECKING:
    from matplotlib.axes import Axes

BLUE, ORANGE, GREEN = "#1f62b5", "#c9590f", "#1a7f5a"
INK, GREY, FAINT = "#1d2733", "#5d6b7a", "#e4e8ed"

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


def require_report_extra() -> None:
    if not (find_spec("matplotlib") and find_spec("jinja2")):
        raise ClassmarkError(
            "Reports and plots need Matplotlib and Jinja. "
            "Install them with: pip install 'classmark[report]'"
        )


@contextmanager
def axes(x: str, y: str, size: tuple[float, float] = (5.2, 3.8)) -> Iterator[Axes]:
    """Yield Matplotlib axes with these titles, sized in inches. No window opens."""
    require_report_extra()
    import matplotlib
    from matplotlib.figure import Figure

    with matplotlib.rc_context(_STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        yield Figure(figsize=size, layout="constrained").add_subplot(xlabel=x, ylabel=y)


def save(plot: Axes, target: str | os.PathLike[str] | io.StringIO, **options: Any) -> None:
    """Write the plot in the format that a path's suffix names."""
    figure: Any = plot.figure
    figure.savefig(target, dpi=150, **options)


def svg(plot: Axes) -> str:
    """Return the plot as an `<svg>` element."""
    drawn = io.StringIO()
    save(plot, drawn, format="svg", metadata=dict.fromkeys(("Date", "Creator", "Format", "Type")))
    return "<svg" + drawn.getvalue().partition("<svg")[2]
