"""Changes a model folder so that a crash at any moment leaves the old model or the new one."""

from __future__ import annotations

import errno
import os
import sys
from collections.abc import Mapping
from contextlib import ExitStack
from pathlib import Path
from typing import Any, Self

from classmark.base.errors import ModelError
from classmark.store.bundle_file import DamageError, MappedBundle, new_name, write_bundle
from classmark.store.claim import Claim, claiming
from classmark.store.manifest import MANIFEST, decode, encode, revision_of
from classmark.store.snapshot import Stored, open_folder, reporting
from classmark.values.bundle import Bundle

WAIT_SECONDS = 60.0


class Writer:
    """The folder's one writer, inside `with`. A thread may nest writers of the same folder."""

    def __init__(self, path: str | os.PathLike[str], timeout: float = WAIT_SECONDS) -> None:
        self.path = Path(path).absolute()
        self._timeout = timeout
        self._entered: list[tuple[Claim, ExitStack]] = []
        self._current: Stored | None = None

    def __enter__(self) -> Self:
        with reporting("write", self.path), ExitStack() as stack:
            claim = stack.enter_context(claiming(self.path, self._timeout))
            self._entered.append((claim, stack.pop_all()))
        return self

    def __exit__(self, *_: object) -> None:
        with reporting("write", self.path):
            self._entered.pop()[1].close()

    @property
    def current(self) -> Stored | None:
        """The model now in the folder. None if there is none, or it is too damaged to open."""
        found = self._look()
        return found if isinstance(found, Stored) else None

    @property
    def damaged(self) -> ModelError | None:
        """Why the model in the folder cannot be opened, if so. A commit may replace it."""
        found = self._look()
        return found if isinstance(found, ModelError) else None

    def put(self, bundle: Bundle) -> MappedBundle:
        """Write a bundle now, for a later commit, and give its mapped form. Thread-safe."""
        with reporting("write", self.path):
            if isinstance(bundle, MappedBundle) and bundle.lies_in(self.path):
                return bundle
            entry = write_bundle(self._new_file(), bundle)
            return MappedBundle(self.path, entry, just_written=True)

    def commit(self, meta: Mapping[str, Any], bundles: Mapping[str, Bundle]) -> Stored:
        """Make these the model, and delete the files that it no longer uses."""
        claim = self._claim
        mapped = {bundle: self.put(bundle) for bundle in dict.fromkeys(bundles.values())}
        files = {bundle.entry["file"]: bundle for bundle in mapped.values()}
        content = encode(meta, {name: mapped[bundle].entry for name, bundle in bundles.items()})
        with reporting("write", self.path):
            draft = self._new_file()
            draft.write_bytes(content)
            fresh = claim.pending & {*files, draft.name}
            for name in fresh:
                _sync_file(self.path / name)
            # The files' names must be on the disk before a manifest that needs them.
            for folder in (self.path, *(made.parent for made in claim.made)):
                _sync_folder(folder)
            claim.confirm()
            try:
                # First, or Ctrl-C just after the rename would clean away the new model's files.
                claim.pending -= fresh
                draft.replace(self.path / MANIFEST)
            except BaseException:
                if draft.exists():
                    claim.pending |= fresh
                raise
        with reporting("flush the change just made to", self.path):
            # The old files may go only when no power cut can bring back the old manifest.
            _sync_folder(self.path)
            claim.sweep(keep=set(files))
        claim.pending.clear()
        self._current = Stored.of(self.path, decode(content, self.path), files)
        return self._current

    @property
    def _claim(self) -> Claim:
        if not self._entered:
            raise RuntimeError("A Writer writes only inside its `with` block.")
        return self._entered[-1][0]

    def _new_file(self) -> Path:
        name = new_name()
        self._claim.pending.add(name)
        return self.path / name

    def _look(self) -> Stored | ModelError | None:
        # Asked each time, since a nested writer may have committed.
        if self._current is None or self._current.revision != revision_of(self.path):
            if not (self.path / MANIFEST).exists():
                return None
            try:
                self._current = open_folder(self.path, copy=False)
            except DamageError as error:
                return error
        return self._current


def _sync_file(path: Path) -> None:
    with path.open("r+b", buffering=0) as file:
        os.fsync(file.fileno())


def _sync_folder(folder: Path) -> None:
    if sys.platform != "win32":
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        except OSError as error:
            if error.errno not in (errno.EINVAL, errno.ENOTSUP):  # Some network file systems.
                raise
        finally:
            os.close(descriptor)
