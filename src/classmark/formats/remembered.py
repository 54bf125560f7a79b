"""A model remembers how its corpus was read, so that later files need no options."""

from __future__ import annotations

import os
from collections.abc import Mapping
from typing import Any

from classmark.formats.corpus import Corpus, ReadOptions, SourceSummary, as_batches, read
from classmark.formats.objects import is_frame
from classmark.formats.options import WITH_FIELDS
from classmark.formats.reading import CorpusReader
from classmark.formats.tables.names import key, quoted
from classmark.formats.vectors import with_vectors
from classmark.runtime.errors import InputError
from classmark.settings.settings import Settings

#: Fields of `ReadOptions`. Those about a file's bytes, such as its encoding, are never among them.
Reading = dict[str, Any]

_CONTENT = ("text_columns", "feature_columns", "categorical_columns")
_OTHERS = ("label_columns", "id_column", "label_separator")
#: These say which labels the model has, and so hold for files of any layout.
_LABELS = ("target", "subject_source")


def as_corpus(documents: Any) -> Any:
    """A path or a table as a corpus. Anything else stays as it is."""
    return (
        read(documents) if isinstance(documents, os.PathLike) or is_frame(documents) else documents
    )


def remembered(documents: Any, settings: Settings) -> Reading:
    """What to keep of a corpus that has just been read."""
    fields = (
        {"field_columns": settings.fields} if settings.fields and settings.traits.needs_text else {}
    )
    return fields | _remembered_options(documents, settings)


def _remembered_options(documents: Any, settings: Settings) -> Reading:
    if not isinstance(documents, Corpus):
        columns = settings.columns if settings.kind == "table" else ()
        table = {"feature_columns": columns, "columns": {"content": columns, "labels": ()}}
        return table if columns else {}
    options, plain = documents.options, ReadOptions()
    names = (*_LABELS, *_CONTENT, *_OTHERS)
    kept = {n: getattr(options, n) for n in names if getattr(options, n) != getattr(plain, n)}
    used = next((source.used for source in documents.summary() if source.used), {})
    content = (*used.get("title", ()), *used.get("text", ()))
    if settings.kind == "table":
        # Named, since a file to be labelled has no label column to tell them apart from.
        content = kept["feature_columns"] = settings.columns
    else:  # A later file may lack the fields beside its text.
        kept = {n: kept[n] for n in kept if n not in ("feature_columns", "categorical_columns")}
    if set(kept) - set(_LABELS):
        if fields := _field_formats(documents.summary()):
            kept["formats"] = sorted(fields)
        kept["columns"] = {"content": content, "labels": used.get("labels", ())}
    return kept


def recalled(reading: Reading, documents: Any, target: str | None = None) -> Any:
    """A corpus with the remembered options, where it has none of its own and they fit it."""
    documents = as_corpus(documents)
    if not isinstance(documents, Corpus):
        first = documents[0] if isinstance(documents, list | tuple) and documents else documents
        if "field_columns" in reading and isinstance(first, Mapping):
            return list(as_batches(documents, field_columns=reading["field_columns"]))
        return with_vectors(documents)
    corpus: Corpus = documents.with_options(target=target) if target else documents
    stated = corpus.options
    if "label_column" in reading:  # Models from before an option could name several.
        reading = reading | {"label_columns": (reading["label_column"],)}

    def unstated(names: tuple[str, ...]) -> Reading:
        return {n: reading[n] for n in names if n in reading and getattr(stated, n) in (None, ())}

    corpus = _inheriting(corpus, unstated((*_LABELS, "field_columns")))
    if "columns" not in reading:
        return corpus
    changes = unstated(_OTHERS)
    if not (stated.text_columns or stated.feature_columns or stated.tables):
        changes |= unstated(_CONTENT)
    if "formats" in reading:
        summaries = CorpusReader(corpus.inputs, corpus.options).summaries
        alike = all(_field_formats([s]) & set(reading["formats"]) for s in summaries)
        return _inheriting(corpus, changes) if alike else corpus
    columns = _inheriting(corpus, changes).columns()
    present = set(map(key, columns))
    if lacking := [name for name in reading["columns"]["content"] if key(name) not in present]:
        # Text may come under another name, but a table model needs its very columns.
        if "feature_columns" in changes and columns != ["id"]:
            raise InputError(
                f"{corpus.name} lacks {quoted(lacking)}, which the model needs; a cell may be "
                f"empty. Its columns are {quoted(columns)}."
            )
        return corpus
    trained = set(map(key, reading["columns"]["labels"]))
    if stated.label_columns or (trained and not trained & present):
        # A separator belongs to its column.
        if trained.isdisjoint(map(key, stated.label_columns)):
            changes.pop("label_separator", None)
        changes.pop("label_columns", None)
    if changes.get("id_column") and key(changes["id_column"]) not in present:
        del changes["id_column"]
    return _inheriting(corpus, changes)


def _inheriting(corpus: Corpus, options: Reading) -> Corpus:
    inherited = corpus.options.inherited.union(options)
    return corpus.with_options(**options, inherited=inherited) if options else corpus


def _field_formats(summaries: list[SourceSummary]) -> set[str]:
    """Return the sources' formats that have named fields. Both forms of MARC have the same."""
    return {s.format.removesuffix("xml") for s in summaries if s.format in WITH_FIELDS}
