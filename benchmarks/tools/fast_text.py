"""fastText, supervised and untuned."""

import random
import re
from pathlib import Path
from urllib.parse import quote, unquote

from benchmarks.corpora import Corpus, records, texts
from benchmarks.measure import timed
from benchmarks.scorer import Ranked
from benchmarks.tools.tool import DEPTH, Predictions, Tool, Training

_PREFIX = "__label__"
_SETTINGS = {"epoch": 25, "lr": 0.5, "wordNgrams": 2, "bucket": 500_000, "verbose": 0}
_MOST_FLAT_LABELS = 2_000


class FastText(Tool):
    module = "fasttext"

    def train(self, corpus: Corpus, folder: Path, threads: int) -> Training:
        import fasttext

        examples = folder / "examples.txt"

        def whole() -> None:
            shuffled = records(corpus.train)
            # It learns in file order, and many corpora are sorted by class.
            random.Random(0).shuffle(shuffled)
            documents, labels = zip(*shuffled, strict=True)
            with examples.open("w", encoding="utf-8") as lines:
                for text, names in zip(documents, labels, strict=True):
                    tags = [_PREFIX + quote(name) for name in names]
                    print(*tags, _tokenised(text, corpus), file=lines)
            model = fasttext.train_supervised(
                str(examples), loss=_loss(labels), thread=threads, **_SETTINGS
            )
            model.save_model(str(folder / "model.bin"))

        cost, _ = timed(whole)
        examples.unlink()
        return Training(cost)

    def predict(self, corpus: Corpus, folder: Path, threads: int) -> Predictions:
        import fasttext

        model = fasttext.load_model(str(folder / "model.bin"))
        names = {tag: unquote(tag.removeprefix(_PREFIX)) for tag in model.labels}
        queries = texts(corpus.test)

        def rank(text: str) -> Ranked:
            tags, scores = model.predict(_tokenised(text, corpus), k=DEPTH)
            return [(names[tag], score) for tag, score in zip(tags, scores.tolist(), strict=True)]

        return Predictions(*timed(lambda: [rank(text) for text in queries]))


def _tokenised(text: str, corpus: Corpus) -> str:
    return " ".join(re.findall(r"\w+" if corpus.language else r"\S", text.lower()))


def _loss(labels: tuple[list[str], ...]) -> str:
    if len({name for row in labels for name in row}) > _MOST_FLAT_LABELS:
        return "hs"
    return "ova" if any(len(row) > 1 for row in labels) else "softmax"
