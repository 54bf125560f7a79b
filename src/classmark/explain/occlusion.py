"""Evidence by occlusion: a word weighs as much as a label's raw score falls without it.

The shortened texts go through the ranker as any text does, so this holds for every method.
In a long text, each label is explained by the one passage that scores highest for it.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from classmark.analysis import unicode
from classmark.analysis.analyzer import Features
from classmark.analysis.document import Batch, Document
from classmark.analysis.encoder import explaining
from classmark.analysis.language import has_dotless_i, normalise_words
from classmark.analysis.passages import long_rows, passage_spans
from classmark.arrays.rows import Rows
from classmark.arrays.strings import Strings
from classmark.explain.examples import Neighbourhood
from classmark.explain.results import Attribute, Evidence, Span, Word
from classmark.index.embeddings import texts_of
from classmark.index.index import Index
from classmark.rankers.ranker import Ranker
from classmark.runtime.arrays import Array
from classmark.settings.settings import Settings

WORDS_SHOWN = 10
#: Each word tried costs one more ranking. A long text's passages share the words between them.
_MOST_TRIED, _LEAST_TRIED = 200, 20
_CHARACTERS_TRIED = 4_000_000
_MOST_CELLS = 1_000
#: A smaller change, relative to the score, is float32's rounding.
_NOISE = 1e-6


def explain(ranker: Ranker, single: Batch, labels: Array) -> list[Evidence]:
    """The evidence for each of some labels, on a batch of one document."""
    if not len(labels):
        return []
    if not len(long_rows(single.texts)):
        return _explain(ranker, single, labels, _MOST_TRIED)
    spans = passage_spans(text := single.texts[0])
    passages = replace(single, texts=Strings.blank(1)).take(np.zeros(len(spans), np.int64))
    titles = passages.titles.blanked(np.arange(len(spans)) > 0)
    passages = replace(passages, titles=titles, texts=Strings.of(text[span] for span in spans))
    best = _scores(ranker, ranker.features(passages), labels, -np.inf).argmax(axis=1)
    places, evidence = np.unique(best), dict[int, Evidence]()
    most = max(_LEAST_TRIED, _MOST_TRIED // len(places))
    for place in places:
        own = labels[best == place]
        reasons = _explain(ranker, passages.take(np.array([place])), own, most)
        evidence |= {label: _within(spans[place], r) for label, r in zip(own, reasons, strict=True)}
    return [evidence[label] for label in labels]


def _within(passage: slice, evidence: Evidence) -> Evidence:
    """Return a passage's evidence, with its spans counted from the start of the whole text."""

    def moved(span: Span) -> Span:
        shift = passage.start if span.field == "text" else 0
        return Span(span.field, span.start + shift, span.stop + shift)

    words = [replace(word, spans=list(map(moved, word.spans))) for word in evidence.words]
    return replace(evidence, words=words, passage=Span("text", passage.start, passage.stop))


def _explain(ranker: Ranker, single: Batch, labels: Array, most_words: int) -> list[Evidence]:
    near, (document,) = Neighbourhood(ranker.index, single), single
    spans = spans_by_stem(document, near.index.settings) if near.is_text else {}
    stems = _worth_trying(near.index, document, list(spans), near.query, labels, most_words)
    columns = _cells_worth_trying(document)
    names = [name for name, _ in columns]
    variants = _variants(single, document, [spans[stem] for stem in stems], names)
    with explaining(texts_of(single.fields)[0]):
        falls = _falls(ranker, ranker.features(variants), labels)
    supporters, evidence = near.supporters(labels), []
    for weights, backing, shown in zip(falls, supporters, near.examples(supporters), strict=True):
        shared = bool(len(backing.ids)) and not weights.any()
        if shared and near.is_text:
            weights = _by_stem(near.index, stems, near.shared_terms(backing.ids))
        elif shared:
            agreement = near.shared_columns(backing.ids)
            weights = np.array([agreement.get(name, 0) for name in names])
        words = [_word(document, spans[stems[i]], w) for i, w in _strongest(weights[: len(stems)])]
        attributes = [Attribute(*columns[i], w) for i, w in _strongest(weights[len(stems) :])]
        evidence.append(Evidence(words, attributes, shown, "shared" if shared else "removal"))
    return evidence


def _by_stem(index: Index, stems: Sequence[str], by_term: Array) -> Array:
    """The value of each stem's term, or 0."""
    numbers = index.terms.find(Strings.of(stems))
    known = (numbers >= 0) & (numbers < len(by_term))
    values = np.zeros(len(stems))
    values[known] = by_term[numbers[known]]
    return values


def _worth_trying(
    index: Index, document: Document, stems: list[str], query: Rows, labels: Array, most: int
) -> list[str]:
    """All stems or, of too many, those of the labels' own names and then the heaviest."""
    affordable = _CHARACTERS_TRIED // (len(document.title) + len(document.text) + 1)
    most = min(most, max(_LEAST_TRIED, affordable))
    if len(stems) <= most:
        return stems
    named = spans_by_stem(Document(" ".join(index.labels.names.take(labels))), index.settings)
    weights = _by_stem(index, stems, query.column_sums())
    order = np.lexsort((-weights, np.array([stem not in named for stem in stems])))
    return [stems[place] for place in np.sort(order[:most]).tolist()]


def _cells_worth_trying(document: Document) -> list[tuple[str, float | str]]:
    """The filled cells or, of too many, the categories and the largest numbers."""
    cells = [(name, cell) for name, cell in document.attributes.items() if cell is not None]
    if len(cells) > _MOST_CELLS:
        cells.sort(key=lambda named: -np.inf if isinstance(named[1], str) else -abs(named[1]))
    return cells[:_MOST_CELLS]


def _variants(
    single: Batch, document: Document, words: Sequence[Sequence[Span]], cells: Sequence[str]
) -> Batch:
    """The document as it is, then without each word, then without each attribute."""
    cuts = [(), *words, *[()] * len(cells)]
    copies = single.take(np.zeros(len(cuts), np.int64))
    attributes = dict(copies.attributes)
    for row, name in enumerate(cells, 1 + len(words)):
        column, missing = attributes[name], np.arange(len(cuts)) == row
        if isinstance(column, Strings):
            attributes[name] = column.blanked(missing)
        else:
            attributes[name] = np.where(missing, np.nan, column)
    titles, texts = (
        Strings.of(without(document, f, cut) for cut in cuts) for f in ("title", "text")
    )
    return replace(copies, titles=titles, texts=texts, attributes=attributes)


def _scores(ranker: Ranker, variants: Features, labels: Array, unranked: float) -> Array:
    """Return the raw scores as labels x variants."""
    allowed = np.zeros(len(ranker.index.labels), np.bool_)
    allowed[labels] = True
    ranking = ranker.rank(variants, len(labels), allowed)
    places = np.zeros(len(allowed), np.int64)
    places[labels] = np.arange(len(labels))
    scores = np.full((len(labels), len(variants)), unranked)
    scores[places[ranking.ids], ranking.row_of_entries()] = ranking.values
    return scores


def _falls(ranker: Ranker, variants: Features, labels: Array) -> Array:
    """Labels x variants after the first: how far each score lies below the first variant's."""
    scores = _scores(ranker, variants, labels, np.inf)
    # A label that is no longer ranked at all has no votes, or else lies below all that was seen.
    lowest = scores.min(axis=1, keepdims=True)
    from_zero = (lowest > 0) & (ranker.bounded(np.zeros(1))[0] == 0)
    scores = np.where(scores < np.inf, scores, np.where(from_zero, 0, np.minimum(lowest, 0) - 1))
    falls = scores[:, :1] - scores[:, 1:]
    return np.where(falls > _NOISE * np.abs(scores[:, :1]), falls, 0)


def _strongest(weights: Array) -> list[tuple[int, float]]:
    order = np.argsort(-weights, kind="stable")[:WORDS_SHOWN].tolist()
    return [(place, float(f"{weights[place]:.6g}")) for place in order if weights[place] > 0]


def _word(document: Document, spans: list[Span], weight: float) -> Word:
    first = spans[0]
    return Word(getattr(document, first.field)[first.start : first.stop], weight, spans)


def located_words(text: str) -> Iterator[tuple[str, int, int]]:
    """Each folded word, with its start and stop in `text`."""
    # Folded a character at a time, so that each folded character has one origin.
    table = {ord(character): unicode.fold(character) for character in set(text)}
    sizes = {point: len(folded.encode(errors="replace")) for point, folded in table.items()}
    origins = np.repeat(np.arange(len(text)), [sizes[ord(character)] for character in text])
    cut = unicode.Cut(text.translate(table) + "\n")
    folded, starts, stops = cut.data.tobytes(), cut.words[::2], cut.words[1::2]
    columns = starts, stops, origins[starts], origins[stops - 1] + 1
    for start, stop, first, last in zip(*(column.tolist() for column in columns), strict=True):
        word, source = folded[start:stop].decode(), text[first:last]
        if not word.isascii():
            # Again as a whole, to compose accents and Hangul. A character such as ㍿ holds several
            # words, and then the source will not do.
            whole = source if source.translate(table) == word else word
            # ASCII is lowered first, as in `tokenise`.
            word = unicode.fold(whole.encode().lower().decode())
        yield word, first, last


def spans_by_stem(document: Document, settings: Settings) -> dict[str, list[Span]]:
    """Where each stem stands, in reading order. Stop words are left out."""
    title, text = document.title, document.text
    if has_dotless_i(settings.language):
        title, text = map(unicode.with_dotless_i, (title, text))
    places = [(word, Span("title", *span)) for word, *span in located_words(title)]
    places += [(word, Span("text", *span)) for word, *span in located_words(text)]
    words = list(dict.fromkeys(word for word, _ in places))
    stems = dict(zip(words, normalise_words(Strings.of(words), settings), strict=True))
    spans: dict[str, list[Span]] = {}
    for word, span in places:
        if stems[word]:
            spans.setdefault(stems[word], []).append(span)
    return spans


def without(document: Document, field: str, spans: Sequence[Span]) -> str:
    """The title or the text, with a space in place of each span."""
    text, pieces, done = getattr(document, field), [], 0
    for span in spans:
        if span.field == field:
            pieces.append(text[done : span.start])
            done = span.stop
    return " ".join([*pieces, text[done:]])
