"""`auto` with MiniLM on banking77, beside the same encoder under other tools. Times are CPU's."""

import json
import os
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from statistics import mean

from benchmarks.corpora import Corpus, Record, records
from benchmarks.measure import WARM_UP, command, isolated, timed
from benchmarks.options import Options
from benchmarks.report import Row
from benchmarks.tools import sentence_peers

ENCODER = "Xenova/all-MiniLM-L6-v2"
_ENVIRONMENT = "CLASSMARK_SETFIT"
_PEERS = {"regression": "sentence-transformers, logistic regression", "setfit": "SetFit"}
_CASES = {"train-5": ["regression"], "train-10": [*_PEERS], "train": ["regression"]}

#: The seconds of training and of predicting, and the labels.
Result = tuple[float, float, list[str]]


def run(options: Options) -> Iterator[Row]:
    corpus = options.corpora("banking77")[0]
    test = records(corpus.test)
    queries = [text for text, _ in test]

    def row(case: str, tool: str, result: Result) -> Row:
        training, predicting, labels = result
        accuracy = mean(label in truth for label, (_, truth) in zip(labels, test, strict=True))
        times = {"Training": f"{training:.1f} s", "Predicting": f"{predicting:.2f} s"}
        return {"Data": case, "Tool": tool, "Accuracy": f"{accuracy:.3f}", **times}

    names = options.empty_folder("intents") / "names.txt"
    names.write_text("\n".join(sorted({labels[0] for _, labels in records(corpus.train)})))
    for tool, encoder in (("`auto`", None), ("`auto` with the encoder", ENCODER)):
        yield row("names", tool, isolated(_ours, None, names, encoder, queries, options.threads))
    for case, peers in _CASES.items():
        train = records(replace(corpus, train_file=f"{case}.jsonl.gz").train)
        for tool, encoder in (("`auto`", None), ("`auto` with the encoder", ENCODER)):
            yield row(case, tool, isolated(_ours, train, None, encoder, queries, options.threads))
        for peer in peers if os.environ.get(_ENVIRONMENT) else ():
            yield row(case, _PEERS[peer], _peer(options, corpus, peer, case, train, queries))


def _ours(
    train: list[Record] | None, names: Path | None, encoder: str | None, queries: list[str],
    threads: int,
) -> Result:  # fmt: skip
    import classmark

    options = {"vocabulary": names, "encoder": encoder, "threads": threads}
    classmark.train(train and train[::20][WARM_UP], **options).predict(queries[WARM_UP])
    training, model = timed(lambda: classmark.train(train, **options))
    model.predict(queries[WARM_UP])
    predicting, results = timed(lambda: model.predict(queries, 1, threads=threads))
    return training.cpu, predicting.cpu, [best[0].label if best else "" for best in results]


def _peer(
    options: Options, corpus: Corpus, peer: str, case: str, train: list[Record], queries: list[str]
) -> Result:
    parts = corpus.name, f"{peer}-{case}-{options.threads}"
    answers = options.work.joinpath(*parts, "answers.json")
    if not (options.reuse and answers.exists()):
        job = options.empty_folder(*parts) / "job.json"
        job.write_text(json.dumps([[t for t, _ in train], [y[0] for _, y in train], queries]))
        # With -P, the tools beside the script do not hide the packages that share their names.
        python = Path(os.environ[_ENVIRONMENT], "bin", "python")
        command(python, "-P", sentence_peers.__file__, peer, job, answers)()
    return tuple(json.loads(answers.read_text()))
