"""A model remembers how its corpus was read, so that later files need no options."""

from __future__ import annotations

import os
from typing import Any

from classmark.formats.corpus import Corpus, ReadOptions, read
from classmark.formats.objects import is_frame
from classmark.formats.tables.names import key, quoted
from classmark.formats.vectors import with_vectors
from classmark.runtime.errors import InputError
from classmark.settings.settings import Settings

#: Fields of `ReadOptions`. Those about a file's bytes, such as its encoding, are never among them.
Reading = dict[str, Any]

_CONTENT = ("text_columns", "feature_columns", "categorical_columns")
_OTHERS = ("label_column", "id_column", "label_separator")


def as_corpus(documents: Any) -> Any:
    """A path or a table as a corpus. Anything else stays as it is."""
    return (
        read(documents) if isinstance(documents, os.PathLike) or is_frame(documents) else documents
    )


def remembered(documents: Any, settings: Settings) -> Reading:
    """What to keep of a corpus that has just been read."""
    if not isinstance(documents, Corpus):
        columns = settings.columns if settings.kind == "table" else ()
        table = {"feature_columns": columns, "columns": {"content": columns, "labels": ()}}
        return table if columns else {}
    options, plain = documents.options, ReadOptions()
    names = ("target", *_CONTENT, *_OTHERS)
    kept = {n: getattr(options, n) for n in names if getattr(options, n) != getattr(plain, n)}
    used = next((source.used for source in documents.summary() if source.used), {})
    content = (*used.get("title", ()), *used.get("text", ()))
    if settings.kind == "table":
        # Named, since a file to be labelled has no label column to tell them apart from.
        content = kept["feature_columns"] = settings.columns
    if set(kept) - {"target"}:
        kept["columns"] = {"content": content, "labels": used.get("labels", ())}
    return kept


def recalled(reading: Reading, documents: Any, target: str | None = None) -> Any:
    """A corpus with the remembered options, where it has none of its own and they fit it."""
    documents = as_corpus(documents)
    if not isinstance(documents, Corpus):
        return with_vectors(documents)
    if target is None and documents.options.target == ReadOptions().target:
        target = reading.get("target")
    corpus: Corpus = documents.with_options(target=target) if target else documents
    if "columns" not in reading:
        return corpus
    own = corpus.options
    changes = {n: reading[n] for n in _OTHERS if n in reading and getattr(own, n) is None}
    if not (own.text_columns or own.feature_columns or own.tables):
        changes |= {n: reading[n] for n in _CONTENT if n in reading and not getattr(own, n)}
    columns = corpus.with_options(**changes).columns()
    present = set(map(key, columns))
    if lacking := [name for name in reading["columns"]["content"] if key(name) not in present]:
        # Text may come under another name, but a table model needs its very columns.
        if "feature_columns" in changes and columns != ["id"]:
            raise InputError(
                f"{corpus.name} lacks {quoted(lacking)}, which the model needs; a cell may be "
                f"empty. Its columns are {quoted(columns)}."
            )
        return corpus
    if own.label_column or not present.issuperset(map(key, reading["columns"]["labels"])):
        # A separator belongs to its column.
        if key(own.label_column or "") not in map(key, reading["columns"]["labels"]):
            changes.pop("label_separator", None)
        changes.pop("label_column", None)
    if changes.get("id_column") and key(changes["id_column"]) not in present:
        del changes["id_column"]
    return corpus.with_options(**changes)
