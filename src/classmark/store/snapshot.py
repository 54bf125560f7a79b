"""Opens one commit of a model folder. Readers take no lock and write nothing."""

from __future__ import annotations

import os
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Any

from classmark.base import progress
from classmark.base.context import holding
from classmark.base.errors import ModelError
from classmark.store.bundle_file import Backing, MappedBundle, damage
from classmark.store.manifest import Manifest, read_manifest, revision_of
from classmark.values.bundle import Bundle

#: A model up to this size is read into memory, which takes a few hundredths of a second.
SMALL_MODEL_BYTES = 64 << 20

# Inside `copying`: the copies that have been made already, by file name.
_copies: ContextVar[dict[str, MappedBundle] | None] = ContextVar("copies", default=None)


@dataclass(frozen=True, slots=True)
class Stored:
    """One commit. It stays readable whatever is committed later, since its files are mapped."""

    #: Absolute.
    path: Path
    meta: dict[str, Any]
    bundles: dict[str, Bundle]
    revision: str
    #: When it was committed, in UTC.
    modified: datetime
    #: In bytes.
    size: int

    @classmethod
    def of(cls, folder: Path, manifest: Manifest, files: Mapping[str, MappedBundle]) -> Stored:
        bundles: dict[str, Bundle] = {
            name: files[entry["file"]] for name, entry in manifest.entries.items()
        }
        size = manifest.size + sum(files[name].entry["size"] for name in manifest.files)
        return cls(folder, manifest.meta, bundles, manifest.revision, manifest.modified, size)


@contextmanager
def reporting(action: str, folder: Path) -> Iterator[None]:
    """Turn the system's errors into ones for the user."""
    try:
        yield
    except OSError as error:
        culprit = f" ({error.filename})" if error.filename not in (None, str(folder)) else ""
        cause = error.strerror or error
        raise ModelError(f"Cannot {action} the model {folder}: {cause}{culprit}.") from error


def copying(earlier: Stored | None) -> AbstractContextManager[None]:
    """Have `open_folder` copy a model of any size, and reuse the copies in an earlier commit."""
    bundles = earlier.bundles.values() if earlier else ()
    copies = (b for b in bundles if isinstance(b, MappedBundle) and b.backing != "file")
    return holding(_copies, {bundle.entry["file"]: bundle for bundle in copies})


def open_folder(path: str | os.PathLike[str], *, copy: bool = True) -> Stored:
    """Open a model's files, whose contents are checked as they are first used.

    With `copy`, a small model is read into memory, so that overwriting its files cannot harm it.
    """
    folder, copies = Path(path).absolute(), _copies.get()
    # Kept between tries, so that a reader of many files catches up with a busy writer.
    files: dict[str, MappedBundle] = {}
    with reporting("read", folder):
        while True:
            manifest = read_manifest(folder)
            backing: Backing = "file"
            if copy and sum(e["size"] for e in manifest.entries.values()) <= SMALL_MODEL_BYTES:
                backing = "memory"
            elif copy and copies is not None:
                backing = "temporary"
            try:
                for entry in manifest.entries.values():
                    name = entry["file"]
                    if copies and name in copies and copies[name].lies_in(folder):
                        files[name] = copies[name]
                    elif name not in files:
                        files[name] = MappedBundle(folder, entry, backing)
            except FileNotFoundError as error:
                # A commit that lands after the manifest was read deletes the files it replaces.
                if revision_of(folder) == manifest.revision:
                    raise damage(Path(error.filename), "is missing") from None
            else:
                return Stored.of(folder, manifest, files)


def verify(path: str | os.PathLike[str]) -> Stored:
    """Open the model and check every byte of it."""
    stored = open_folder(path)
    files = [bundle for bundle in stored.bundles.values() if isinstance(bundle, MappedBundle)]
    with progress.task("Verifying", sum(file.entry["size"] for file in files)) as advance:
        for file in files:
            file.verify()
            advance(file.entry["size"])
    return stored
