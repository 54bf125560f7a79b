"""Fits what an index's weighting keeps until a refit: ranges, and a factor on each feature."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from classmark.analysis.analyzer import Terms
from classmark.analysis.document import Batch, Document
from classmark.analysis.selection import binned, column_weights, feature_scores
from classmark.analysis.table import column_ranges, numbers_in, term_columns
from classmark.arrays.bundle import Arrays
from classmark.arrays.ranking import top_k
from classmark.arrays.rows import Rows
from classmark.arrays.strings import Strings
from classmark.index.folds import assign_folds, sample_mask, shuffled_keys
from classmark.index.index import Index
from classmark.index.segment import in_memory
from classmark.index.spaces import dense_block, scanner
from classmark.runtime import progress
from classmark.runtime.arrays import Array
from classmark.runtime.blas import single_threaded
from classmark.runtime.errors import SettingError, did_you_mean
from classmark.settings.parsing import by_name

_BINS = 4
_FOLDS = 3
_JUDGES = 5
#: How many documents weights are chosen on, and how many axes may be weighted one by one.
_SAMPLE_ROWS, _SAMPLE_TEXTS, _MOST_AXES = 1200, 6000, 2000
_PENALTIES = (0.03, 0.01, 0.003)
_POWERS = (0.125, 0.25, 0.5)


def fit_weighting(index: Index) -> Index:
    """Return the index with its `fitted` parts, unless it has them."""
    settings = index.settings

    def with_part(name: str, arrays: Callable[[], Arrays]) -> Index:
        if name in index.fitted:
            return index
        return replace(index, fitted={**index.fitted, name: index.keep(arrays())})

    if settings.kind == "table":
        index = with_part("ranges", lambda: column_ranges(settings, [index.counts()]))
    if settings.select != "none" or settings.weights:
        index = with_part("factors", lambda: {"factors": _factors(index)})
    if settings.traits.keeps_weighting and not index.is_starting:
        # A text that is stored many times counts once.
        distinct = index.subset(~index.repeats) if index.repeats.any() else index.afresh()
        distinct = replace(distinct, fitted=index.fitted, sink=in_memory)
        index = with_part("weighting", lambda: distinct.weighting.statistics.arrays())
    return index


def _factors(index: Index) -> Array:
    """Return a factor for each table column or term, and a last one for terms that come later."""
    settings = index.settings
    if settings.search_only and (settings.weights == "cv" or settings.select in ("chi2", "mi")):
        raise SettingError("Features cannot be chosen by their labels with --search-only.")
    factors = _selected(index)
    if settings.weights == "cv":
        with single_threaded():
            factors = _cross_validated(index)
    for name, weight in by_name(settings.weights).items():
        factors[_named(index, name)] *= weight
    if not factors[:-1].any():
        raise SettingError("These weights remove every feature. Leave at least one above 0.")
    return (factors > 0) * 1.0 if settings.traits.by_presence else factors


def _names(index: Index) -> Strings:
    table = index.settings.kind == "table"
    return Strings.of(index.settings.columns) if table else index.terms.strings()


def _named(index: Index, name: str) -> Array:
    """The features that a user means: a column, or a word as the analyzer reads it."""
    settings = index.settings
    if settings.kind == "table":
        if name not in settings.columns:
            hint = did_you_mean(name, settings.columns)
            raise SettingError(f"weights: the table has no column '{name}'.{hint}")
        return np.array([settings.columns.index(name)])
    terms = Strings.of([name])
    if settings.kind == "text":
        terms = Terms.of(Batch.of([Document(name)]), settings).stems
    numbers = index.terms.find(terms.take(np.flatnonzero(terms.lengths)))
    if not len(numbers) or numbers.min() < 0:
        raise SettingError(f"weights: no training document has the feature '{name}'.")
    return numbers


def _scores(index: Index, measure: str) -> Array:
    counts, settings = index.counts(), index.settings
    if settings.kind != "table":
        return feature_scores(measure, counts, index.label_rows)
    numeric, scores = len(settings.numeric), np.zeros(len(settings.columns))
    parts = [
        (binned(numbers_in(counts, numeric), _BINS), np.repeat(np.arange(numeric), _BINS)),
        (counts.where(counts.ids >= numeric), term_columns(settings, index.terms)),
    ]
    combine = np.add if measure == "df" else np.maximum
    for presence, columns in parts:
        combine.at(scores, columns, feature_scores(measure, presence, index.label_rows))
    return scores


def _selected(index: Index) -> Array:
    settings, names = index.settings, _names(index)
    if settings.select == "none":
        return np.ones(len(names) + 1)
    scores, factors = _scores(index, settings.select), np.zeros(len(names) + 1)
    # Terms that no document has must not take the places of ties.
    if settings.kind != "table":
        scores[index.counts().column_counts() == 0] = -np.inf
    factors[top_k(scores[None], settings.features, names).ids] = 1
    return factors


def _cross_validated(index: Index) -> Array:
    """Of equal weights and several others, those under which held-out neighbours agree best."""
    sample = _sample(index, _SAMPLE_ROWS if _by_column(index) else _SAMPLE_TEXTS)
    folds = assign_folds(sample, _FOLDS)
    agreement = np.zeros(1 + len(_PENALTIES))
    if folds.max() < _FOLDS - 1:
        return _selected(index)
    with progress.task("Choosing feature weights", _FOLDS) as advance:
        for fold in range(_FOLDS):
            training, held = sample.subset(folds != fold), np.flatnonzero(folds == fold)
            for way in range(len(agreement)):
                factors = _weighed(training, way)
                agreement[way] += _agreement(
                    training, factors, sample.counts(held), sample.labels_of(held)
                )
            advance(1)
    return _weighed(index, int(agreement.round(3).argmax()))


def _sample(index: Index, most: int) -> Index:
    return index if len(index) <= most else index.subset(sample_mask(index, most))


def _by_column(index: Index) -> bool:
    return index.settings.kind != "text" and len(index.terms) <= _MOST_AXES


def _weighed(index: Index, way: int) -> Array:
    factors = _selected(index)
    if way == 0:
        return factors
    if not _by_column(index):
        strengths = np.append(_scores(index, "mi"), 0) + 1 / len(index)
        return factors * (strengths / strengths.max()) ** _POWERS[way - 1]  # type: ignore[no-any-return]
    sample = _sample(index, _SAMPLE_ROWS)
    order = np.argsort(shuffled_keys(sample.fingerprints, 0), kind="stable")[:_SAMPLE_ROWS]
    points = dense_block(index.weighting_with(factors).documents(sample.counts(order)))
    columns = np.arange(len(index.terms))
    if index.settings.kind == "table":
        columns = term_columns(index.settings, index.terms)
    labels = _unit(sample.labels_of(order))
    alike = labels.times_dense(labels.transposed()).astype(np.float32)
    weights = column_weights(points, alike, columns, _PENALTIES[way - 1])
    factors[: len(weights)] *= weights
    return factors


def _unit(labels: Rows) -> Rows:
    return labels.with_values(1 / labels.per_entry(labels.row_norms()))


def _agreement(training: Index, factors: Array, counts: Rows, truth: Rows) -> float:
    """How alike held-out documents' labels are to those of their nearest training documents."""
    settings = training.settings
    if not settings.traits.votes:
        by_text = {"tf": "log", "idf": "bm25", "norm": "cosine", "similarity": "cosine"}
        plain = by_text if settings.kind == "text" else {"similarity": "euclidean"}
        training = training.afresh(settings := replace(settings, **plain))  # type: ignore[arg-type]
    weighting = training.weighting_with(factors)
    space = scanner(weighting.documents(training.counts()), training.ids, settings.similarity)
    neighbours = space.search(weighting.queries(counts), _JUDGES)
    votes = neighbours.with_values(None).times(_unit(training.label_rows))
    shares = votes.values / votes.per_entry(truth.row_norms())
    return float(shares[truth.contains(votes)].sum(dtype=np.float64))
