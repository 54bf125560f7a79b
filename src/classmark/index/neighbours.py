"""A document's nearest stored documents, by the index's similarity: the search half of kNN."""

from __future__ import annotations

from classmark.index.snapshot import Index
from classmark.index.spaces import Space, open_scanner, scan_arrays
from classmark.values.settings import ALL


def space_of(index: Index) -> Space:
    """Texts that share no term with the query are no neighbours, but for Euclidean and k=all."""
    settings = index.settings
    by_lists = settings.similarity == "dot" or (settings.similarity, settings.norm) == 2 * (
        "cosine",
    )
    if settings.kind == "text" and by_lists and settings.k != ALL:
        return index.searcher
    arrays = index.derived(
        "scan", lambda: scan_arrays(index.vectors(), index.ids, settings.similarity)
    )
    return open_scanner(arrays, index.ids, settings.similarity)
