"""The index at one moment: segments, numbered terms and labels, and what follows from them."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property, partial

import numpy as np

from classmark.analysis.analyzer import Features, Terms
from classmark.analysis.document import Batch
from classmark.analysis.scaling import TableWeighting, column_ranges
from classmark.analysis.table import Cells, refuse_other_kind
from classmark.analysis.weighting import Weighting, document_frequencies
from classmark.arrays.blockwise import blocks, concat_spilling
from classmark.arrays.bundle import Bundle
from classmark.arrays.lexicon import Lexicon
from classmark.arrays.rows import Rows
from classmark.arrays.strings import Strings
from classmark.index.duplicates import near_duplicates
from classmark.index.feature_weights import learn_stretch
from classmark.index.postings import Postings, Searcher, across, invert
from classmark.index.segment import Segment, Sink, in_memory
from classmark.runtime import pool, progress, spill
from classmark.runtime.arrays import Array, offsets_of
from classmark.runtime.spill import release_freed
from classmark.settings.settings import Settings
from classmark.vocabulary.labels import Labels

Arrays = dict[str, Array]

_TINY_CORPUS, _MULTILABEL_SHARE = 5, 0.02


@dataclass(frozen=True, eq=False)
class Index:
    """Raw counts are the truth. All else is built from them on first use, and is stored too."""

    settings: Settings
    terms: Lexicon
    labels: Labels
    segments: tuple[Segment, ...]
    #: Built at training time, and kept through updates until a refit.
    learned_parts: dict[str, Bundle] = field(default_factory=dict)
    #: Built from the counts as they are now, and dropped by any update.
    derived_parts: dict[str, Bundle] = field(default_factory=dict)
    sink: Sink = in_memory

    def learned(self, name: str, build: Callable[[], Arrays]) -> Bundle:
        return self._part(self.learned_parts, name, build)

    def derived(self, name: str, build: Callable[[], Arrays]) -> Bundle:
        return self._part(self.derived_parts, name, build)

    def _part(self, parts: dict[str, Bundle], name: str, build: Callable[[], Arrays]) -> Bundle:
        if name not in parts:
            parts[name] = self.sink(Bundle(build()))
            # Not after a derived part, which an update builds in a model that is in use.
            if parts is self.learned_parts:
                self.release()
        return parts[name]

    def release(self) -> None:
        """Between steps, if memory is short: give back what is freed, and the pages read."""
        if not spill.crowded():
            return
        bundles = [*self.learned_parts.values(), *self.derived_parts.values()]
        _watch(*bundles, *(b for s in self.segments for b in (s.data, s.text, s.lists)))
        spill.release()
        release_freed()

    def __len__(self) -> int:
        return int(self.firsts.item(-1))

    @cached_property
    def firsts(self) -> Array:
        """The number of each segment's first document, then the total."""
        return offsets_of([len(segment) for segment in self.segments])

    @cached_property
    def ids(self) -> Strings:
        return Strings.concatenate([segment.ids for segment in self.segments])

    @cached_property
    def fingerprints(self) -> Array:
        parts = [segment.data["fingerprints"] for segment in self.segments]
        return np.concatenate([np.zeros(0, np.uint64), *parts])

    @cached_property
    def groups(self) -> Array:
        """A key for each document, which it shares with its duplicates and near-duplicates."""
        if self.settings.kind != "text":
            return self.fingerprints

        def group() -> Arrays:
            counts = [segment.counts() for segment in self.segments]
            frequencies = document_frequencies(counts, len(self.terms))
            given = self.fingerprints, self.lengths, self.counts, self.terms.strings(), frequencies
            return {"keys": near_duplicates(*given)}

        return self.derived("groups", group)["keys"]

    @property
    def lengths(self) -> Array:
        """Each document's number of distinct terms."""
        return np.concatenate([np.diff(s.data["counts.offsets"]) for s in self.segments])

    @cached_property
    def label_rows(self) -> Rows:
        """Each document's labels."""
        return Rows.concatenate([s.labels() for s in self.segments]).with_width(len(self.labels))

    @cached_property
    def _label_statistics(self) -> Bundle:
        def count() -> Arrays:
            documents = np.array([len(self), np.count_nonzero(self.label_rows.lengths > 1)])
            return {"counts": self.label_rows.column_counts(), "documents": documents}

        return self.derived("labels", count)

    @cached_property
    def label_counts(self) -> Array:
        """Each label's number of documents."""
        return self._label_statistics["counts"]

    @property
    def documents(self) -> int:
        """How many documents it counts. An export keeps this number, and none of the documents."""
        return int(self._label_statistics["documents"][0])

    @property
    def several_labels(self) -> int:
        """How many documents have more than one label."""
        return int(self._label_statistics["documents"][1])

    @cached_property
    def holds_text(self) -> bool:
        return bool(self.segments) and all(segment.holds_text for segment in self.segments)

    @property
    def multilabel(self) -> bool:
        """A stray record with two labels does not make a corpus multi-label."""
        least = 1 if self.documents <= _TINY_CORPUS else max(2, _MULTILABEL_SHARE * self.documents)
        return self.several_labels >= least

    @property
    def sizes(self) -> tuple[int, int]:
        """The numbers of documents and of labels on them, as `Settings.for_size` takes them."""
        return len(self), int(self.label_counts.sum())

    def counts(self, documents: Array | None = None) -> Rows:
        """The raw counts of some documents, or of all."""
        if documents is None:
            return concat_spilling(s.counts().with_width(len(self.terms)) for s in self.segments)
        rows = across(self.firsts, documents, lambda s, own: self.segments[s].counts(own).take(own))
        return rows.with_width(len(self.terms))

    def labels_of(self, documents: Array) -> Rows:
        """As `label_rows.take`, which is built only once enough has been asked to repay it."""
        if not len(documents):
            return Rows.empty(0, len(self.labels)).with_values(None)
        asked = vars(self)["_labels_asked"] = vars(self).get("_labels_asked", 0) + len(documents)
        if asked > len(self) // 32 or "label_rows" in vars(self):
            return self.label_rows.take(documents)
        rows = across(self.firsts, documents, lambda s, own: self.segments[s].labels(own).take(own))
        return rows.with_width(len(self.labels))

    def strings(self, field: str, documents: Array) -> Strings:
        """Some documents' "titles" or "texts"."""
        return across(
            self.firsts, documents, lambda s, own: self.segments[s].strings(field, own), Strings
        )

    def find(self, ids: Strings) -> Array:
        """Each id's document number, or -1."""
        numbers = np.full(len(ids), -1, np.int64)
        for first, segment in zip(self.firsts, self.segments, strict=False):
            found = segment.find(ids)
            np.add(found, first, out=numbers, where=found >= 0)
        return numbers

    def features(self, batch: Batch) -> Features:
        refuse_other_kind(batch, self.settings)
        if self.settings.kind == "table":
            return Features(Cells(batch, self.settings).count(self.terms)[1])
        return Features(Terms.of(batch, self.settings).count(self.terms)[1])

    @cached_property
    def weighting(self) -> Weighting:
        settings = self.settings

        def fit() -> Arrays:
            statistics = self.weighting_with(self.stretch).statistics
            return {name: statistics[name] for name in statistics.names()}

        statistics = (self.learned if self.keeps_weighting else self.derived)("weighting", fit)
        return (TableWeighting if settings.kind == "table" else Weighting)(settings, statistics)

    def weighting_with(self, stretch: Array | None) -> Weighting:
        settings, counts = self.settings, [segment.counts() for segment in self.segments]
        if self.keeps_weighting:  # A text that is stored many times counts once.
            firsts = np.sort(np.unique(self.fingerprints, return_index=True)[1])
            if len(firsts) < len(self):
                counts = [
                    concat_spilling(
                        self.counts(firsts[s]) for s in blocks(offsets_of(self.lengths[firsts]))
                    )
                ]
        if settings.kind != "table":
            return Weighting.fit(settings, counts, len(self.terms), stretch)
        ranges = self.learned("ranges", lambda: column_ranges(settings, counts))
        return TableWeighting.of(settings, counts, self.terms, ranges, stretch)

    @property
    def stretch(self) -> Array | None:
        """The selected and weighted features: a factor for each term, or each table column."""
        if self.settings.select == "none" and not self.settings.weights:
            return None
        return self.learned("stretch", lambda: {"factors": learn_stretch(self)})["factors"]

    @property
    def keeps_weighting(self) -> bool:
        """Whether term weights stay as trained until a refit. Then the inverted lists stay too."""
        return self.settings.method == "auto"

    @property
    def is_unweighted(self) -> bool:
        """Whether the weighting would give back a matrix's values, which hold no zeros."""
        settings = self.settings
        weighting = settings.tf, settings.idf, settings.norm, settings.select, settings.weights
        return settings.kind == "matrix" and weighting == ("raw", "none", "none", "none", "")

    def vectors(self) -> Rows:
        """Every document's weights."""
        if self.is_unweighted:
            return self.counts()
        if self.entries <= spill.block_size():
            return self.weighting.documents(self.counts())

        def weighed(segment: Segment) -> Rows:
            self.release()
            return self.weighting.documents(segment.counts().with_width(len(self.terms)))

        return concat_spilling(map(weighed, self.segments))

    @property
    def entries(self) -> int:
        """How many counts it holds."""
        return sum(segment.data.length("counts.ids") for segment in self.segments)

    @cached_property
    def searcher(self) -> Searcher:
        weighting, bare = self.weighting, [s for s in self.segments if s.lists is None]
        if bare:
            built = pool.map_distributed(partial(_inverted, weighting, self.sink), bare)
            with progress.task("Indexing", len(bare)) as advance:
                for place, lists in enumerate(built):
                    bare[place].lists = lists
                    advance(1)
        width = len(self.terms)
        postings = [Postings(s.data, s.lists, width) for s in self.segments if s.lists is not None]
        return Searcher(postings, self.ids)

    def afresh(self, settings: Settings | None = None) -> Index:
        """The same counts with nothing built on them, under settings that analyse alike."""
        segments = tuple(Segment(segment.data, segment.text) for segment in self.segments)
        return Index(settings or self.settings, self.terms, self.labels, segments, sink=self.sink)

    def subset(self, keep: Array) -> Index:
        """A fresh index of the documents that a mask keeps, without their text. For folds."""
        # A large one waits in the model's folder, which a commit clears of all that it lacks.
        sink = self.sink if self.entries > spill.block_size() else in_memory
        masks = zip(self.segments, np.split(keep, self.firsts[1:-1]), strict=True)
        segments = pool.map_sequential(
            partial(_kept, sink), [part for part in masks if part[1].any()]
        )
        groups = {"groups": Bundle({"keys": self.groups[keep]})}
        return replace(self.afresh(), segments=tuple(segments), derived_parts=groups, sink=sink)


def _inverted(weighting: Weighting, sink: Sink, segment: Segment) -> Bundle:
    lists = sink(invert(weighting.documents(segment.counts())))
    _done_with(segment)
    return lists


def _kept(sink: Sink, part: tuple[Segment, Array]) -> Segment:
    segment, mask = part
    kept = Segment.of(segment.records(with_text=False).take(np.flatnonzero(mask)), sink)
    _done_with(segment)
    return kept


def _done_with(segment: Segment) -> None:
    _watch(segment.data)
    spill.release()


def _watch(*bundles: Bundle | None) -> None:
    nothing = np.zeros(0, np.int64)
    for bundle in bundles:
        if bundle is not None and (names := bundle.names()):
            spill.watch(bundle.partly(names[0], nothing, nothing))
