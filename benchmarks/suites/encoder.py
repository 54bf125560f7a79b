"""What an encoder adds to `auto`. A sample of the training set is tested on 1,000 records."""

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
#: The training sizes to try. None is the whole corpus, and 0 is the vocabulary alone.
_SIZES = {
    "ohsumed23": (SAMPLE_SIZE, None), "reuters90": (SAMPLE_SIZE, None),
    "20newsgroups": (SAMPLE_SIZE, None), "medline": (0, SAMPLE_SIZE),
    "makupalat": (SAMPLE_SIZE, None), "tib-sid": (SAMPLE_SIZE, 9000),
}  # fmt: skip
_METRICS = {"micro-F1": "micro_f1", "nDCG@10": "ndcg@10", "P@1": "precision@1"}


def run(options: Options) -> Iterator[Row]:
    for corpus in options.corpora(*_SIZES):
        encoder = ENCODER if corpus.language == "en" else os.environ.get(_MULTILINGUAL)
        for size in _SIZES.get(corpus.name, (SAMPLE_SIZE,)) if encoder else ():
            for choice in (None, encoder):
                yield isolated(_measure, corpus, size, choice, options.threads)


def _sample(documents: list[Any], size: int) -> list[Any]:
    return documents[:: max(1, len(documents) // size)]


def _measure(corpus: Corpus, size: int | None, encoder: str | None, threads: int) -> Row:
    import classmark

    train, test = (list(classmark.read(path)) for path in (corpus.train, corpus.test))
    if size is not None:
        train, test = size and _sample(train, size), _sample(test, SAMPLE_SIZE)[:SAMPLE_SIZE]
    options = {"vocabulary": corpus.vocabulary, "language": corpus.language or "none"}
    training, model = timed(
        lambda: classmark.train(train or None, encoder=encoder, threads=threads, **options)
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
