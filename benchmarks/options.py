"""What the command line asked for, as every suite receives it."""

import shutil
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from benchmarks.corpora import CORPORA, Corpus
from benchmarks.tools.ours import METHODS


@dataclass(frozen=True)
class Options:
    data: Path
    work: Path
    threads: int = 1
    reuse: bool = False
    corpus_names: Sequence[str] = ()
    tool_names: Sequence[str] = ()
    only: Sequence[str] = ()

    def corpora(self, *defaults: str) -> list[Corpus]:
        """The corpora named with --corpus, or else the suite's own."""
        return [CORPORA[name].at(self.data) for name in self.corpus_names or defaults]

    def methods(self, *defaults: str) -> list[str]:
        """The classmark methods named with --tool, or else the suite's own."""
        return [name for name in self.tool_names if name in METHODS] or list(defaults)

    def empty_folder(self, *parts: str) -> Path:
        """A folder under --work, cleared of what an earlier run left. A user's own is refused."""
        folder = self.work.joinpath(*parts)
        marker = folder / ".benchmark"
        if marker.exists():
            shutil.rmtree(folder)
        folder.mkdir(parents=True)
        marker.touch()
        return folder
