"""Settings as constructor parameters, in groups that estimators combine.

None leaves a setting to the engine, whose defaults follow from the method and the data.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, fields
from typing import Any, TypeVar, dataclass_transform

from sklearn.base import BaseEstimator

Group = TypeVar("Group")


@dataclass_transform(kw_only_default=True, eq_default=False)
def parameters(group: type[Group]) -> type[Group]:
    """Give a class the constructor that scikit-learn inspects, and leave its repr alone."""
    return dataclass(kw_only=True, eq=False, repr=False)(group)


@parameters
class Estimator(BaseEstimator):  # type: ignore[misc]
    threads: int | None = None

    def _given(self) -> dict[str, Any]:
        """Return the settings that are not None, without `threads`."""
        pairs = ((field.name, getattr(self, field.name)) for field in fields(self))
        return {key: value for key, value in pairs if value is not None and key != "threads"}


@parameters
class Analysis:
    language: str | None = None
    stem: bool | None = None
    stop_list: str | None = None
    title_weight: float | None = None
    pairs: bool | None = None
    grams: int | None = None


@parameters
class Weights:
    tf: str | None = None
    idf: str | None = None
    norm: str | None = None
    slope: float | None = None
    k1: float | None = None
    b: float | None = None


@parameters
class Learning:
    seed: int | None = None
    select: str | None = None
    features: int | None = None
    weights: str | Mapping[Any, float] | None = None
    thresholds: str | None = None
    calibrate: bool | None = None


@parameters
class Smoothing:
    alpha: float | None = None


@parameters
class Votes:
    k: int | str | None = None
    similarity: str | None = None
    vote: str | None = None
    power: float | None = None
    sigma: float | None = None
    ridge: float | None = None


@parameters
class Centroids(Smoothing):
    similarity: str | None = None
    beta: float | None = None
    clip: bool | None = None


@parameters
class Prototypes:
    k: int | str | None = None
    similarity: str | None = None
    clip: bool | None = None
    form: str | None = None
    eta: float | None = None
    pool: int | str | None = None


@parameters
class Margins:
    cost: float | None = None
