"""How an index maps to the named bundles and `meta` of a model folder, and back."""

from __future__ import annotations

from dataclasses import asdict, dataclass, replace
from typing import Any

from classmark.analysis.language import stemmer_mark
from classmark.arrays.bundle import Bundle
from classmark.arrays.lexicon import Lexicon
from classmark.index.index import Index
from classmark.index.segment import Segment
from classmark.model.migrations import migrated
from classmark.model.update import Change
from classmark.runtime.errors import ModelError
from classmark.runtime.phrases import counted
from classmark.settings.settings import Settings
from classmark.store.folder import FORMAT, Stored, Writer
from classmark.vocabulary.labels import Labels


@dataclass(frozen=True)
class History:
    #: Documents changed since the learned parts were fitted.
    added: int = 0
    replaced: int = 0
    removed: int = 0
    #: Documents changed since training. A refit leaves this, since the corpus still lacks them.
    corrections: int = 0

    def after(self, change: Change) -> History:
        return History(
            self.added + change.added,
            self.replaced + change.replaced,
            self.removed + change.removed,
            self.corrections + change.total,
        )

    def share(self, documents: int) -> float:
        """The changes since the fit, over the documents that it saw. There are now `documents`."""
        return (self.added + self.replaced + self.removed) / (documents - self.added + self.removed)


def pack(
    index: Index, history: History, reading: dict[str, Any]
) -> tuple[dict[str, Any], dict[str, Bundle]]:
    groups: dict[str, dict[Any, Bundle | None]] = {
        "vocabulary": {0: index.labels.vocabulary},
        "terms": dict(enumerate(index.terms.parts)),
        "labels": dict(enumerate(index.labels.others.parts)),
        "data": {place: segment.data for place, segment in enumerate(index.segments)},
        "text": {place: segment.text for place, segment in enumerate(index.segments)},
        "lists": {place: segment.lists for place, segment in enumerate(index.segments)},
        "learned": dict(index.learned_parts),
        "derived": dict(index.derived_parts),
    }
    bundles = {
        f"{group}/{key}": bundle
        for group, members in groups.items()
        for key, bundle in members.items()
        if bundle is not None
    }
    settings = asdict(index.settings)
    stemmer = settings.pop("other_stemmer") or _own_stemmer(index.settings)
    meta = {"settings": settings, "history": asdict(history), "reading": reading}
    return meta | {"stemmer": stemmer, "format": FORMAT}, bundles


def _own_stemmer(settings: Settings) -> str:
    return stemmer_mark(settings.language) if settings.stem and settings.kind == "text" else ""


def unpack(meta: dict[str, Any], bundles: dict[str, Bundle]) -> tuple[Index, History]:
    bundles = migrated(meta, bundles)

    def named(group: str) -> dict[str, Bundle]:
        names = (name for name in bundles if name.startswith(f"{group}/"))
        return {name.partition("/")[2]: bundles[name] for name in names}

    def numbered(group: str) -> list[Bundle]:
        return [bundles[f"{group}/{place}"] for place in range(len(named(group)))]

    segments = tuple(
        Segment(data, bundles[f"text/{place}"], bundles.get(f"lists/{place}"))
        for place, data in enumerate(numbered("data"))
    )
    labels = Labels(bundles.get("vocabulary/0"), Lexicon(numbered("labels")))
    terms, settings = Lexicon(numbered("terms")), Settings(**meta["settings"])
    if meta.get("stemmer") not in (None, _own_stemmer(settings)):
        settings = replace(settings, other_stemmer=meta["stemmer"])
    index = Index(settings, terms, labels, segments, named("learned"), named("derived"))
    return index, History(**meta["history"])


def corrections_in(stored: Stored) -> int:
    return History(**stored.meta["history"]).corrections


def refuse_to_lose(writer: Writer, origin: Stored | None) -> None:
    """For saving a model that came from `origin`, or from training if that is None."""
    current = writer.current
    if current is None or (origin is not None and origin.revision == current.revision):
        return
    if _is_own_folder(writer, origin):
        raise ModelError(
            f"{writer.path} has changed since this model was loaded. Load it again and repeat "
            "the update, or save with replace=True to discard those changes."
        )
    if corrections := corrections_in(current):
        raise ModelError(
            f"{writer.path} holds {counted(corrections, 'correction')} made since it was trained, "
            "which this would lose. Run 'classmark refit' to relearn with them, or pass --replace "
            "(replace=True) to discard them."
        )


def refuse_to_overwrite(writer: Writer, origin: Stored | None, replace: bool) -> None:
    """For an export of the model that came from `origin`."""
    if _is_own_folder(writer, origin):
        raise ModelError(f"{writer.path} is the model itself. Export it to another folder.")
    current = writer.current
    if not replace and current and unpack(current.meta, current.bundles)[0].holds_text:
        raise ModelError(
            f"{writer.path} holds a model with its documents, which an export would lose. "
            "Choose another folder, or pass --replace (replace=True)."
        )


def _is_own_folder(writer: Writer, origin: Stored | None) -> bool:
    return origin is not None and origin.path.resolve() == writer.path.resolve()
