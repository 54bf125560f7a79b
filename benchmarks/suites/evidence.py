"""What each source of evidence adds to `auto`: its networks are trained again without it.

Scores are on the dev set, or on a seeded quarter of train where a corpus has none. The candidates
stay the same, so a source may also matter by finding them. Noise is about 0.002.
"""

import random
from collections.abc import Iterator
from contextlib import ExitStack
from functools import cache
from typing import Any
from unittest.mock import patch

from benchmarks.corpora import Corpus
from benchmarks.measure import isolated
from benchmarks.options import Options
from benchmarks.report import Row

#: Each source's columns, by the start of their names.
_SOURCES = {
    "nothing": (),
    "neighbours": ("broad", "sharp", "first_ten", "nearest"),
    "linear": ("margin.0", "margin.1", "margin.2", "label.bias"),
    "second and third linear": ("margin.1", "margin.2"),
    "naive Bayes": ("margin.3",),
    "Rocchio": ("margin.4",),
    "name matches": ("name.", "label.name_"),
    "name resemblance": ("words", "title_", "letters", "worst_", "support."),
    "companions": ("companions",),
    "hierarchy": ("children", "grandchildren", "parents", "siblings"),
}


def run(options: Options) -> Iterator[Row]:
    for corpus in options.corpora("medline", "banking77"):
        yield from isolated(_rows, options, corpus)


def _rows(options: Options, corpus: Corpus) -> list[Row]:
    import classmark
    from classmark.rankers.auto import evidence, judge, training

    train = list(classmark.read(corpus.train))
    if dev_file := next(corpus.train.parent.glob("dev.*"), None):
        dev = list(classmark.read(dev_file))
    else:
        random.Random(0).shuffle(train)
        dev, train = train[: len(train) // 4], train[len(train) // 4 :]
    as_table, guess, seen = evidence.as_table, evidence.Witnesses._guess, set[str]()
    without: tuple[str, ...] = ()

    def blinded(columns: dict[str, Any]) -> dict[str, Any]:
        seen.update(columns)
        return {name: column * (not name.startswith(without)) for name, column in columns.items()}

    def blind_guess(self: Any, columns: Any, margins: Any, name_trust: Any) -> Any:
        kept = [f"margin.{place}" for place in range(len(margins))]
        margins = [
            margins[0] * ("margin.0" not in without) if name in without else margin
            for name, margin in zip(kept, margins, strict=True)
        ]
        return guess(self, blinded(columns), margins, name_trust * ("name." not in without))

    rows, model = [], None
    with ExitStack() as stack:
        for module in (evidence, judge):
            stack.enter_context(patch.object(module, "as_table", lambda c: as_table(blinded(c))))
        stack.enter_context(patch.object(evidence.Witnesses, "_guess", blind_guess))
        stack.enter_context(patch.object(training, "Teacher", _remembering(training.Teacher)))
        for source, without in _SOURCES.items():
            if model is None:
                language = corpus.language or "none"
                model = classmark.train(
                    train, vocabulary=corpus.vocabulary, language=language, threads=options.threads
                )
            elif any(name.startswith(without) for name in seen):
                for part in ("auto.first", "auto.second", "decision"):
                    del model.index.learned_parts[part]
                model = classmark.Model(model.index)
            else:
                continue
            scores = classmark.evaluate(model, dev, threads=options.threads)
            figures = {"micro-F1": scores["micro_f1"], "nDCG@10": scores["ndcg@10"]}
            rows.append(
                {"Corpus": corpus.name, "Without": source}
                | {name: f"{figure:.4f}" for name, figure in figures.items()}
            )
    return rows


def _remembering(teacher_class: Any) -> Any:
    """A Teacher that trains its linear models once, since no ablation changes them."""
    teachers: list[Any] = []

    def build(*arguments: Any) -> Any:
        if not teachers:
            teachers.append(teacher := teacher_class(*arguments))
            teach, masks = teacher.teach, {}
            taught = cache(lambda key: teach(masks[key]))

            def remembered(keep: Any) -> Any:
                masks[keep.tobytes()] = keep
                return taught(keep.tobytes())

            teacher.teach = remembered
        return teachers[0]

    return build
