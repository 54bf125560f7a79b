"""What the quality suite asks of a classifier."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path

from benchmarks.corpora import Corpus
from benchmarks.measure import Cost
from benchmarks.scorer import Ranked

DEPTH = 30
"""How many labels every tool ranks for a document while it is timed."""


@dataclass(frozen=True)
class Training:
    whole: Cost
    """From the corpus file to a saved model."""
    trainer: Cost | None = None
    """The part that is left when the vectoriser is taken away."""


@dataclass(frozen=True)
class Predictions:
    cost: Cost
    """From raw text to rankings, with the model already loaded."""
    rankings: list[Ranked]
    decisions: list[Ranked] | None = None
    """The labels that the tool itself would assign, if it has a rule for that."""
    probable: list[Ranked] | None = None
    """Every label whose score counts toward calibration, if scores are probabilities."""


class Tool(ABC):
    """`train` and `predict` each run in a new process, and share nothing but the folder."""

    module: str

    def version(self) -> str:
        """Stated only for a tool outside this environment, whose versions head the report."""
        return ""

    def missing(self) -> str | None:
        """Why the tool cannot run here, if it cannot."""
        return None if find_spec(self.module) else f"{self.module} is not installed"

    def suits(self, corpus: Corpus, label_count: int) -> bool:
        """Whether the tool runs on this corpus without being asked for by name."""
        return True

    def warm_up(self, corpus: Corpus, threads: int) -> None:  # noqa: B027
        """Does what is needed only once after installing, which no timing should include."""

    @abstractmethod
    def train(self, corpus: Corpus, folder: Path, threads: int) -> Training: ...

    @abstractmethod
    def predict(self, corpus: Corpus, folder: Path, threads: int) -> Predictions: ...
