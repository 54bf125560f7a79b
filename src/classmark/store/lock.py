"""Locks a model folder, so that one thread of one process writes to it at a time."""

from __future__ import annotations

import errno
import os
import threading
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from itertools import takewhile
from pathlib import Path
from typing import TYPE_CHECKING

from classmark.runtime import progress
from classmark.runtime.errors import ModelError
from classmark.store.bundle_file import OUR_FILE, DamageError
from classmark.store.manifest import LOCK, MANIFEST, read_manifest

if TYPE_CHECKING:
    from filelock import BaseFileLock

#: What a file manager leaves in a folder that its user sees as empty.
_FILE_MANAGER_FILES = {".DS_Store", "Thumbs.db", "desktop.ini"}
#: Where files cannot be locked, a writer keeps touching this one, and deletes it at the end.
LEASE, LEASE_SECONDS = "classmark.lease", 30.0
_NO_LOCKS = (errno.ENOSYS, errno.ENOLCK, errno.ENOTSUP, errno.EOPNOTSUPP)


@dataclass(slots=True)
class FolderLock:
    """A held lock, with what must be cleaned up if no commit follows."""

    folder: Path
    #: Folders that did not exist before, innermost first.
    created_folders: list[Path]
    #: Files written under this lock that no manifest names yet.
    pending: set[str] = field(default_factory=set)
    #: The token in the lease file, if a lease stands in for the lock.
    lease: str | None = None

    def confirm(self) -> None:
        """Raise if another writer took over the lease while this one was suspended."""
        if self.lease is None:
            return
        with suppress(FileNotFoundError):
            if self.lease in (self.folder / LEASE).read_text():
                return
        raise ModelError(
            f"Another writer took over {self.folder} while this one stood still, so this change "
            "was not made. Try again."
        )

    def delete_unused(self, keep: set[str]) -> None:
        """Delete every file of ours but these."""
        names = {path.name for path in self.folder.iterdir()} - keep
        self.delete(filter(OUR_FILE.fullmatch, names))

    def delete(self, names: Iterable[str]) -> None:
        for name in names:
            try:
                (self.folder / name).unlink(missing_ok=True)
            except OSError as error:  # Windows keeps a file for as long as a reader maps it.
                progress.note(
                    f"Could not delete {self.folder / name}, which the model no longer uses: "
                    f"{error.strerror}. The next change to the model will try again."
                )


# By process too, since a forked child inherits this table and not the right to write.
_held_locks: dict[tuple[int, int, str], FolderLock] = {}


@contextmanager
def locked(folder: Path, timeout: float) -> Iterator[FolderLock]:
    """Lock the folder, and at the end remove what was not committed. Re-entrant in a thread."""
    key = (os.getpid(), threading.get_ident(), os.path.realpath(folder))
    if key in _held_locks:
        yield _held_locks[key]
        return
    _files_in_use(folder)  # Refuses a stranger's folder before a lock file is put in it.
    folder_lock = FolderLock(
        folder, list(takewhile(lambda path: not path.exists(), [folder, *folder.parents]))
    )
    try:
        lock = _lock(folder, timeout)
        try:
            _held_locks[key], folder_lock.lease = folder_lock, getattr(lock, "token", None)
            if (in_use := _files_in_use(folder)) is not None:
                folder_lock.delete_unused(keep=in_use)
            yield folder_lock
        finally:
            try:
                _held_locks.pop(key, None)
                folder_lock.delete(list(folder_lock.pending))
                if not (folder / MANIFEST).exists():
                    with suppress(OSError):
                        (folder / LOCK).unlink()
            finally:
                lock.release()
    finally:
        for path in folder_lock.created_folders:
            with suppress(OSError):  # Not empty: it holds a commit, or the next writer's lock.
                path.rmdir()


def is_read_only(folder: Path) -> bool:
    """Return whether permissions or the file system forbid this process to change the model."""
    return any(path.exists() and not os.access(path, os.W_OK) for path in (folder, folder / LOCK))


def _files_in_use(folder: Path) -> set[str] | None:
    """Return the files that the manifest names, or raise if the folder is not a model's.

    Return None if there is no sound manifest. The files may then be all that is left of a model,
    so they stay until a commit replaces them.
    """
    try:
        names = {path.name for path in folder.iterdir()}
    except FileNotFoundError:
        return None
    except NotADirectoryError:
        raise _refusal(folder, "it is a file, or lies under one") from None
    if MANIFEST in names:
        with suppress(DamageError):
            return read_manifest(folder).files
    elif names - _FILE_MANAGER_FILES - {LOCK, LEASE} and not any(map(OUR_FILE.fullmatch, names)):
        raise _refusal(folder, "it holds other files")
    return None


def _refusal(folder: Path, reason: str) -> ModelError:
    return ModelError(
        f"{folder} is not a classmark model ({reason}), so it was left alone. Choose another path."
    )


def _lock(folder: Path, timeout: float) -> BaseFileLock:
    # Imported here, since readers need no lock and filelock loads asyncio.
    from filelock import FileLock, SoftFileLease

    try:
        # filelock's own fallback would take any leftover lock file for a writer at work.
        return _acquire(FileLock(folder / LOCK, fallback_to_soft=False), folder, timeout)
    except OSError as error:
        if error.errno not in _NO_LOCKS:
            raise
    # filelock never expires an empty lease, which is what a power cut can leave.
    with suppress(FileNotFoundError):
        status = (folder / LEASE).stat()
        if not status.st_size and time.time() - status.st_mtime > LEASE_SECONDS:
            (folder / LEASE).unlink()
    return _acquire(SoftFileLease(folder / LEASE, lease_duration=LEASE_SECONDS), folder, timeout)


def _acquire(lock: BaseFileLock, folder: Path, timeout: float) -> BaseFileLock:
    from filelock import Timeout

    def acquired(seconds: float) -> bool:
        folder.mkdir(parents=True, exist_ok=True)
        try:
            lock.acquire(timeout=seconds)
        except Timeout:
            return False
        except FileNotFoundError:  # A first writer gave up, and removed the folder.
            return acquired(seconds)
        return True

    if not acquired(0):
        progress.note(f"Waiting for another writer to finish with {folder}.")
        if not acquired(timeout):
            raise ModelError(
                f"Another writer is still changing {folder} after {timeout:g} seconds, so this "
                "change was not made. Try again when it has finished."
            )
    return lock
