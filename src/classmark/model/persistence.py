"""How a model maps to the bundles and `meta` of its folder, and what may be written over."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import asdict, dataclass, replace
from typing import Any

from classmark.analysis.encoder import Encoder
from classmark.analysis.language import stemmer_mark
from classmark.arrays.bundle import Bundle
from classmark.arrays.lexicon import Lexicon
from classmark.index.index import Index
from classmark.index.segment import Segment
from classmark.model.migrations import migrated
from classmark.model.update import Change
from classmark.prediction.classifier import Classifier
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
        fitted = documents - self.added + self.removed
        return (self.added + self.replaced + self.removed) / max(fitted, 1)


def pack(
    classifier: Classifier, history: History, reading: dict[str, Any]
) -> tuple[dict[str, Any], dict[str, Bundle]]:
    """Return a model's `meta`, and its bundles by name."""
    index = classifier.index
    groups: dict[str, Mapping[Any, Bundle]] = {
        "vocabulary": {0: index.labels.vocabulary} if index.labels.vocabulary else {},
        "terms": dict(enumerate(index.terms.parts)),
        "labels": dict(enumerate(index.labels.others.parts)),
        **{f"segment/{place}": segment.components for place, segment in enumerate(index.segments)},
        "encoder": {
            **({"model": index.encoder.bundle} if index.encoder else {}),
            **({"labels": index.label_vectors} if index.label_vectors else {}),
        },
        "fitted": index.fitted,
        "cache": dict(index.cache),
        "learned": classifier.parameters,
    }
    bundles = {f"{group}/{key}": parts[key] for group, parts in groups.items() for key in parts}
    settings = asdict(index.settings)
    stemmer = settings.pop("other_stemmer") or _own_stemmer(index.settings)
    meta = {"settings": settings, "history": asdict(history), "reading": reading}
    return meta | {"stemmer": stemmer, "format": FORMAT}, bundles


def _own_stemmer(settings: Settings) -> str:
    return stemmer_mark(settings.language) if settings.stem and settings.kind == "text" else ""


def unpack(
    meta: dict[str, Any], bundles: dict[str, Bundle], external: Any = None
) -> tuple[Classifier, History]:
    """The inverse of `pack`, for any format. `external` is an encoder that is not stored."""
    meta, bundles = migrated(meta, bundles)
    groups: dict[str, dict[str, Bundle]] = defaultdict(dict)
    for name, bundle in bundles.items():
        group, _, key = name.rpartition("/")
        groups[group][key] = bundle

    def numbered(group: str) -> list[Bundle]:
        return [groups[group][str(place)] for place in range(len(groups[group]))]

    count = sum(group.startswith("segment/") for group in groups)
    segments = tuple(Segment(groups[f"segment/{place}"]) for place in range(count))
    labels = Labels(bundles.get("vocabulary/0"), Lexicon(numbered("labels")))
    terms, settings = Lexicon(numbered("terms")), Settings(**meta["settings"])
    if meta.get("stemmer") not in (None, _own_stemmer(settings)):
        settings = replace(settings, other_stemmer=meta["stemmer"])
    index = Index(settings, terms, labels, segments, groups["fitted"], groups["cache"])
    if dense := groups["encoder"]:
        encoder = Encoder(dense["model"], external)
        index = replace(index, encoder=encoder, label_vectors=dense.get("labels"))
    return Classifier(index, groups["learned"]), History(**meta["history"])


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
    if corrections := current.meta["history"]["corrections"]:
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
    if not replace and current and unpack(current.meta, current.bundles)[0].index.holds_text:
        raise ModelError(
            f"{writer.path} holds a model with its documents, which an export would lose. "
            "Choose another folder, or pass --replace (replace=True)."
        )


def _is_own_folder(writer: Writer, origin: Stored | None) -> bool:
    return origin is not None and origin.path.resolve() == writer.path.resolve()
