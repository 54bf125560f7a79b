"""What `predict` returns."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from importlib import import_module
from typing import Any

import orjson

from classmark.explain.results import Evidence
from classmark.runtime.errors import ClassmarkError


@dataclass(slots=True)
class Suggestion:
    label: str
    #: In 0..1, to six decimals.
    score: float
    #: The vocabulary's identifier, if the label has one.
    uri: str | None = None
    #: Given with `explain=True`.
    evidence: Evidence | None = None
    #: The vocabulary's code for the label, such as a class number.
    notation: str | None = None

    def as_dict(self) -> dict[str, Any]:
        uri = {"uri": self.uri} if self.uri else {}
        if self.notation:
            uri["notation"] = self.notation
        evidence = {"evidence": self.evidence.as_dict()} if self.evidence else {}
        return {"label": self.label, **uri, "score": self.score, **evidence}


class Prediction(list[Suggestion]):
    """One document's labels, best first. An empty one has a `reason`."""

    id: str | None = None
    reason: str | None = None

    def as_dict(self) -> dict[str, Any]:
        reason = {"reason": self.reason} if self.reason else {}
        return {"id": self.id, "labels": [label.as_dict() for label in self], **reason}

    def as_json(self) -> str:
        """Return `as_dict` as one line of JSON."""
        return orjson.dumps(self.as_dict(), option=orjson.OPT_SERIALIZE_NUMPY).decode()


class PredictionList(list[Prediction]):
    """The predictions for some documents, in their order."""

    def to_frame(self) -> Any:
        """Return a pandas data frame with a row for each document.

        `label` and `score` are those of its best label. `labels`, `scores` and `uris` are lists.
        """
        columns = ("id", "label", "score", "labels", "scores", "uris", "reason")
        rows = [
            (
                prediction.id,
                *((prediction[0].label, prediction[0].score) if prediction else (None, None)),
                [suggestion.label for suggestion in prediction],
                [suggestion.score for suggestion in prediction],
                [suggestion.uri for suggestion in prediction],
                prediction.reason,
            )
            for prediction in self
        ]
        return data_frame(rows, columns)


def data_frame(rows: Sequence[Any], columns: Sequence[str] | None = None) -> Any:
    try:
        pandas = import_module("pandas")
    except ImportError:
        raise ClassmarkError("A data frame needs pandas. Run 'pip install pandas'.") from None
    return pandas.DataFrame(rows, columns=columns)


@dataclass(frozen=True, slots=True)
class LabelResult:
    """How many documents had a label, how many were given it, and how many both."""

    label: str
    true: int
    given: int
    right: int

    def __str__(self) -> str:
        wrong = self.given - self.right
        return f"{self.label} (found {self.right:,} of {self.true:,}, {wrong:,} given wrongly)"


@dataclass(frozen=True, slots=True)
class OperatingPoint:
    """The cut for a wanted precision or recall, and what it gave on held-out training documents."""

    #: The lowest score that is accepted.
    threshold: float
    precision: float
    recall: float
    #: Up to three labels that did clearly worse than all together.
    worst: tuple[LabelResult, ...] = ()

    def __str__(self) -> str:
        worst = f" Labels that fared worse: {'; '.join(map(str, self.worst))}." * bool(self.worst)
        return (
            f"Accepting scores from {self.threshold:.6g}. On held-out training documents "
            f"{self.precision:.1%} of those labels were right, and they were {self.recall:.1%} "
            f"of the true labels (recall).{worst}"
        )
