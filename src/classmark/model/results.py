"""What `predict` returns."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any


@dataclass(slots=True)
class Suggestion:
    label: str
    #: In 0..1, to six decimals.
    score: float
    #: The vocabulary's identifier, if the label has one.
    uri: str | None = None

    def as_dict(self) -> dict[str, Any]:
        uri = {"uri": self.uri} if self.uri else {}
        return {"label": self.label, **uri, "score": self.score}


class Prediction(list[Suggestion]):
    """One document's labels, best first. An empty one has a `reason`."""

    id: str | None = None
    reason: str | None = None

    def as_dict(self) -> dict[str, Any]:
        reason = {"reason": self.reason} if self.reason else {}
        return {"id": self.id, "labels": [label.as_dict() for label in self], **reason}
