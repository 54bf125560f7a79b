"""Does a model's first-use work before any client can meet it."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path

from classmark.model.model import Model, load
from classmark.store.bundle_file import MappedBundle
from classmark.store.folder import copying
from classmark.values.document import Document

_SAMPLE_TERMS = 30
#: Text beyond ASCII takes another way through the tokeniser.
_BEYOND_ASCII = "Café İ 中文"


def why_not_searchable(model: Model) -> str | None:
    if model.settings.kind != "text":
        return "Search is for text, and this model is for a table."
    return None if model.index.holds_text else "This model is an export: it holds no documents."


def why_not_teachable(model: Model) -> str | None:
    if model.settings.search_only:
        return "This model was made with --search-only, so it learns no labels."
    return None if model.index.holds_text else "This model is an export, so it cannot learn."


def draft_of(model: Model) -> Model:
    """A copy to change. An index never changes, so the two share it."""
    draft = Model(model.index, model.history, model.reading)
    draft.stored = model.stored
    return draft


def private_copy(path: Path, earlier: Model | None = None) -> Model:
    """Load and check a model that nothing done to its folder can harm."""
    with copying(earlier.stored if earlier else None):
        model = load(path)
    for bundle in model.stored.bundles.values() if model.stored else ():
        if isinstance(bundle, MappedBundle):
            bundle.verify()
    return model


def ready(model: Model) -> Model:
    if model.settings.search_only:
        model.search(_sample(model).text)
    else:
        model.predict([_sample(model)])
    return model


def warm(model: Model, learn: bool) -> None:
    """Run each kind of request once, so that no client waits for a kernel to load or compile."""
    sample = _sample(model)
    if not why_not_searchable(model):
        found = model.search(sample.text, pseudo=1)
        _ = found.hits, found.query
    if model.settings.search_only:
        return
    ready(model).predict([sample], 1, explain=True)
    if learn and not why_not_teachable(model):
        rehearsal = draft_of(model)
        for label in ("added", "replaced"):
            rehearsal.add([replace(sample, id="rehearsal", labels=(label,))])
            ready(rehearsal)


def _sample(model: Model) -> Document:
    settings, terms = model.settings, model.index.terms
    if settings.kind == "table":
        numbers = dict.fromkeys(settings.numeric, 0.0)
        return Document(attributes={**numbers, **dict.fromkeys(settings.categorical, "0")})
    words = " ".join(terms[number] for number in range(min(_SAMPLE_TERMS, len(terms))))
    return Document(words, title=_BEYOND_ASCII)
