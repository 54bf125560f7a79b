"""Which cells there are. Each value of each axis has some, and so has each kind of peer."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from itertools import product

from benchmarks.grid.inputs import Texts
from benchmarks.measure import Job

# Front, commands, methods, amounts, inputs. A line stands for all its combinations.
_LINES = """
api     | train predict | nb rocchio knn linear | all | banking77 20newsgroups
api     | train predict | bernoulli complement | all | banking77
api     | train predict | nb | all | long chinese cyrillic greek devanagari
api     | train predict | knn | all | long chinese cyrillic
api     | train predict | auto gis | all | trec
api     | train predict | auto | all | long
api     | train predict | knn rocchio | all | medline
api     | predict | nb rocchio knn linear | one | banking77 20newsgroups
api     | predict | nb | one | long devanagari
api     | predict explain | auto | one | trec long
api     | explain | nb knn rocchio linear | one | 20newsgroups
api     | evaluate | nb | all | banking77 20newsgroups
api     | evaluate | auto | all | trec
api     | tune | nb knn | all | banking77
api     | train search | index | all | cranfield medline cyrillic long
api     | search | index | one | cranfield medline cyrillic long
api     | add remove | nb | one | 20newsgroups
api     | add remove | auto | one | trec
api     | add remove | index | one | cranfield medline
sklearn | train predict | knn nb bernoulli complement rocchio linear | all | banking77 20newsgroups
sklearn | train predict | categorical gis | all | banking77
sklearn | predict | euclidean | all | 20newsgroups
sklearn | predict | knn nb linear | one | 20newsgroups
sklearn | train predict | vectorizer | all | banking77 long chinese devanagari
sklearn | predict | vectorizer | one | 20newsgroups
cli     | train predict evaluate | nb | all | banking77 20newsgroups
cli     | train predict | knn | all | cyrillic
cli     | predict | nb | one | 20newsgroups
cli     | predict explain add remove | auto | one | trec
cli     | tune | nb | all | banking77
cli     | search | index | one | medline
http    | predict explain search add | auto | one | trec
http    | predict | auto | all | trec
http    | predict | nb | one | chinese long
"""


@dataclass(frozen=True)
class Cell:
    front: str
    command: str
    method: str
    """Also "index" for a search-only model, "vectorizer", and "euclidean" for kNN by distance."""
    amount: str
    """Whether a call takes "one" document or query, or "all"."""
    input: str

    @property
    def name(self) -> str:
        return "/".join([self.front, self.command, self.method, self.amount, self.input])

    @property
    def repeats(self) -> int:
        """A cell of one document makes this many calls, each with another, for their mean."""
        return 10 if self.command == "explain" else 100

    def calls(self, call: Callable[[list[str]], object], texts: list[str]) -> "Work":
        """One call with all the texts, or a call for each of the first few."""
        if self.amount == "all":
            return Work(lambda: call(texts))
        texts = texts[: self.repeats]
        return Work(lambda: [call([text]) for text in texts], len(texts))


@dataclass(frozen=True)
class Work:
    job: Job
    calls: int = 1
    before: Job = tuple
    """Runs off the clock before each round, to undo the last one."""


#: Each tool's work for a cell, classmark's first. The stack is closed once they are timed.
Front = Callable[[Cell, Texts, ExitStack], Iterator[tuple[str, Work]]]


def cells(only: Sequence[str] = ()) -> list[Cell]:
    """With filters, the cells that have all the parts of one, such as "search/medline"."""
    lines = ([axis.split() for axis in line.split("|")] for line in _LINES.strip().splitlines())
    every = [Cell(*values) for line in lines for values in product(*line)]
    wanted = [set(parts.split("/")) for parts in only] or [set()]
    return [cell for cell in every if any(parts <= set(cell.name.split("/")) for parts in wanted)]
