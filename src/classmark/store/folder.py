"""Reads and commits a model folder, which holds `meta` and named bundles.

Readers take no lock and write nothing. A crash at any moment of a commit leaves the old model or
the new one.
"""

from __future__ import annotations

import errno
import os
import sys
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, ExitStack, contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Any, Self

from classmark.arrays.bundle import Bundle
from classmark.runtime import progress
from classmark.runtime.errors import ModelError
from classmark.runtime.pool import holding
from classmark.store.bundle_file import (
    Backing,
    DamageError,
    MappedBundle,
    damage,
    new_name,
    write_bundle,
)
from classmark.store.lock import FolderLock, is_read_only, locked
from classmark.store.manifest import (
    FORMAT,
    MANIFEST,
    Manifest,
    decode,
    encode,
    read_manifest,
    revision_of,
)

__all__ = [
    "FORMAT", "Stored", "Writer", "copying",
    "is_read_only", "open_folder", "reporting", "revision_of", "verify",
]  # fmt: skip

WAIT_SECONDS = 60.0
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
            if copy and _is_small(manifest):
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


def _is_small(manifest: Manifest) -> bool:
    return sum(entry["size"] for entry in manifest.entries.values()) <= SMALL_MODEL_BYTES


def verify(path: str | os.PathLike[str]) -> Stored:
    """Open the model and check every byte of it."""
    stored = open_folder(path)
    files = [bundle for bundle in stored.bundles.values() if isinstance(bundle, MappedBundle)]
    with progress.task("Verifying", sum(file.entry["size"] for file in files)) as advance:
        for file in files:
            file.verify()
            advance(file.entry["size"])
    return stored


class Writer:
    """The folder's one writer, inside `with`. A thread may nest writers of the same folder."""

    def __init__(self, path: str | os.PathLike[str], timeout: float = WAIT_SECONDS) -> None:
        self.path = Path(path).absolute()
        self._timeout = timeout
        self._entered: list[tuple[FolderLock, ExitStack]] = []
        self._current: Stored | None = None

    def __enter__(self) -> Self:
        with reporting("write", self.path), ExitStack() as stack:
            folder_lock = stack.enter_context(locked(self.path, self._timeout))
            self._entered.append((folder_lock, stack.pop_all()))
        return self

    def __exit__(self, *_: object) -> None:
        with reporting("write", self.path):
            self._entered.pop()[1].close()

    @property
    def current(self) -> Stored | None:
        """Return the model now in the folder, or None if it is absent or too damaged to open."""
        stored = self._open_current()
        return stored if isinstance(stored, Stored) else None

    @property
    def damaged(self) -> ModelError | None:
        """Return the error that keeps the folder's model from opening, if there is one."""
        error = self._open_current()
        return error if isinstance(error, ModelError) else None

    def put(self, bundle: Bundle) -> MappedBundle:
        """Write a bundle now, for a later commit, and give its mapped form. Thread-safe."""
        with reporting("write", self.path):
            if isinstance(bundle, MappedBundle) and bundle.lies_in(self.path):
                return bundle
            entry = write_bundle(self._new_file(), bundle)
            return MappedBundle(self.path, entry, just_written=True)

    def commit(self, meta: Mapping[str, Any], bundles: Mapping[str, Bundle]) -> Stored:
        """Make these the model, and delete the files that it no longer uses."""
        folder_lock = self._folder_lock
        mapped = {bundle: self.put(bundle) for bundle in dict.fromkeys(bundles.values())}
        files = {bundle.entry["file"]: bundle for bundle in mapped.values()}
        content = encode(meta, {name: mapped[bundle].entry for name, bundle in bundles.items()})
        with reporting("write", self.path):
            draft = self._new_file()
            draft.write_bytes(content)
            fresh = folder_lock.pending & {*files, draft.name}
            for name in fresh:
                sync_file(self.path / name)
            # The files' names must be on the disk before a manifest that needs them.
            for folder in (self.path, *(created.parent for created in folder_lock.created_folders)):
                sync_folder(folder)
            folder_lock.confirm()
            try:
                # First, or Ctrl-C just after the rename would clean away the new model's files.
                folder_lock.pending -= fresh
                draft.replace(self.path / MANIFEST)
            except BaseException:
                if draft.exists():
                    folder_lock.pending |= fresh
                raise
        with reporting("flush the change just made to", self.path):
            # The old files may go only when no power cut can bring back the old manifest.
            sync_folder(self.path)
            folder_lock.delete_unused(keep=set(files))
        folder_lock.pending.clear()
        manifest = decode(content, self.path)
        if _is_small(manifest):
            with reporting("read", self.path):
                for name in [name for name in files if files[name].backing == "file"]:
                    files[name] = MappedBundle(self.path, files[name].entry, "memory")
        self._current = Stored.of(self.path, manifest, files)
        return self._current

    @property
    def _folder_lock(self) -> FolderLock:
        if not self._entered:
            raise RuntimeError("A Writer writes only inside its `with` block.")
        return self._entered[-1][0]

    def _new_file(self) -> Path:
        name = new_name()
        self._folder_lock.pending.add(name)
        return self.path / name

    def _open_current(self) -> Stored | ModelError | None:
        # Asked each time, since a nested writer may have committed.
        if self._current is None or self._current.revision != revision_of(self.path):
            if not (self.path / MANIFEST).exists():
                return None
            try:
                self._current = open_folder(self.path, copy=False)
            except DamageError as error:
                return error
        return self._current


def sync_file(path: Path) -> None:
    with path.open("r+b", buffering=0) as file:
        os.fsync(file.fileno())


def sync_folder(folder: Path) -> None:
    if sys.platform != "win32":
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        except OSError as error:
            if error.errno not in (errno.EINVAL, errno.ENOTSUP):  # Some network file systems.
                raise
        finally:
            os.close(descriptor)
