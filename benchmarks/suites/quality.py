"""Quality and cost on each labelled corpus; its headline metrics are in bold.

Training runs from the corpus file to a saved model, and "trainer" leaves out the vectoriser.
Prediction runs from raw text with the model loaded. Micro-F1 is classmark's own decision, but for
a peer the threshold that is best on the test set. Ratios are of CPU time, and of the trainer's
where that is given.
"""

import json
import sys
from collections.abc import Iterator
from dataclasses import asdict, dataclass

from benchmarks import scorer
from benchmarks.corpora import CORPORA, Corpus, labels
from benchmarks.measure import Cost, isolated
from benchmarks.options import Options
from benchmarks.report import Row, mebibytes, ratio, seconds
from benchmarks.tools.annif_ensemble import Annif
from benchmarks.tools.bonsai import Bonsai
from benchmarks.tools.fast_text import FastText
from benchmarks.tools.ours import METHODS, Classmark
from benchmarks.tools.svm import LinearSvm
from benchmarks.tools.tool import Predictions, Tool, Training

TOOLS: dict[str, Tool] = {
    **{method: Classmark(method) for method in METHODS},
    "bonsai": Bonsai(),
    "fasttext": FastText(),
    "svm": LinearSvm(longest_ngram=1),
    "svm-pairs": LinearSvm(longest_ngram=2),
    "annif": Annif(),
}
_METRICS = ("micro-F1", "nDCG@10", "P@1", "F1@5", "accuracy", "calibration error")


@dataclass(frozen=True)
class Result:
    training: Training
    predictions: Predictions
    threads: int
    version: str
    reused: bool = False


def run(options: Options) -> Iterator[Row]:
    for corpus in options.corpora(*CORPORA):
        truth = [set(row) for row in labels(corpus.test)]
        ours = None
        for name in _chosen(corpus, options):
            is_ours = name in METHODS
            row = {"Corpus": corpus.name, "Tool": f"classmark {name}" if is_ours else name}
            result = _kept(name, corpus, options)
            if not result and (reason := TOOLS[name].missing()):
                yield row | {"Note": f"skipped: {reason}"}
                continue
            result = result or _measure(name, corpus, options)
            row["Tool"] = f"{row['Tool']} {result.version}".strip()
            row |= _quality(corpus, truth, result.predictions) | _costs(result, ours)
            yield row | ({"Note": "reused from an earlier run"} if result.reused else {})
            if is_ours and not ours:
                ours = result


def _chosen(corpus: Corpus, options: Options) -> list[str]:
    if options.tool_names:
        return [name for name in TOOLS if name in options.tool_names]
    label_count = len({label for row in labels(corpus.train) for label in row})
    return [name for name, tool in TOOLS.items() if tool.suits(corpus, label_count)]


def _kept(name: str, corpus: Corpus, options: Options) -> Result | None:
    path = options.work / corpus.name / name / "result.json"
    if name in METHODS or not options.reuse or not path.exists():
        return None
    kept = json.loads(path.read_text())
    if kept["threads"] != options.threads:
        return None
    whole, trainer = kept["training"]["whole"], kept["training"]["trainer"]
    return Result(
        Training(Cost(**whole), trainer and Cost(**trainer)),
        Predictions(Cost(**kept["predictions"]["cost"]), kept["predictions"]["rankings"]),
        kept["threads"],
        kept["version"],
        reused=True,
    )


def _measure(name: str, corpus: Corpus, options: Options) -> Result:
    print(f"{corpus.name}: running {name}", file=sys.stderr)
    tool, threads = TOOLS[name], options.threads
    folder = options.empty_folder(corpus.name, name)
    tool.warm_up(corpus, threads)
    result = Result(
        isolated(tool.train, corpus, folder, threads, log=folder / "log.txt"),
        isolated(tool.predict, corpus, folder, threads, log=folder / "log.txt"),
        threads,
        tool.version(),
    )
    (folder / "result.json").write_text(json.dumps(asdict(result)))
    return result


def _quality(corpus: Corpus, truth: scorer.Truth, predictions: Predictions) -> Row:
    scores = scorer.rank_metrics(truth, predictions.rankings)
    if "accuracy" not in scores:
        scores["micro-F1"] = (
            scorer.micro_f1(truth, predictions.decisions)
            if predictions.decisions
            else scorer.best_micro_f1(truth, predictions.rankings)
        )
    if predictions.probable:
        scores["calibration error"] = scorer.calibration_error(truth, predictions.probable)
    return dict.fromkeys(_METRICS, "") | {
        metric: f"**{score:.3f}**" if metric in corpus.headline else f"{score:.3f}"
        for metric, score in scores.items()
    }


def _costs(result: Result, ours: Result | None) -> Row:
    whole, trainer, predict = (
        result.training.whole,
        result.training.trainer,
        result.predictions.cost,
    )
    return {
        "Train wall s": seconds(whole.wall),
        "Train CPU s": seconds(whole.cpu),
        "Trainer CPU s": seconds(trainer.cpu) if trainer else "",
        "Train ratio": ratio((trainer or whole).cpu, ours.training.whole.cpu) if ours else "",
        "Train peak MiB": mebibytes(whole.peak),
        "Predict wall s": seconds(predict.wall),
        "Predict CPU s": seconds(predict.cpu),
        "Predict ratio": ratio(predict.cpu, ours.predictions.cost.cpu) if ours else "",
        "Predict peak MiB": mebibytes(predict.peak),
    }
