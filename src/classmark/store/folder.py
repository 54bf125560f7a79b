"""The model folder, as the rest of classmark sees it: `meta` and named bundles, by commit."""

from classmark.store.claim import is_read_only
from classmark.store.manifest import FORMAT, revision_of
from classmark.store.snapshot import Stored, copying, open_folder, verify
from classmark.store.writer import Writer

__all__ = [
    "FORMAT",
    "Stored",
    "Writer",
    "copying",
    "is_read_only",
    "open_folder",
    "revision_of",
    "verify",
]
