"""The model folder, as the rest of classmark sees it: `meta` and named bundles, by commit."""

from classmark.store.manifest import FORMAT, revision_of
from classmark.store.snapshot import Stored, open_folder, verify
from classmark.store.writer import Writer

__all__ = ["FORMAT", "Stored", "Writer", "open_folder", "revision_of", "verify"]
