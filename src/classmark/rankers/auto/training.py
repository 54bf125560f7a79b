"""Trains `auto`: evidence on held-out documents teaches the networks, then all is learned anew."""

from __future__ import annotations

from dataclasses import dataclass
from functools import partial

import numpy as np

from classmark.arrays.bundle import Bundle
from classmark.arrays.ranking import top_k
from classmark.arrays.rows import Rows
from classmark.index.folds import content_order, distinct_documents, scored_once, shuffled_keys
from classmark.index.index import Index
from classmark.kernels.ragged import joined
from classmark.rankers.auto import probes
from classmark.rankers.auto.evidence import BY_LABEL_SIZE, Evidence, Hidden, Witnesses
from classmark.rankers.auto.judge import Context, verdict
from classmark.rankers.auto.knowledge import Teacher
from classmark.rankers.auto.names import Names
from classmark.rankers.auto.network import MEMBERS, Table, fit_network
from classmark.rankers.auto.plan import make_plan
from classmark.rankers.auto.wording import Reading
from classmark.rankers.calibration import learn_curve
from classmark.rankers.decision import decision_depth, learn_rule
from classmark.rankers.heldout import HeldOut
from classmark.runtime import chunking, pool, progress
from classmark.runtime.arrays import Array

_DOCUMENTS_A_CHUNK = 256
#: One held-out document in this many is also tried as a short query, as users type them.
_SHORTENED = 6
#: So many are also tried as near-copies, or in a large corpus one in `_COPIED`.
_MOST_COPIES, _COPIED = 150, 32
#: For this many held-out documents there is one strange text, and in a small corpus more.
_STRANGE, _LEAST_STRANGE = 16, 40


@dataclass(frozen=True)
class _Trial:
    evidence: Evidence
    truth: Rows
    context: Context
    #: False for a probe, which teaches the networks but does not set thresholds.
    whole: bool
    #: For each document, the member of the networks' ensembles that may not learn from it.
    parts: Array


def train(index: Index, names: Names) -> None:
    """Put every learned part of `auto` in the index."""
    trials, unused = _teach(index, names)
    with progress.task("Weighing the evidence"):
        held = _fit_networks(index, trials, unused)
    depth = decision_depth(index)
    index.learned("decision", lambda: learn_rule(index, held, depth))
    index.learned("curve", lambda: learn_curve(held, index.multilabel))


def _teach(index: Index, names: Names) -> tuple[list[_Trial], tuple[str, ...]]:
    """Learn from each fold's other documents and try the fold, and then learn from all."""
    order = content_order(index)
    order = order[distinct_documents(index, index.fingerprints)[order]]
    counted = scored_once(index)[order]
    plan = make_plan(index, order)
    teacher, trials = Teacher(index, names, order, plan), []
    with progress.task("Trying held-out documents", len(plan.folds)) as advance:
        for fold in plan.folds:
            knowledge, held = Bundle(teacher.teach(~fold)), order[fold & counted]
            if plan.few_shot:  # New documents will be of labels that the model has.
                labels = index.labels_of(held)
                held = held[labels.where(knowledge["counts"][labels.ids] > 0).lengths > 0]
            trials += _try(index, names, knowledge, held) if len(held) else []
            del knowledge
            advance(1)
    everything = np.ones(len(order), np.bool_)
    knowledge = index.learned("auto.knowledge", lambda: teacher.teach(everything))
    # With nothing to hold out, the networks learn nothing and no precision is promised.
    trials = trials or _try(index, names, knowledge, order[:0])
    return trials, BY_LABEL_SIZE if plan.few_shot else ()


def _try(index: Index, names: Names, knowledge: Bundle, documents: Array) -> list[_Trial]:
    witnesses = Witnesses(index, names, knowledge, None, knowledge["counts"])
    # Only what the second pass needs, so that this fold's linear models can be freed.
    kept = (name for name in knowledge.names() if name.startswith(("companions", "counts")))
    context = Context(index.labels, Bundle({name: knowledge[name] for name in kept}))

    def trials(
        reading: Reading, own: Array | None, hide: Array | None = None, whole: bool = False
    ) -> list[_Trial]:
        """`own` are the stored documents that these come from, and `hide` has `Hidden`'s keys."""
        spans = chunking.spans(len(reading), _DOCUMENTS_A_CHUNK)
        truth = Rows.empty(len(reading), 0) if own is None else index.labels_of(own)
        hidden = None if hide is None else (hide, hide[own])
        keys = np.arange(len(reading)) if own is None else shuffled_keys(index.groups[own], 1)
        heard = pool.map_distributed(partial(_hear, witnesses, reading, hidden), spans)
        return [
            _Trial(evidence, truth.slice(span), context, whole, (keys[span] % MEMBERS).astype("u1"))
            for evidence, span in zip(heard, spans, strict=True)
        ]

    reading = Reading.stored(index, documents)
    if index.settings.for_export:  # With the rare words, which its counts lack.
        reading = Reading.of(index, reading.titles, reading.texts)
    index.release()
    found = trials(reading, documents, index.groups, whole=True)
    few = documents[::_SHORTENED]
    found += trials(probes.queries(index, few), few, index.groups)
    # What likeness is worth: by the corpus's own near-duplicates, and by some made for the purpose.
    alike = documents[
        np.isin(index.groups[documents], index.groups[index.groups != index.fingerprints])
    ]
    if len(alike := alike[: len(documents) // _SHORTENED + 1]):
        found += trials(Reading.stored(index, alike), alike, index.fingerprints)
    if len(
        few := documents[1::3][
            : max(_MOST_COPIES * len(documents) // len(index), len(documents) // _COPIED)
        ]
    ):
        found += trials(probes.near_copies(index, few), few)
    if len(reading.wording.stream.ids):
        count = max(len(documents) // _STRANGE, min(len(documents) // 2, _LEAST_STRANGE))
        found += trials(probes.strangers(index, reading, count), None) if count else []
    index.release()
    return found


def _hear(witnesses: Witnesses, reading: Reading, hidden: Hidden | None, span: slice) -> Evidence:
    return witnesses.hear(reading.slice(span), hidden and (hidden[0], hidden[1][span]))


def _fit_networks(index: Index, trials: list[_Trial], unused: tuple[str, ...]) -> HeldOut:
    def fit(name: str, guesses: list[Rows], tables: list[Table]) -> list[Array]:
        """Each trial's corrections, by members that did not learn from its documents."""
        right = pool.parallel(lambda at: trials[at].truth.contains(guesses[at]), range(len(trials)))
        used = tuple(column for column in tables[0].columns if column not in unused)
        table = Table(joined([table.select(used) for table in tables]), used)
        rows = Rows.concatenate(guesses)
        parts = rows.per_entry(np.concatenate([trial.parts for trial in trials]))
        network, unseen = fit_network(
            table, rows.values, np.concatenate(right), parts, index.settings.seed
        )
        index.learned(name, lambda: network)
        return np.split(unseen, np.cumsum([len(rows.ids) for rows in guesses])[:-1])

    evidence, places = [trial.evidence for trial in trials], range(len(trials))
    first = fit("auto.first", [e.candidates for e in evidence], [e.table for e in evidence])
    passes = pool.parallel(lambda i: trials[i].context.final(evidence[i], first[i]), places)
    second = fit("auto.second", [f.finalists for _, f in passes], [f.table for _, f in passes])
    whole = [place for place, trial in enumerate(trials) if trial.whole]
    odds = Rows.concatenate(pool.parallel(lambda i: verdict(*passes[i], second[i]), whole))
    truth = Rows.concatenate([trials[i].truth for i in whole])
    return HeldOut(top_k(odds, decision_depth(index), index.labels.names), truth)
