"""The settings of Rocchio's relevance feedback."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, fields
from typing import Any

from classmark.runtime.errors import SettingError, did_you_mean
from classmark.settings.parsing import amount


@dataclass(frozen=True)
class Feedback:
    """q' = alpha q + beta mean(relevant) - gamma mean(irrelevant), without negative weights."""

    alpha: float = 1.0
    beta: float = 0.75
    gamma: float = 0.15
    #: The most terms that one round adds to a query, since a long query is slow.
    terms: int = 100

    @classmethod
    def of(cls, settings: Mapping[str, Any]) -> Feedback:
        """Parse settings, whose values may be text as `--set` gives them."""
        kinds = {field.name: type(field.default) for field in fields(cls)}
        for key in settings.keys() - kinds:
            raise SettingError(
                f"Unknown search setting '{key}'.{did_you_mean(key, kinds)} "
                f"The settings are: {', '.join(kinds)}."
            )
        return cls(**{key: amount(key, value, kinds[key]) for key, value in settings.items()})
