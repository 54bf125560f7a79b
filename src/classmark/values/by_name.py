"""Settings that give a value for each of several features: weights and ranges.

They are kept as JSON text, so that settings stay hashable and store as they stand.
"""

from __future__ import annotations

import json
import math
from collections.abc import Mapping
from typing import Any

from classmark.base.errors import SettingError

BY_NAME = ("weights", "ranges")
_EXAMPLES = {"weights": "age:2,income:0, or cv", "ranges": "age:0..100,income:0..200000"}


def parse_by_name(key: str, value: Any) -> str:
    """From `name:value,...`, JSON, a mapping, or a sequence in the order of unnamed columns."""
    if value is None or (isinstance(value, str) and not value.strip()):
        return ""
    if key == "weights" and isinstance(value, str) and value.strip().lower() == "cv":
        return "cv"
    read = _weight if key == "weights" else _range
    try:
        return json.dumps({str(name).strip(): read(cell) for name, cell in _pairs(value)})
    except (ValueError, TypeError):
        rule = "none below 0" if key == "weights" else "each from low to high"
        raise SettingError(
            f"{key} must read like {_EXAMPLES[key]} ({rule}), not '{str(value)[:80]}'."
        ) from None


def by_name(stored: str) -> dict[str, Any]:
    return {} if stored in ("", "cv") else dict(json.loads(stored))


def _pairs(value: Any) -> list[tuple[Any, Any]]:
    if isinstance(value, str) and value.lstrip().startswith("{"):
        value = json.loads(value)
    if isinstance(value, Mapping):
        return list(value.items())
    if not isinstance(value, str):
        return list(enumerate(value))
    pairs = [item.rsplit(":" if ":" in item else "=", 1) for item in value.split(",")]
    return [(name, cell) for name, cell in pairs]


def _weight(cell: Any) -> float:
    if not 0 <= (weight := float(cell)) <= 1e12:
        raise ValueError
    return weight


def _range(cell: Any) -> tuple[float, float]:
    low, high = map(float, cell.split("..") if isinstance(cell, str) else cell)
    if not -math.inf < low < high < math.inf:
        raise ValueError
    return low, high
