"""Opens one commit of a model folder. Readers take no lock and write nothing."""

from __future__ import annotations

import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Any

from classmark.base import progress
from classmark.base.errors import ModelError
from classmark.store.bundle_file import MappedBundle, damage
from classmark.store.manifest import Manifest, read_manifest, revision_of
from classmark.values.bundle import Bundle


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


def open_folder(path: str | os.PathLike[str]) -> Stored:
    """Map the model's files. Their contents are checked as they are first used."""
    folder = Path(path).absolute()
    # Kept between tries, so that a reader of many files catches up with a busy writer.
    files: dict[str, MappedBundle] = {}
    with reporting("read", folder):
        while True:
            manifest = read_manifest(folder)
            try:
                for entry in manifest.entries.values():
                    if entry["file"] not in files:
                        files[entry["file"]] = MappedBundle(folder, entry)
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
