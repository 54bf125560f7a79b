"""`tune`: scores candidate settings by cross-validation, stage by stage, and keeps the best."""

from __future__ import annotations

from contextlib import ExitStack
from functools import cached_property
from typing import Any

from classmark.analysis.language import has_dotless_i
from classmark.analysis.tokens import Tokens
from classmark.arrays.rows import Rows
from classmark.evaluation.predictions import DEPTH
from classmark.evaluation.scoring import quality
from classmark.evaluation.tuning import DEFAULT_FOLDS, grids
from classmark.evaluation.tuning.folds import outcomes, weighting_of
from classmark.evaluation.tuning.grids import Changes, Stage
from classmark.evaluation.tuning.result import Candidate, Tuning
from classmark.formats.remembered import as_corpus, remembered
from classmark.index.folds import assign_folds
from classmark.index.index import Index
from classmark.index.intake import recounted, stored_tokens
from classmark.index.segment import in_memory
from classmark.model.model import Location, Model
from classmark.model.persistence import refuse_to_lose
from classmark.model.train import Vocabulary, build_index
from classmark.prediction.classifier import Classifier
from classmark.runtime import pool, progress
from classmark.runtime.errors import InputError, SettingError, did_you_mean
from classmark.runtime.phrases import counted
from classmark.settings.methods import DEFAULT_METHOD
from classmark.settings.parsing import ALL, BY_NAME, TAKE_ALL, require_whole
from classmark.settings.settings import Settings
from classmark.store.folder import Writer

_FOR_TEXT_ALONE = sorted(Settings().relevant().keys() - Settings(kind="matrix").relevant())


def _analysis_key(settings: Settings) -> tuple[Any, ...]:
    """Return a key that is equal for settings that give the same term counts."""
    return tuple(getattr(settings, key) for key in _FOR_TEXT_ALONE if settings.kind == "text")


class _IndexCache:
    """Indexes one corpus under several settings, from tokens that are read once."""

    def __init__(self, index: Index) -> None:
        self._first = self._latest = index

    @cached_property
    def _tokens(self) -> list[Tokens]:
        return list(stored_tokens(self._first, self._first.settings.language))

    def index(self, settings: Settings) -> Index:
        """Return the whole corpus counted under these settings, with nothing learned."""
        for known in (self._first, self._latest):
            if _analysis_key(known.settings) == _analysis_key(settings):
                return known.afresh(settings)
        # Tokens depend on the language only through the letter I.
        alike = has_dotless_i(settings.language) == has_dotless_i(self._first.settings.language)
        self._latest = recounted(self._first, settings, self._tokens if alike else None)
        return self._latest.afresh()


class _Search:
    def __init__(self, index: Index, folds: int, metric: str) -> None:
        self.indexes, self._base, self._metric = _IndexCache(index), index.settings, metric
        self.tried: dict[Settings, Candidate] = {}
        assigned = assign_folds(index, folds)
        if (distinct := int(assigned.max()) + 1) < folds:
            raise InputError(
                f"{folds} folds need as many distinct documents, and there are {distinct}. "
                "Give more documents, or fewer --folds."
            )
        self._held = [assigned == fold for fold in range(folds)]
        self._sizes = index.sizes

    def ranked(self) -> list[Candidate]:
        # Rounded, so that the order of a sum decides no tie.
        return sorted(self.tried.values(), key=lambda candidate: -round(candidate.mean, 12))

    def settings(self, changes: Changes) -> Settings:
        """Return the changed settings, with the defaults that suit the whole corpus."""
        return self._base.changed(changes).for_size(*self._sizes)

    def run(self, stage: Stage) -> None:
        fresh: dict[Settings, Changes] = {}
        for changes in stage:
            if (settings := self.settings(changes)) not in self.tried:
                fresh.setdefault(settings, changes)
        groups: dict[Settings, list[Settings]] = {}
        for settings in sorted(fresh, key=_analysis_key):
            groups.setdefault(weighting_of(settings), []).append(settings)
        scores: dict[Settings, list[float]] = {settings: [] for settings in fresh}
        # A figure of the ranking needs no thresholds, which take most of the time.
        cutoff = self._metric.partition("@")[2]
        depth = DEPTH if self._metric == "map" else int(cutoff) if cutoff else None
        name = f"Trying {counted(len(fresh), 'candidate')}"
        with progress.task(name, len(fresh) * len(self._held)) as advance:
            for group in groups.values():
                index = self.indexes.index(group[0])
                # Each fold applies the defaults that follow from its own size.
                unsized = [self._base.changed(fresh[settings]) for settings in group]
                for held in self._held:
                    results = outcomes(index, held, unsized, depth)
                    for settings, outcome in zip(group, results, strict=True):
                        scores[settings].append(quality(*outcome)[self._metric])
                        advance(1)
        for settings, changes in fresh.items():
            parsed = {key: _shown(key, settings, changes[key]) for key in sorted(changes)}
            self.tried[settings] = Candidate(parsed, tuple(scores[settings]))

    def refine(self, stage: Stage, fixed: Changes) -> None:
        """Try each of the stage's values, with the other keys at their best so far."""
        keys = {key for changes in stage for key in changes}
        kept = {key: value for key, value in self.ranked()[0].settings.items() if key not in keys}
        usable = []
        for changes in stage:
            if "vote" in changes and changes["vote"] != fixed.get("vote", changes["vote"]):
                continue  # Its power or width belongs to another vote.
            changes = kept | {key: value for key, value in changes.items() if key not in fixed}
            try:
                self.settings(changes)
            except SettingError:
                continue  # The method has no such key, or a fixed key rules it out.
            usable.append(changes)
        self.run(usable)


def _shown(key: str, settings: Settings, raw: Any) -> Any:
    """Return a setting's value in its proper type, even if it was given as text."""
    value = raw if key in BY_NAME else getattr(settings, key)
    return "all" if key in TAKE_ALL and value == ALL else value


def _checked(metric: str) -> str:
    one = Rows.of([[0]], 1)
    names, name = list(quality(one, one, one)), metric.lower().replace("-", "_")
    if name not in names:
        hint = did_you_mean(name, names)
        raise SettingError(f"Unknown metric '{metric}'.{hint} The choices are: {', '.join(names)}.")
    return name


def tune(
    documents: Any, method: str = DEFAULT_METHOD, *, folds: int = DEFAULT_FOLDS,
    metric: str | None = None, vocabulary: Vocabulary = None, output: Location | None = None,
    replace: bool = False, encoder: Any = None, threads: int | None = None, **settings: Any,
) -> Tuning:  # fmt: skip
    """Choose settings by cross-validation, on documents in any form that `train` takes.

    A setting with one value is fixed. Lists of values, such as `k=[1, 5, 10]`, make a grid that
    replaces the default one. With `output`, the winner is trained on everything and saved.
    """
    require_whole("folds", folds, 2)
    metric = metric and _checked(metric)
    fixed, grid = grids.split(method, settings)
    documents = as_corpus(documents)
    with pool.using_threads(threads), ExitStack() as stack:
        if output is not None:
            # Claimed first, so that a folder is not refused after all the work.
            writer = stack.enter_context(Writer(output))
            if not replace:
                refuse_to_lose(writer, None)
        first = Settings.of(fixed | (grid[0] if grid else {}))
        index = build_index(documents, first, vocabulary, in_memory, encoder)
        fixed = {key: _shown(key, index.settings, value) for key, value in fixed.items()}
        metric = metric or ("micro_f1" if index.multilabel else "accuracy")
        search = _Search(index, folds, metric)
        search.run(grid or [{}])
        if not grid:
            for stage in grids.default_stages(index, len(index) * (folds - 1) // folds):
                search.refine(stage, fixed)
        ranked, reading = search.ranked(), remembered(documents, index.settings)
        winner = search.indexes.index(search.settings(ranked[0].settings))

        def trained() -> Model:
            with pool.using_threads(threads):
                return Model(Classifier.fit(winner.afresh()), reading=reading)

        result = Tuning(metric, len(index), fixed, ranked, trained)
        if output is not None:
            result.model.save(output, replace=replace)
        return result
