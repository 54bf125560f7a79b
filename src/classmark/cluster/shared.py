"""A job's files in the model's folder, which every worker sees under the same path."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from classmark.arrays.bundle import Bundle
from classmark.runtime.errors import ClassmarkError
from classmark.store.bundle_file import Entry, MappedBundle, new_name, write_bundle
from classmark.store.folder import Writer, reporting

_PREFIX = 12


@dataclass(frozen=True)
class SharedFolder:
    """Files are named as a model's are, so the next commit clears up even after a killed job.

    No name is used twice: a task that runs again leaves the first run's files alone and unused.
    """

    path: Path
    #: An empty file that lasts as long as the job. All the job's files start as its name does.
    marker: str

    def check(self) -> None:
        if not (self.path / self.marker).exists():
            raise ClassmarkError(
                f"A worker cannot see {self.path}. Put the model in a folder that every worker "
                "shares, under the same path."
            )

    def write(self, bundle: Bundle) -> Entry:
        path = self.path / (self.marker[:_PREFIX] + new_name()[_PREFIX:])
        with reporting("write", self.path):
            entry = write_bundle(path, bundle)
        try:
            self.check()
        except ClassmarkError:  # The job ended while this was written, so nobody else will tidy up.
            path.unlink(missing_ok=True)
            raise
        return entry

    def put(self, bundle: Bundle) -> Bundle:
        """The index's sink. A commit flushes only what its own writer wrote, so this does it."""
        entry = self.write(bundle)
        with reporting("write", self.path):
            with (self.path / entry["file"]).open("r+b", buffering=0) as file:
                os.fsync(file.fileno())
            return MappedBundle(self.path, entry, just_written=True)


@contextmanager
def sharing(writer: Writer) -> Iterator[SharedFolder]:
    """At the end, the job's files go, but for those that have been committed."""
    folder = SharedFolder(writer.path, new_name())
    try:
        with reporting("write", writer.path):
            (writer.path / folder.marker).touch()
        yield folder
    finally:
        (writer.path / folder.marker).unlink(missing_ok=True)
        bundles = () if (current := writer.current) is None else current.bundles.values()
        kept = {bundle.path.name for bundle in bundles if isinstance(bundle, MappedBundle)}
        for path in writer.path.glob(f"{folder.marker[:_PREFIX]}*"):
            if path.name not in kept:
                with suppress(OSError):
                    path.unlink()
