"""The settings of search: Rocchio's relevance feedback, and how a collection is best indexed."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, fields
from typing import Any

from classmark.base.errors import SettingError, did_you_mean
from classmark.values.parsing import amount

#: What a search-only model takes in place of a classifier's defaults. Against a short query,
#: cosine favours short documents, and one rare word or a stray stop word decides too much.
SEARCH_DEFAULTS: dict[str, Any] = {
    "norm": "pivoted",
    "slope": 0.6,
    "idf": "smooth",
    "stop_list": "english",
    "title_weight": 2.0,
}


@dataclass(frozen=True)
class Feedback:
    """q' = alpha q + beta mean(relevant) - gamma mean(irrelevant), without negative weights."""

    alpha: float = 1.0
    beta: float = 0.75
    gamma: float = 0.15
    #: The most terms that one round adds to a query, since a long query is slow.
    terms: int = 100

    @classmethod
    def of(cls, given: Mapping[str, Any]) -> Feedback:
        """Values may be text, as `--set` gives them."""
        kinds = {field.name: type(field.default) for field in fields(cls)}
        for key in given.keys() - kinds:
            raise SettingError(
                f"Unknown search setting '{key}'.{did_you_mean(key, kinds)} "
                f"The settings are: {', '.join(kinds)}."
            )
        return cls(**{key: amount(key, value, kinds[key]) for key, value in given.items()})
