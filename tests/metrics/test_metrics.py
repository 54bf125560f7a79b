"""Every metric against scikit-learn, ir-measures or its definition, on random small tasks."""

from collections import Counter
from itertools import product

import ir_measures
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx
from sklearn import metrics as reference

from classmark.arrays.rows import Rows
from classmark.metrics.pairs import without_labels
from classmark.metrics.ranks import break_even, calibration, precision_recall_curve, score_ranks
from classmark.metrics.sets import NO_LABEL, confused_pairs, confusion, score_hierarchy, score_sets

WIDTH = 7
label = st.integers(0, WIDTH - 1)
labels = st.lists(label, unique=True)
#: For each document, its true labels and its answer. At least one has a true label.
tasks = st.lists(st.tuples(labels, labels), min_size=1, max_size=12).filter(
    lambda task: any(true for true, _ in task)
)


def rows(lists):
    return Rows.of(lists, WIDTH)


def both(task):
    return rows(true for true, _ in task), rows(answer for _, answer in task)


def labelled(task):
    return [(true, answer) for true, answer in task if true]


def scored(task):
    """Truth, a ranking whose scores often tie, and the (score, right, label) that count."""
    random = np.random.default_rng(len(task))
    scores = [np.sort(random.integers(0, 21, len(answer)))[::-1] / 20 for _, answer in task]
    truth, ranking = both(task)
    entries = [
        (score, label in true, label)
        for (true, answer), row in zip(task, scores, strict=True)
        for label, score in zip(answer, row, strict=True)
    ]
    return truth, ranking.with_values(np.concatenate(scores)), entries


def cells(table):
    return {(true, decided): count for true, decided, count in zip(*table, strict=True)}


@given(tasks)
def test_sets_equal_scikit_learn(task):
    scores = score_sets(*both(task))
    truth, decided = (side.to_scipy().toarray() for side in both(task))
    used = np.flatnonzero((truth + decided).any(axis=0))

    def expected(average, **more):
        return reference.precision_recall_fscore_support(
            truth, decided, average=average, zero_division=0, **more
        )

    assert scores.accuracy == approx(reference.accuracy_score(truth, decided))
    assert scores.micro == approx(expected("micro")[:3])
    assert scores.macro == approx(expected("macro", labels=used)[:3])
    rows = (truth + decided).any(axis=1)
    assert scores.by_document == approx(expected("samples", sample_weight=rows)[:3])
    each = scores.labels
    assert np.allclose([each.precision, each.recall, each.f1, each.true], expected(None))


@given(tasks, st.integers(1, 9))
def test_ranks_equal_ir_measures(task, k):
    scores = score_ranks(*both(task))
    kept = labelled(task)
    judged = {str(n): {str(label): 1 for label in true} for n, (true, _) in enumerate(kept)}
    run = {
        str(n): {str(label): 100.0 - rank for rank, label in enumerate(answer)}
        for n, (_, answer) in enumerate(kept)
        if answer
    }
    ours = {
        ir_measures.P @ k: scores.precision(k),
        ir_measures.R @ k: scores.recall(k),
        ir_measures.nDCG @ k: scores.ndcg(k),
        ir_measures.AP: scores.average_precision(),
    }
    theirs = {measure: np.zeros(len(kept)) for measure in ours}
    for result in ir_measures.iter_calc(list(ours), judged, run):
        theirs[result.measure][int(result.query_id)] = result.value
    for measure, values in ours.items():
        assert values == approx(theirs[measure])
    pairs = zip(scores.precision(k), scores.recall(k), strict=True)
    assert scores.f1(k) == approx([p and 2 * p * r / (p + r) for p, r in pairs])
    assert scores.unlabelled == len(task) - len(kept)


@given(st.lists(st.tuples(label, label | st.just(NO_LABEL)), min_size=1))
def test_confusion_equals_scikit_learn(pairs):
    true, decided = np.array(pairs).T
    table = confusion(Rows.one_each(true, WIDTH), Rows.one_each(decided, WIDTH))
    dense = np.zeros((WIDTH + 1, WIDTH + 1))
    dense[table.true, table.decided] = table.counts
    order = [*range(WIDTH), NO_LABEL]
    assert np.array_equal(dense, reference.confusion_matrix(true, decided, labels=order))


@given(tasks)
def test_confused_pairs_are_missed_times_wrong(task):
    expected = Counter(
        pair for true, given in task for pair in product({*true} - {*given}, {*given} - {*true})
    )
    assert cells(confused_pairs(*both(task))) == expected
    top = sorted(expected, key=lambda pair: (-expected[pair], pair))[:3]
    assert list(cells(confused_pairs(*both(task), limit=3))) == top


@given(tasks, st.lists(st.lists(label, unique=True, max_size=2), max_size=WIDTH))
def test_hierarchy_adds_every_ancestor_even_round_a_cycle(task, parents):
    def widened(found):
        for _ in range(WIDTH):
            found = {*found, *(up for n in found if n < len(parents) for up in parents[n])}
        return sorted(found)

    expected = score_sets(*both([(widened(true), widened(given)) for true, given in task]))
    scores = score_hierarchy(*both(task), rows(parents))
    assert (scores.micro, scores.by_document) == (expected.micro, expected.by_document)


def test_a_sibling_earns_half_and_a_stranger_nothing():
    parents = rows([[], [0], [0], []])
    assert score_hierarchy(rows([[1]]), rows([[2]]), parents).micro.f1 == 0.5
    assert score_hierarchy(rows([[1]]), rows([[3]]), parents).micro.f1 == 0


@given(tasks)
def test_curve_equals_scikit_learn_with_unranked_labels_as_misses(task):
    truth, ranking, entries = scored(task)
    curve = precision_recall_curve(truth, ranking)
    unranked = len(truth.ids) - sum(right for _, right, _ in entries)
    scores, right, _ = zip(*entries, *[(-1, True, None)] * unranked, strict=True)
    precision, recall, thresholds = reference.precision_recall_curve(right, scores)
    reached = np.flatnonzero(thresholds >= 0)[::-1]
    assert curve.thresholds == approx(thresholds[reached])
    assert curve.precision == approx(precision[reached])
    assert curve.recall == approx(recall[reached])
    thin = curve.thinned(3)
    assert len(thin.recall) <= 3
    assert thin.recall[-1:] == approx(curve.recall[-1:])


def expected_hits(entries, quota):
    hits = 0
    for score, right, _ in entries:
        above = sum(other > score for other, _, _ in entries)
        tied = sum(other == score for other, _, _ in entries)
        hits += right * np.clip((quota - above) / tied, 0, 1)
    return hits


@given(tasks)
def test_break_even_accepts_as_many_as_are_true(task):
    truth, ranking, entries = scored(task)
    true = Counter(truth.ids.tolist())
    assert break_even(truth, ranking) == approx(expected_hits(entries, true.total()) / true.total())
    hits = sum(expected_hits([e for e in entries if e[2] == n], true[n]) for n in true)
    assert break_even(truth, ranking, each_label=True) == approx(hits / true.total())


def test_break_even_by_hand():
    ranking = rows([[0, 1], [0, 1]]).with_values([0.9, 0.2, 0.6, 0.5])
    assert break_even(rows([[0], [1]]), ranking) == 0.5
    assert break_even(rows([[0], [1]]), ranking, each_label=True) == 1


@given(tasks)
def test_calibration_bins_scores_of_a_tenth_or_more(task):
    truth, ranking, entries = scored(task)
    bins = [
        [(score, right) for score, right, _ in entries if min(round(score * 20) // 2, 9) == tenth]
        for tenth in range(1, 10)
    ]
    result = calibration(truth, ranking)
    assert result.counts.tolist() == [len(held) for held in bins]
    gaps = sum(abs(sum(score - right for score, right in held)) for held in bins)
    assert result.error == (approx(gaps / sum(map(len, bins)), abs=1e-6) if any(bins) else None)


@given(tasks, labels)
def test_dropping_labels_keeps_the_order_and_the_scores(task, dropped):
    _, ranking, _ = scored(task)
    kept = without_labels(ranking, dropped)
    for n in range(len(task)):
        before = zip(*ranking.row(n), strict=True)
        assert list(zip(*kept.row(n), strict=True)) == [e for e in before if e[0] not in dropped]


@pytest.mark.parametrize("task", [[], [([], [])], [([], [1])]])
def test_nothing_to_score_is_never_perfect(task):
    truth, answers = both(task)
    for scores in (score_sets(truth, answers), score_hierarchy(truth, answers, rows([[1]]))):
        assert scores.accuracy == (task == [([], [])])
        assert (*scores.micro, *scores.macro, *scores.by_document) == (0,) * 9
    ranks = score_ranks(truth, answers)
    assert len(ranks.ndcg(5)) == len(ranks.average_precision()) == 0
    assert break_even(truth, answers) == break_even(truth, answers, each_label=True) == 0
    assert calibration(truth, answers).error == (1 if len(answers.ids) else None)
    assert cells(confusion(truth, answers)) == {}


def test_a_true_label_beyond_the_models_is_a_miss():
    truth, decided = Rows.of([[0, 9]], 10), Rows.of([[0]], 2)
    assert score_sets(truth, decided).micro.recall == score_sets(truth, decided).macro.f1 == 0.5
    assert score_ranks(truth, decided).recall(5).tolist() == [0.5]


def test_rows_must_line_up():
    with pytest.raises(ValueError, match="2 rows of truth and 1"):
        score_sets(rows([[0], [1]]), rows([[0]]))
