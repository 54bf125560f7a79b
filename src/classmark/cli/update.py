"""The commands that change a model in place: `add`, `remove` and `refit`."""

from __future__ import annotations

from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

import classmark
from classmark.cli.options import Corpora, ModelPath, Threads, reads_corpora
from classmark.runtime import progress
from classmark.runtime.errors import InputError
from classmark.runtime.phrases import counted, listed


@reads_corpora
def add(
    model_path: ModelPath,
    corpora: Corpora,
    reading: dict[str, Any],
    replace: Annotated[
        bool, Option("--replace", help="Overwrite stored documents even with different texts.")
    ] = False,
    id_prefix: Annotated[
        str, Option(metavar="TEXT", help="Put this before each id, to keep it from stored ones.")
    ] = "",
    threads: Threads = None,
) -> None:
    """Learn more documents at once, or correct stored ones."""
    corpus = classmark.read(*corpora, **reading)
    with classmark.edit(model_path, threads=threads) as model:
        before = model.index
        change = model.add(
            corpus, replace=replace, id_prefix=id_prefix, target=reading.get("target")
        )
    report(model, change, before)


def remove(
    model_path: ModelPath,
    ids: Annotated[
        list[str] | None, Argument(metavar="[ID]...", help="As 'classmark documents' lists them.")
    ] = None,
    source: Annotated[
        str | None, Option("--from", metavar="FILE", help="Ids, one a line; - is standard input.")
    ] = None,
    missing_ok: Annotated[
        bool, Option("--missing-ok", help="Pass over ids that the model does not have.")
    ] = False,
    encoding: Annotated[str | None, Option(help="The file's encoding. [default: utf-8]")] = None,
    threads: Threads = None,
) -> None:
    """Forget documents, and erase their text from the model's folder."""
    if not ids and source is None:
        raise InputError("Name the documents to remove: give their ids, or --from FILE.")
    wanted = list(ids or ())
    if source is not None:
        options = {"encoding": encoding} if encoding else {}
        wanted += [line.text for line in classmark.read(source, input_format="lines", **options)]
    with classmark.edit(model_path, threads=threads) as model:
        before = model.index
        change = model.remove(wanted, missing_ok=missing_ok)
    report(model, change, before)


def refit(model_path: ModelPath, threads: Threads = None) -> None:
    """Relearn a model's trained parts from its stored documents, corrections included."""
    with classmark.edit(model_path, threads=threads) as model:
        past = model.history
        model.refit()
    progress.note(
        f"Refitted on {counted(len(model.index), 'document')}. Since the last fit, "
        f"{past.added:,} had been added, {past.replaced:,} replaced and {past.removed:,} removed."
    )


if TYPE_CHECKING:
    from classmark.index.index import Index
    from classmark.model.model import Model
    from classmark.model.update import Change

#: Once this share of the documents has changed, a refit is suggested.
_STALE = 0.25


def report(model: Model, change: Change, before: Index) -> None:

    index = model.index
    progress.note(
        f"Added {change.added:,}, replaced {change.replaced:,}, removed {change.removed:,}. "
        f"The model has {counted(len(index), 'document')}."
    )
    if change.unlabelled:
        progress.note(f"Left out for having no label: {counted(change.unlabelled, 'record')}.")
    if change.empty:
        progress.note(f"Left out for having no words: {counted(change.empty, 'record')}.")
    if change.kept:
        progress.note(
            f"Kept, though the record with its id has no words or has no label: "
            f"{counted(change.kept, 'document')}."
            " 'classmark remove' deletes documents."
        )
    # Named, since a misspelt label would otherwise become a new one unnoticed.
    numbers = range(len(before.labels), len(index.labels))
    # A new pair of a known descriptor and a qualifier is no misspelling.
    if new := tuple(index.labels.names[n] for n in numbers if index.labels.descriptors[n] < 0):
        outside = ", not in the vocabulary" * bool(index.labels.concepts)
        progress.note(
            f"{counted(len(new), 'new label')}{outside}: {listed(tuple(map(repr, new)))}."
        )
    if not change.total or index.settings.search_only or index.is_starting:
        return
    share = model.history.share(len(index))
    if index.settings.traits.needs_refit:
        progress.note(
            f"{index.settings.method} keeps its trained weights until you run 'classmark refit'."
        )
    elif share >= _STALE and (index.settings.traits.is_calibrated or index.multilabel):
        progress.note(
            f"Changes since the last fit come to {share:.0%} of its documents. "
            "'classmark refit' relearns the trained parts."
        )
