"""Refuses to write over a model folder where that would lose what it holds."""

from __future__ import annotations

from classmark.base.errors import ModelError
from classmark.base.phrases import counted
from classmark.model import layout
from classmark.store.folder import Stored, Writer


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
    if corrections := layout.corrections_in(current):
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
    if not replace and current and layout.unpack(current.meta, current.bundles)[0].holds_text:
        raise ModelError(
            f"{writer.path} holds a model with its documents, which an export would lose. "
            "Choose another folder, or pass --replace (replace=True)."
        )


def _is_own_folder(writer: Writer, origin: Stored | None) -> bool:
    return origin is not None and origin.path.resolve() == writer.path.resolve()
