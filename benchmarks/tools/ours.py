"""classmark: trained by its command, and asked for predictions in process."""

import sysconfig
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from benchmarks.corpora import Corpus
from benchmarks.measure import Job, command, timed
from benchmarks.scorer import CALIBRATED_FROM, Ranked
from benchmarks.tools.tool import DEPTH, Predictions, Tool, Training

PROGRAM = Path(sysconfig.get_path("scripts")) / "classmark"
METHODS = ("auto", "knn", "nb", "bernoulli", "complement", "rocchio", "gis", "linear")


def train_command(corpus: Corpus, method: str, model: Path, threads: int, **env: str) -> Job:
    words = ["train", corpus.train, "-o", model, "--method", method, "--threads", threads]
    if corpus.vocabulary:
        words += ["--vocabulary", corpus.vocabulary]
    if corpus.language:
        words += ["--language", corpus.language]
    return command(PROGRAM, *words, env=env)


@dataclass
class Classmark(Tool):
    method: str
    module = "classmark"

    def suits(self, corpus: Corpus, label_count: int) -> bool:
        return self.method == "auto"

    def warm_up(self, corpus: Corpus, threads: int) -> None:
        """Trains on a sample, so that the timed command finds its kernels in the cache."""
        with TemporaryDirectory() as scratch:
            folder = Path(scratch)
            train_command(corpus.sample(folder), self.method, folder / "model", threads)()

    def train(self, corpus: Corpus, folder: Path, threads: int) -> Training:
        cost, _ = timed(train_command(corpus, self.method, folder / "model", threads))
        return Training(cost)

    def predict(self, corpus: Corpus, folder: Path, threads: int) -> Predictions:
        import classmark

        model = classmark.load(folder / "model")
        documents = list(classmark.read(corpus.test))
        spelling = "uri" if corpus.labels_are_uris else "label"

        def predict(**rule: Any) -> list[Ranked]:
            return [
                [(getattr(each, spelling), each.score) for each in row]
                for row in model.predict(documents, threads=threads, **rule)
            ]

        decisions = predict()  # This also loads the kernels before the clock starts.
        cost, rankings = timed(lambda: predict(limit=DEPTH))
        probable = predict(threshold=CALIBRATED_FROM) if self.method == "auto" else None
        return Predictions(cost, rankings, decisions, probable)
