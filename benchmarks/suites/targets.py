"""`auto` for each kind of MeSH target, on one PubMed baseline file with MeSH as the vocabulary.

A seeded hash of the PMID holds out a fifth of the records that have such labels. Many records of
this file have a title and no abstract. Micro-F1 is that of the model's own decision.
The fields are the journal, the authors and the language.
"""

import hashlib
from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from benchmarks.corpora import CORPORA
from benchmarks.measure import isolated, timed
from benchmarks.options import Options
from benchmarks.report import Row, seconds
from benchmarks.scorer import Ranked, micro_f1, rank_metrics

_FILE = "pubmed/pubmed20n0014.xml.gz"
_SEED, _HELD_OUT = 0, 5


def run(options: Options) -> Iterator[Row]:
    yield from isolated(_rows, options, "descriptors", False)
    for target in ("descriptors", "major", "pairs"):
        yield from isolated(_rows, options, target, True)


def held_out(pmid: str) -> bool:
    return int.from_bytes(hashlib.sha256(f"{_SEED}:{pmid}".encode()).digest()) % _HELD_OUT == 0


def _rows(options: Options, target: str, with_fields: bool) -> list[Row]:
    import classmark

    documents = [
        each for each in classmark.read(options.data / _FILE, target=target) if each.labels
    ]
    bare = [replace(each, attributes={}) for each in documents]
    train = [each for each in (documents if with_fields else bare) if not held_out(str(each.id))]
    vocabulary = CORPORA["medline"].at(options.data).vocabulary
    fit = partial(classmark.train, train, vocabulary=vocabulary, threads=options.threads)
    cost, model = timed(fit)

    def row(fields: str, records: list[classmark.Document]) -> Row:
        test = [each for each in records if held_out(str(each.id))]

        def ranked(limit: int | None) -> list[Ranked]:
            rows = model.predict(test, limit, threads=options.threads)
            return [[(each.label, each.score) for each in row] for row in rows]

        truth = [set(each.labels) for each in test]
        figures = {"micro-F1": micro_f1(truth, ranked(None))} | rank_metrics(truth, ranked(10))
        return {
            "Target": target,
            "Fields": fields,
            "Train": f"{len(train):,}",
            "Test": f"{len(test):,}",
            "Labels": f"{model.info()['labels']:,}",
            **{name: f"{figures[name]:.4f}" for name in ("micro-F1", "nDCG@10", "P@1")},
            "Training CPU s": seconds(cost.cpu),
        }

    if not with_fields:
        return [row("None", bare)]
    return [row("All", documents), row("In training only", bare)]
