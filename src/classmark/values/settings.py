"""Every setting, with its default, its range and the methods that use it."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, fields
from typing import Any

from classmark.base.errors import SettingError, did_you_mean

BAYES = ("nb", "bernoulli", "complement")
METHODS = ("auto", "knn", *BAYES, "rocchio", "linear")
DEFAULT_METHOD = "knn"

#: `k=all`.
ALL = 2**31 - 1


def _setting(
    default: Any, about: str, *, choices: tuple[str, ...] = (), low: float = 0,
    high: float = math.inf, methods: tuple[str, ...] = (),
) -> Any:  # fmt: skip
    """No `methods` means all of them."""
    rules = {"about": about, "choices": choices, "low": low, "high": high, "methods": methods}
    return field(default=default, metadata=rules)


@dataclass(frozen=True)
class Settings:
    """Build one with `Settings.of`, which checks values and applies the method's own defaults."""

    method: str = _setting(DEFAULT_METHOD, "The classifier.", choices=METHODS)
    seed: int = _setting(0, "Seeds every random choice.", high=2**32 - 1)
    search_only: bool = _setting(False, "Index documents for search, and need no labels.")

    language: str = _setting("en", "The stemmer's language, or none.")
    stem: bool = _setting(True, "Reduce words to their Snowball stems.")
    stop_list: str = _setting("none", "Words to leave out.", choices=("none", "english"))
    title_weight: float = _setting(3.0, "How many times a title's word counts.", high=1000)
    pairs: bool = _setting(False, "Add pairs of adjacent words as terms.")
    grams: int = _setting(0, "Add character n-grams of this length as terms.", high=8)

    tf: str = _setting(
        "log", "The weight of a count.", choices=("raw", "binary", "log", "log10", "bm25")
    )
    idf: str = _setting(
        "bm25", "The weight of rarity.", choices=("none", "plain", "smooth", "bm25")
    )
    norm: str = _setting("cosine", "Length normalisation.", choices=("none", "cosine", "pivoted"))
    slope: float = _setting(0.75, "The slope of pivoted normalisation.", high=1)
    k1: float = _setting(1.2, "How slowly a count saturates under BM25.")
    b: float = _setting(0.75, "How much length matters under BM25.", high=1)
    similarity: str = _setting(
        "cosine", "How two vectors compare.", choices=("cosine", "dot", "euclidean"),
        methods=("knn", "rocchio"),
    )  # fmt: skip

    k: int = _setting(30, "Neighbours that vote, or all.", low=1, high=ALL, methods=("knn",))
    vote: str = _setting(
        "similarity", "A neighbour's weight.", choices=("majority", "similarity"), methods=("knn",)
    )
    power: float = _setting(2.0, "The power of similarity in a vote.", high=64, methods=("knn",))

    alpha: float = _setting(
        0.1, "Smoothing; for rocchio, the weight of a label's own documents.",
        methods=(*BAYES, "rocchio"),
    )  # fmt: skip
    beta: float = _setting(1.0, "The weight of the other documents.", methods=("rocchio",))
    clip: bool = _setting(True, "Set negative prototype weights to zero.", methods=("rocchio",))
    cost: float = _setting(1.0, "The price of a training error.", low=1e-6, methods=("linear",))

    calibrate: bool = _setting(False, "Turn scores into probabilities on held-out documents.")

    @classmethod
    def of(cls, given: Mapping[str, Any]) -> Settings:
        """Values may be text, as `--set` gives them."""
        chosen = {key: _parse(key, value) for key, value in given.items()}
        method = chosen.get("method", DEFAULT_METHOD)
        for key in chosen:
            if key not in used_by(method):
                users = ", ".join(_FIELDS[key].metadata["methods"])
                raise SettingError(f"'{key}' has no effect on {method}. It is for {users}.")
        values = {**_METHOD_DEFAULTS.get(method, {}), **chosen}
        # Cosine would undo these choices, so they bring their usual companions.
        if chosen.get("tf") == "bm25" and chosen.get("similarity") != "cosine":
            values.setdefault("norm", "none")
        if method == "knn" and values.get("norm", "cosine") != "cosine":
            values.setdefault("similarity", "dot")
        return cls(**values)

    def relevant(self) -> dict[str, Any]:
        """The settings that this method uses."""
        return {key: value for key, value in asdict(self).items() if key in used_by(self.method)}


_FIELDS = {setting.name: setting for setting in fields(Settings)}
_COUNTS = {"tf": "raw", "idf": "none", "norm": "none"}
_METHOD_DEFAULTS: dict[str, dict[str, Any]] = {
    "nb": _COUNTS,
    "bernoulli": {**_COUNTS, "tf": "binary"},
    "complement": {"alpha": 0.3, "idf": "smooth"},
    "rocchio": {"alpha": 1.0},
}
_TRUTH = {"true": True, "yes": True, "on": True, "1": True}
_TRUTH |= {"false": False, "no": False, "off": False, "0": False}


def used_by(method: str) -> list[str]:
    return [key for key, f in _FIELDS.items() if method in (f.metadata["methods"] or (method,))]


def _parse(key: str, value: Any) -> Any:
    if key not in _FIELDS:
        hint = did_you_mean(key, _FIELDS) or f" The settings are: {', '.join(_FIELDS)}."
        raise SettingError(f"Unknown setting '{key}'.{hint}")
    rules, text = _FIELDS[key].metadata, str(value).strip()
    kind: Any = type(_FIELDS[key].default)
    if kind is bool:
        if text.lower() not in _TRUTH:
            raise SettingError(f"{key} must be true or false, not '{value}'.")
        return _TRUTH[text.lower()]
    if kind is str:
        if not rules["choices"]:
            return text
        if text.lower() not in rules["choices"]:
            choices = ", ".join(rules["choices"])
            hint = did_you_mean(text, rules["choices"])
            raise SettingError(f"Unknown {key} '{value}'.{hint} The choices are: {choices}.")
        return text.lower()
    if key == "k" and text.lower() == "all":
        return ALL
    try:
        number = kind(text)
    except ValueError:
        number = math.nan
    if not (math.isfinite(number) and rules["low"] <= number <= rules["high"]):
        noun = "a whole number" if kind is int else "a number"
        bounds = f"of {rules['low']} or more"
        if rules["high"] < ALL:
            bounds = f"from {rules['low']} to {rules['high']}"
        raise SettingError(f"{key} must be {noun} {bounds}, not '{value}'.")
    return number
