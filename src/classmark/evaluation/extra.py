"""The optional libraries that reports and plots need."""

from __future__ import annotations

from importlib.util import find_spec

from classmark.runtime.errors import ClassmarkError


def require_report_extra() -> None:
    if not (find_spec("matplotlib") and find_spec("jinja2")):
        raise ClassmarkError(
            "Reports and plots need Matplotlib and Jinja. "
            "Install them with: pip install 'classmark[report]'"
        )
