"""How a setting states the values that it takes, and how a user's value is checked."""

from __future__ import annotations

import json
import math
from collections.abc import Mapping
from dataclasses import Field, field
from numbers import Integral
from typing import Any

from classmark.runtime.errors import SettingError, did_you_mean

#: What `all` stands for, and the settings that take it.
ALL = 2**31 - 1
TAKE_ALL = ("k", "pool")

_TRUTH = {"true": True, "yes": True, "on": True, "1": True}
_TRUTH |= {"false": False, "no": False, "off": False, "0": False}


def setting(
    default: Any, about: str, *, choices: tuple[str, ...] = (), low: float = 0,
    high: float = math.inf, methods: tuple[str, ...] = (),
) -> Any:  # fmt: skip
    """No `methods` means all of them."""
    rules = {"about": about, "choices": choices, "low": low, "high": high, "methods": methods}
    return field(default=default, metadata=rules)


def parse(declared: Field[Any], value: Any) -> Any:
    """The value in the setting's own type, from that type or from text."""
    key, rules = declared.name, declared.metadata
    kind: Any = type(declared.default)
    if key in BY_NAME:
        return parse_by_name(key, value)
    text = str(value).strip()
    if kind is bool:
        if text.lower() not in _TRUTH:
            raise SettingError(f"{key} must be true or false, not '{value}'.")
        return _TRUTH[text.lower()]
    if kind is str:
        if not rules["choices"]:
            return text
        text = text.replace("_", "-")
        if text.lower() not in rules["choices"]:
            choices = ", ".join(rules["choices"])
            hint = did_you_mean(text, rules["choices"])
            raise SettingError(f"Unknown {key} '{value}'.{hint} The choices are: {choices}.")
        return text.lower()
    if key in TAKE_ALL and text.lower() == "all":
        return ALL
    return amount(key, value, kind, rules["low"], rules["high"])


def amount(name: str, value: Any, kind: Any = int, least: float = 0, most: float = math.inf) -> Any:
    """A finite number of a kind, from a number or its text."""
    try:
        number = value if type(value) is kind else kind(str(value))
        if least <= number <= most and number < math.inf:
            return number
    except ValueError:
        pass
    noun = "a whole number" if kind is int else "a number"
    bounds = f"from {least} to {most}" if most < ALL else f"of {least} or more"
    raise SettingError(f"{name} must be {noun} {bounds}, not '{value}'.")


def require_whole(name: str, value: Any, least: int = 1) -> None:
    """For an argument in Python, where text is a mistake."""
    if not isinstance(value, (int, Integral)) or value < least:
        raise SettingError(f"{name} must be a whole number of {least} or more, not {value!r}.")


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
