"""What an encoder adds to `auto`, with about 1,000 training and at most 1,000 test records."""

import os
from collections.abc import Iterator
from typing import Any

from benchmarks.corpora import SAMPLE_SIZE, Corpus
from benchmarks.measure import isolated, timed
from benchmarks.options import Options
from benchmarks.report import Row, seconds
from benchmarks.suites.intents import ENCODER

#: A name or a folder. Without it, the corpora in other languages are left out.
_MULTILINGUAL = "CLASSMARK_MULTILINGUAL"
_FROM_NAMES = "medline"
_METRICS = {"micro-F1": "micro_f1", "nDCG@10": "ndcg@10", "P@1": "precision@1"}


def run(options: Options) -> Iterator[Row]:
    names = "ohsumed23", "reuters90", "20newsgroups", "medline", "makupalat", "tib-sid"
    for corpus in options.corpora(*names):
        encoder = ENCODER if corpus.language == "en" else os.environ.get(_MULTILINGUAL)
        for choice in (None, encoder) if encoder else ():
            for size in (SAMPLE_SIZE, 0) if corpus.name == _FROM_NAMES else (SAMPLE_SIZE,):
                yield isolated(_measure, corpus, size, choice, options.threads)


def _sample(documents: list[Any], size: int) -> list[Any]:
    return documents[:: max(1, len(documents) // size)]


def _measure(corpus: Corpus, size: int, encoder: str | None, threads: int) -> Row:
    import classmark

    train = _sample(list(classmark.read(corpus.train)), size) if size else None
    test = _sample(list(classmark.read(corpus.test)), SAMPLE_SIZE)[:SAMPLE_SIZE]
    options = {"vocabulary": corpus.vocabulary, "language": corpus.language or "none"}
    training, model = timed(
        lambda: classmark.train(train, encoder=encoder, threads=threads, **options)
    )
    testing, result = timed(lambda: classmark.evaluate(model, test, threads=threads))
    return {
        "Corpus": corpus.name,
        "Records": f"{len(train or ()):,}",
        "Encoder": "yes" if encoder else "no",
        **{name: f"{result[key]:.3f}" for name, key in _METRICS.items()},
        "Train CPU s": seconds(training.cpu),
        "Test CPU s": seconds(testing.cpu),
    }
