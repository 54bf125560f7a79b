"""The worst documents, each with the evidence that misled the model."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from classmark.analysis.document import Document
from classmark.evaluation.scoring import Evaluation
from classmark.evaluation.trial import Mistake
from classmark.explain.occlusion import explain
from classmark.explain.results import Span
from classmark.prediction.results import Suggestion

_EXPLAINED = 3
_MARKED_WORDS = 5
_CHARACTERS = 700

#: A text in pieces, each with whether it is marked.
Pieces = list[tuple[str, bool]]


@dataclass(frozen=True)
class Case:
    document: Document
    title: Pieces
    text: Pieces
    #: Labels wrongly given, best first. The first few have evidence.
    wrong: list[Suggestion]
    right: list[str]
    #: Each true label that was not given, and what became of it.
    missed: list[tuple[str, str]]


def case(result: Evaluation, mistake: Mistake) -> Case:
    trial, (document,), row = result.trial, mistake.batch, slice(mistake.row, mistake.row + 1)
    truth, decided, names = trial.truth.slice(row), trial.decided.slice(row), trial.labels.names
    is_right = truth.contains(decided)
    given = decided.where(~is_right)
    wrong = list(map(Suggestion, names.take(given.ids), result.classifier.scores(given).tolist()))
    evidence = explain(result.classifier.ranker, mistake.batch, given.ids[:_EXPLAINED])
    for suggestion, own in zip(wrong, evidence, strict=False):
        suggestion.evidence = own
    spans = {span for own in evidence for word in own.words[:_MARKED_WORDS] for span in word.spans}
    places = {label: n for n, label in enumerate(trial.ranking.slice(row).ids.tolist(), 1)}

    def fate(label: int) -> str:
        if label in places:
            return f"ranked {places[label]}"
        return "not ranked" if result.trained[label] else "never trained"

    missed = np.setdiff1d(truth.ids, decided.ids).tolist()
    missed.sort(key=lambda label: (places.get(label, np.inf), names[label]))
    return Case(
        document,
        _pieces(document.title, [span for span in spans if span.field == "title"]),
        _pieces(document.text, [span for span in spans if span.field == "text"]),
        wrong,
        list(names.take(decided.ids[is_right])),
        [(names[label], fate(label)) for label in missed],
    )


def _pieces(text: str, spans: list[Span]) -> Pieces:
    pieces, done = [], 0
    for span in sorted(spans, key=lambda span: span.start):
        if done <= span.start < _CHARACTERS:
            pieces += [(text[done : span.start], False), (text[span.start : span.stop], True)]
            done = span.stop
    pieces.append((text[done:_CHARACTERS] + "…" * (len(text) > max(done, _CHARACTERS)), False))
    return [piece for piece in pieces if piece[0]]
