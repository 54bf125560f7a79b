"""Whole reports: quality and speed on FAO's, beside Annif's MLLM, and the cost of a book.

Models are scored on fao's test set and fao30 together, with names compared in lower case. The
medline model is scored on those of fao30's terms that are MeSH names. Training is the whole
command with its vocabulary, and predicting has the model loaded. The book is 5 MB of the reports,
and its figures are of the whole command.
"""

import gzip
import json
from collections.abc import Iterator
from pathlib import Path

from benchmarks.corpora import CORPORA, Corpus, Record, records
from benchmarks.measure import Cost, command, isolated, timed
from benchmarks.options import Options
from benchmarks.report import Row, mebibytes, ratio, seconds
from benchmarks.scorer import Ranked, rank_metrics
from benchmarks.tools.annif_ensemble import Annif, program, suggestions, write_corpus
from benchmarks.tools.ours import PROGRAM, train_command

_FAO = Corpus("fao", ("F1@5", "nDCG@10"), vocabulary_file="agrovoc_en.rdf.gz")
_START, _BOOK = 5_000, 5_000_000
_MLLM = "[mllm]\nname=mllm\nlanguage=en\nvocab=subjects\nanalyzer=snowball(english)\nbackend=mllm\n"


def run(options: Options) -> Iterator[Row]:
    fao, threads, folder = _FAO.at(options.data), options.threads, options.empty_folder("long")
    thirty = fao.test.with_name("fao30.jsonl.gz")
    test = records(fao.test) + records(thirty)
    train = train_command(fao, "auto", folder / "fao", threads)
    train_command(fao, "auto", folder / "warm-up", threads)()
    training = isolated(timed, train)[0]
    predicting, rankings = isolated(_predict, folder / "fao", test, None, threads)
    yield _row("fao", "`auto`", test, rankings) | _costs(training, predicting)
    rankings = isolated(_predict, folder / "fao", test, _START, threads)[1]
    yield _row("fao", f"`auto`, first {_START:,} characters", test, rankings)
    if reason := Annif().missing():
        yield {"Trained on": "fao", "Tool": "Annif MLLM", "Note": f"skipped: {reason}"}
    else:
        loading, learning, suggesting, rankings = isolated(_mllm, fao, test, folder, threads)
        ratios = (
            ratio(loading.cpu + learning.cpu, training.cpu),
            ratio(suggesting.cpu, predicting.cpu),
        )
        yield _row("fao", "Annif MLLM", test, rankings) | {
            "Train CPU s": f"{seconds(loading.cpu)} + {seconds(learning.cpu)}, {ratios[0]}",
            "Predict CPU s": f"{seconds(suggesting.cpu)}, {ratios[1]}",
        }
    train_command(CORPORA["medline"].at(options.data), "auto", folder / "medline", threads)()
    with gzip.open(thirty, "rt", encoding="utf-8") as lines:
        by_mesh = [(record["text"], record["mesh"]) for record in map(json.loads, lines)]
    for limit, tool in ((None, "`auto`"), (_START, f"`auto`, first {_START:,} characters")):
        rankings = isolated(_predict, folder / "medline", by_mesh, limit, threads)[1]
        yield _row("medline", tool, by_mesh, rankings)
    book = folder / "book.txt"
    book.write_text("\n".join(text for text, _ in test)[:_BOOK], encoding="utf-8")
    words = "predict", folder / "medline", book, "--input-format", "text", "--explain"
    explain = command(PROGRAM, *words, "--threads", threads)
    cost = min((isolated(timed, explain)[0] for _ in range(3)), key=lambda cost: cost.cpu)
    yield {
        "Trained on": "medline",
        "Tool": "`predict --explain` on a book",
        "Predict CPU s": seconds(cost.cpu),
        "Peak MiB": mebibytes(cost.peak),
    }


def _row(corpus: str, tool: str, test: list[Record], rankings: list[Ranked]) -> Row:
    truth = [{label.lower() for label in labels} for _, labels in test]
    figures = rank_metrics(truth, [[(n.lower(), score) for n, score in row] for row in rankings])
    return {"Trained on": corpus, "Tool": tool} | {n: f"{figures[n]:.3f}" for n in _FAO.headline}


def _costs(training: Cost, predicting: Cost) -> Row:
    return {"Train CPU s": seconds(training.cpu), "Predict CPU s": seconds(predicting.cpu)}


def _predict(
    path: Path, test: list[Record], characters: int | None, threads: int
) -> tuple[Cost, list[Ranked]]:
    import classmark

    model, texts = classmark.load(path), [text[:characters] for text, _ in test]
    model.predict(texts[:1], threads=threads)
    cost, rows = timed(lambda: model.predict(texts, 10, threads=threads))
    return cost, [[(each.label, each.score) for each in row] for row in rows]


def _mllm(
    fao: Corpus, test: list[Record], folder: Path, threads: int
) -> tuple[Cost, Cost, Cost, list[Ranked]]:
    """Return the costs of loading the vocabulary, training and suggesting, and the rankings."""
    import classmark

    assert fao.vocabulary is not None
    labels = classmark.load(folder / "fao").index.labels
    names = {uri: name for name, uri in zip(labels.names, labels.uris, strict=True) if uri}
    (folder / "projects.cfg").write_text(_MLLM)
    (folder / "agrovoc.rdf").write_bytes(gzip.decompress(fao.vocabulary.read_bytes()))
    write_corpus(records(fao.train), {name: uri for uri, name in names.items()}, folder / "fao.tsv")
    steps = (
        ("load-vocab", "subjects", "agrovoc.rdf"),
        ("train", "mllm", "fao.tsv", "--jobs", threads),
    )
    loading, learning = (timed(command(program("annif"), *s, cwd=folder))[0] for s in steps)
    cost, rankings = suggestions(folder, "mllm", [text for text, _ in test])
    return loading, learning, cost, [[(names.get(u, u), s) for u, s in row] for row in rankings]
