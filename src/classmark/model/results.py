"""What `predict` returns."""

from __future__ import annotations

from dataclasses import asdict, dataclass
from typing import Any, Literal

import orjson


@dataclass(frozen=True, slots=True)
class Span:
    """`document.title[start:stop]` or `document.text[start:stop]`, in Unicode code points."""

    field: Literal["title", "text"]
    start: int
    stop: int


@dataclass(frozen=True, slots=True)
class Word:
    """All the words of a document that have one stem, under the first one's spelling."""

    word: str
    #: How far the label's raw score falls without them. Compare weights within a label only.
    weight: float
    spans: list[Span]


@dataclass(frozen=True, slots=True)
class Attribute:
    """A cell of a table row, weighed as a word is."""

    name: str
    value: float | str
    weight: float

    def __str__(self) -> str:
        return f"{self.name}={self.value if isinstance(self.value, str) else f'{self.value:.12g}'}"


@dataclass(frozen=True, slots=True)
class Example:
    """A training document that carries the label."""

    id: str
    title: str
    snippet: str
    similarity: float


@dataclass(frozen=True, slots=True)
class Evidence:
    """Why a label was given. Each list has the strongest first."""

    words: list[Word]
    attributes: list[Attribute]
    documents: list[Example]
    #: "shared" where the score rests on no single word or attribute. Those listed are then what
    #: the document has in common with `documents`.
    basis: Literal["removal", "shared"] = "removal"

    def as_dict(self) -> dict[str, Any]:
        return {k: v for k, v in asdict(self).items() if k != "attributes" or self.attributes}


@dataclass(slots=True)
class Suggestion:
    label: str
    #: In 0..1, to six decimals.
    score: float
    #: The vocabulary's identifier, if the label has one.
    uri: str | None = None
    #: Given with `explain=True`.
    evidence: Evidence | None = None

    def as_dict(self) -> dict[str, Any]:
        uri = {"uri": self.uri} if self.uri else {}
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
