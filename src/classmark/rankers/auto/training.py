"""Trains `auto`: evidence on held-out documents teaches the networks, then all is learned anew."""

from __future__ import annotations

from dataclasses import dataclass
from functools import partial

import numpy as np

from classmark.base import pool, progress, slicing
from classmark.base.arrays import Array
from classmark.index.folds import content_order
from classmark.index.snapshot import Index
from classmark.kernels.ragged import joined
from classmark.rankers.auto import probes
from classmark.rankers.auto.evidence import Evidence, Witnesses
from classmark.rankers.auto.judge import Context, verdict
from classmark.rankers.auto.knowledge import Teacher
from classmark.rankers.auto.names import Names
from classmark.rankers.auto.network import fit_network
from classmark.rankers.auto.plan import make_plan
from classmark.rankers.auto.wording import Reading
from classmark.rankers.calibration import learn_curve
from classmark.rankers.decision import decision_depth, learn_rule
from classmark.rankers.heldout import HeldOut
from classmark.values.bundle import Bundle
from classmark.values.ranking import best
from classmark.values.rows import Rows

_DOCUMENTS_A_CHUNK = 256
#: One held-out document in this many is also tried as a short query, as users type them.
_SHORTENED = 6
#: For this many held-out documents there is one strange text, and in a small corpus more.
_STRANGE, _LEAST_STRANGE = 16, 40


@dataclass(frozen=True)
class _Trial:
    evidence: Evidence
    truth: Rows
    context: Context
    #: False for a probe, which teaches the networks but does not set thresholds.
    whole: bool


def train(index: Index, names: Names) -> None:
    """Put every learned part of `auto` in the index."""
    trials = _teach(index, names)
    with progress.task("Weighing the evidence"):
        held = _fit_networks(index, trials)
    depth = decision_depth(index)
    index.learned("decision", lambda: learn_rule(index, held, depth))
    index.learned("curve", lambda: learn_curve(held))


def _teach(index: Index, names: Names) -> list[_Trial]:
    """Learn from each fold's other documents and try the fold, and then learn from all."""
    order = content_order(index)
    plan = make_plan(index, order)
    teacher, trials = Teacher(index, names, order, plan), []
    with progress.task("Trying held-out documents", len(plan.folds)) as advance:
        for fold in plan.folds:
            trials += _try(index, names, Bundle(teacher.teach(~fold)), order[fold])
            advance(1)
    everything = np.ones(len(index), np.bool_)
    knowledge = index.learned("auto.knowledge", lambda: teacher.teach(everything))
    # With one distinct text there is nothing to hold out, and it is tried as it stands.
    return trials or _try(index, names, knowledge, order, exclude=False)


def _try(
    index: Index,
    names: Names,
    knowledge: Bundle,
    documents: Array,
    exclude: bool = True,
) -> list[_Trial]:
    witnesses = Witnesses(index, names, knowledge, None, knowledge["counts"])
    # Only what the second pass needs, so that this fold's linear models can be freed.
    kept = (name for name in knowledge.names() if name.startswith(("companions", "counts")))
    context = Context(index.labels, Bundle({name: knowledge[name] for name in kept}))

    def trials(reading: Reading, own: Array | None, whole: bool = False) -> list[_Trial]:
        """`own` are the stored documents that these come from, if any."""
        spans = slicing.spans(len(reading), _DOCUMENTS_A_CHUNK)
        truth = Rows.empty(len(reading), 0) if own is None else index.labels_of(own)
        fingerprints = index.fingerprints[own] if exclude and own is not None else None
        heard = pool.spread(partial(_hear, witnesses, reading, fingerprints), spans)
        return [
            _Trial(evidence, truth.slice(span), context, whole)
            for evidence, span in zip(heard, spans, strict=True)
        ]

    reading = Reading.stored(index, documents)
    index.release()
    found = trials(reading, documents, whole=True)
    few = documents[::_SHORTENED]
    found += trials(probes.queries(index, few), few)
    if len(reading.wording.stream.ids):
        count = max(len(documents) // _STRANGE, min(len(documents) // 2, _LEAST_STRANGE))
        found += trials(probes.strangers(index, reading, count), None) if count else []
    index.release()
    return found


def _hear(
    witnesses: Witnesses, reading: Reading, fingerprints: Array | None, span: slice
) -> Evidence:
    return witnesses.hear(reading.slice(span), None if fingerprints is None else fingerprints[span])


def _fit_networks(index: Index, trials: list[_Trial]) -> HeldOut:
    def fit(name: str, guesses: list[Rows], tables: list[Array]) -> Bundle:
        right = pool.parallel(lambda at: trials[at].truth.contains(guesses[at]), range(len(trials)))
        given = joined(tables), Rows.concatenate(guesses).values, np.concatenate(right)
        return index.learned(name, lambda: fit_network(*given, index.settings.seed))

    evidence = [trial.evidence for trial in trials]
    first = fit("auto.first", [e.candidates for e in evidence], [e.table for e in evidence])
    passes = pool.parallel(lambda trial: trial.context.final(trial.evidence, first), trials)
    second = fit("auto.second", [f.finalists for _, f in passes], [f.table for _, f in passes])
    whole = [place for place, trial in enumerate(trials) if trial.whole]
    odds = Rows.concatenate(
        pool.parallel(lambda i: verdict(evidence[i], *passes[i], second), whole)
    )
    truth = Rows.concatenate([trials[i].truth for i in whole])
    return HeldOut(best(odds, decision_depth(index), index.labels.names), truth)
