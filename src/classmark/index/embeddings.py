"""The encoder's vectors of an index's documents and labels, and exact search among them.

Vectors have 8 bits a dimension and count only by direction, so their products are whole numbers
and no result depends on the order of a sum.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np
import xxhash

from classmark.analysis.encoder import Encoder, quantized
from classmark.arrays.ranking import Ranking, top_k
from classmark.arrays.rows import Rows
from classmark.arrays.strings import Strings
from classmark.index.index import Index
from classmark.index.segment import Segment
from classmark.kernels.dense import all_cosines, listed_cosines
from classmark.runtime import chunking, pool, progress
from classmark.runtime.arrays import Array, frozen
from classmark.vocabulary.labels import spaced

_TEXTS_A_TASK, _QUERIES_AT_ONCE, _ROWS_AT_ONCE = 256, 128, 1 << 15
#: With up to this many labels, synonyms and definitions are encoded beside the names.
_DESCRIBED_LABELS, _SYNONYMS = 5000, 5


def texts_of(fields: Mapping[str, Strings]) -> list[str]:
    """Return what the encoder reads of each document: its title and then its text."""
    pairs = zip(fields["title"], fields["text"], strict=True)
    return [f"{title}\n{text}" if title else text for title, text in pairs]


def encode(index: Index, fields: Mapping[str, Strings]) -> Array:
    """Return the (documents, dimensions) vectors of some documents' fields."""
    assert index.encoder is not None
    return index.encoder.encode(texts_of(fields))


def _encoded(encoder: Encoder, texts: Sequence[str], advance: progress.Advance) -> Array:
    """Return the texts' vectors. Each distinct text is encoded once, on the cluster if any."""
    distinct = {text: place for place, text in enumerate(dict.fromkeys(texts))}
    pending, parts = list(distinct), [encoder.encode([])]
    tasks = (pending[at : at + _TEXTS_A_TASK] for at in range(0, len(pending), _TEXTS_A_TASK))
    for part in pool.map_sequential(encoder.encode, tasks):
        parts.append(part)
        advance(len(part))
    advance(len(texts) - len(distinct))
    return np.concatenate(parts)[[distinct[text] for text in texts]]


def with_vectors(index: Index, segments: Sequence[Segment]) -> list[Segment]:
    """Return the segments with their vectors. An unchanged document keeps its stored one."""
    encoder, bare = index.encoder, [s for s in segments if "vectors" not in s.components]
    if encoder is None or not bare:
        return list(segments)

    def completed() -> Iterator[Segment]:
        for segment in segments:
            if "vectors" not in segment.components:
                texts = np.array(texts_of(segment.records().fields), object)
                numbers = (
                    index.find(segment.ids) if _has_vectors(index) else np.full(len(texts), -1)
                )
                same = numbers >= 0
                same[same] = np.array(texts_of(index.fields(numbers[same])), object) == texts[same]
                rows = _encoded(encoder, np.where(same, "", texts).tolist(), advance)
                rows[same] = vectors_of(index, numbers[same])
                segment = Segment(segment.components | {"vectors": index.keep({"rows": rows})})
                index.release()
            yield segment

    with progress.task("Encoding documents", sum(map(len, bare))) as advance:
        return list(completed())


def _has_vectors(index: Index) -> bool:
    return all("vectors" in segment.components for segment in index.segments)


def embedded(index: Index) -> Index:
    """Return the index with a vector for each document and, if `auto` needs them, each label."""
    if index.encoder is None:
        return index
    index = replace(index, segments=tuple(with_vectors(index, index.segments)))
    if not index.settings.traits.needs_text:
        return index
    assert index.encoder is not None
    labels, earlier = index.labels, index.label_vectors
    names = [*map(spaced, labels.names.decoded())]
    details = [""] * len(names)
    if len(names) <= _DESCRIBED_LABELS:
        synonyms, owners = labels.synonyms()
        cuts, spellings = np.searchsorted(owners, np.arange(len(names) + 1)), synonyms.decoded()
        for label, definition in enumerate(labels.definitions):
            more = [*spellings[cuts[label] : cuts[label + 1]][:_SYNONYMS], definition]
            details[label] = "; ".join(filter(None, [names[label], *more])) if any(more) else ""
    both = zip(names, details, strict=True)
    hashes = np.array([xxhash.xxh3_64_intdigest(f"{a}\n{b}".encode()) for a, b in both], np.uint64)
    if earlier is not None and np.array_equal(earlier["hashes"], hashes):
        return index
    known = (
        {}
        if earlier is None
        else dict(zip(earlier["hashes"].tolist(), earlier["rows"], strict=True))
    )
    new = [label for label, code in enumerate(hashes.tolist()) if code not in known]
    with progress.task("Encoding labels", 2 * len(new)) as advance:
        parts = (
            unit(_encoded(index.encoder, [t[n] for n in new], advance)) for t in (names, details)
        )
        known |= zip(hashes[new].tolist(), quantized(np.add(*parts)), strict=True)
    rows = np.array([known[code] for code in hashes.tolist()])
    return replace(index, label_vectors=index.keep({"rows": rows, "hashes": hashes}))


def unit(vectors: Array) -> Array:
    """Return the rows in floats at length 1, or as zeros."""
    floats = vectors.astype(np.float32)
    return np.asarray(floats / np.maximum(np.linalg.norm(floats, axis=-1, keepdims=True), 1e-9))


def _rows(segment: Segment) -> Array:
    return segment.components["vectors"]["rows"]


def vectors_of(index: Index, documents: Array) -> Array:
    """Return some stored documents' vectors."""
    assert index.encoder is not None
    vectors = np.zeros((len(documents), index.encoder.dimensions), np.int8)
    owners = np.searchsorted(index.firsts, documents, "right") - 1
    for place in np.unique(owners).tolist():
        rows = documents[owners == place] - index.firsts[place]
        stored = index.segments[place].components["vectors"].partly("rows", rows, rows + 1)
        vectors[owners == place] = stored[rows]
    return frozen(vectors)


def vector_sums(index: Index, members: Rows) -> Array:
    """Return, for each row of stored documents, their unit vectors summed by the row's values."""
    assert index.encoder is not None
    sums = np.zeros((len(members), index.encoder.dimensions), np.int64)
    documents, places = np.unique(members.ids, return_inverse=True)
    by_document = Rows(members.offsets, places, members.values, len(documents)).transposed()
    for span in chunking.even(len(documents), len(documents) // _ROWS_AT_ONCE + 1):
        # In whole numbers, so that the order of the documents does not matter.
        block = np.rint(unit(vectors_of(index, documents[span])) * 2.0**20).astype(np.float64)
        sums += np.rint(by_document.slice(span).to_scipy().T @ block).astype(np.int64)
    return (sums / 2**20).astype(np.float32)


def cosines(queries: Array, vectors: Array) -> Array:
    """Return the (queries, vectors) cosines."""
    out = np.empty((len(queries), len(vectors)), np.float32)
    all_cosines(frozen(queries), frozen(vectors), np.empty(len(vectors), np.float32), out)
    return out


def cosines_at(queries: Array, vectors: Array, listed: Rows) -> Array:
    """Return, for each entry of `listed`, the cosine of its row's query with that vector, or 0."""
    inside = listed.with_width(len(vectors))
    out = np.empty(len(inside.ids), np.float32)
    listed_cosines(frozen(queries), frozen(vectors), inside.offsets, inside.ids, out)
    return out if len(out) == len(listed.ids) else inside.with_values(out).at(listed)


def nearest_documents(index: Index, queries: Array, k: int, hidden: Array | None = None) -> Ranking:
    """Return each query's k stored documents by positive cosine, but none that a mask hides."""

    def search(span: slice) -> Ranking:
        hits = Rows.empty(span.stop - span.start, len(index))
        for first, segment in zip(index.firsts.tolist(), index.segments, strict=False):
            block = cosines(queries[span], _rows(segment))
            if hidden is not None:
                block[:, hidden[first : first + len(segment)]] = 0
            best = top_k(block, k, segment.ids, above=0)
            best = Rows(best.offsets, best.ids + np.uint32(first), best.values, len(index))
            hits = top_k(Rows.beside([hits, best]), k, index.ids)
        return hits

    return Rows.concatenate(pool.parallel(search, chunking.spans(len(queries), _QUERIES_AT_ONCE)))
