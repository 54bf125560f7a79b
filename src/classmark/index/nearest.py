"""The search on its own, for SciPy matrices."""

from __future__ import annotations

from typing import Any

from classmark.arrays.ranking import padded
from classmark.index.checked import checked_rows
from classmark.index.postings import Searcher
from classmark.runtime import pool
from classmark.runtime.arrays import Array
from classmark.runtime.errors import InputError
from classmark.settings.parsing import require_whole


class Nearest:
    """An index over sparse rows, built once for many searches."""

    def __init__(self, corpus: Any, *, threads: int | None = None) -> None:
        with pool.using_threads(threads):
            rows = checked_rows(corpus, "corpus", keep=True)
            self._width, self._searcher = rows.width, Searcher.of(rows)

    def search(self, queries: Any, k: int, *, threads: int | None = None) -> tuple[Array, Array]:
        """As `nearest`."""
        require_whole("k", k)
        with pool.using_threads(threads):
            rows = checked_rows(queries, "queries")
            if rows.width != self._width:
                raise InputError(
                    f"The queries have {rows.width} columns and the corpus has {self._width}. "
                    "Make both with the same fitted vectoriser."
                )
            return padded(self._searcher.search(rows, k), k)


def nearest(queries: Any, corpus: Any, k: int, threads: int | None = None) -> tuple[Array, Array]:
    """Each query's k rows of `corpus` with the largest positive dot product, found exactly.

    Returns `(scores, ids)`, each queries x k, best first and padded with 0 and -1. Equal scores
    go to the lower row.
    """
    return Nearest(corpus, threads=threads).search(queries, k, threads=threads)
