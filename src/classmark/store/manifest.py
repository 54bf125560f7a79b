"""manifest.json: the one file that says which other files make up the model."""

from __future__ import annotations

import json
import os
import re
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from xxhash import xxh3_128_hexdigest

from classmark.runtime.errors import ModelError
from classmark.store.bundle_file import OUR_FILE, DamageError, Entry, damage

FORMAT = 2
MANIFEST = "manifest.json"
LOCK = "classmark.lock"

# The file opens with the checksum of all the bytes after it, and is still plain JSON. It is one
# line, so that a tool which converts line ends leaves it alone.
_OPENING = re.compile(rb'\{"checksum":"([0-9a-f]{32})",')
_OPENING_SIZE = len('{"checksum":"",') + 32


@dataclass(frozen=True, slots=True)
class Manifest:
    #: The checksum. A random salt makes it differ between commits of the same content.
    revision: str
    modified: datetime
    meta: dict[str, Any]
    entries: dict[str, Entry]
    size: int

    @property
    def files(self) -> set[str]:
        return {entry["file"] for entry in self.entries.values()}


def encode(meta: Mapping[str, Any], entries: Mapping[str, Entry]) -> bytes:
    fields = {
        "program": "classmark",
        "format": FORMAT,
        "salt": os.urandom(16).hex(),
        "modified": datetime.now(UTC).isoformat(),
        "meta": dict(meta),
        "bundles": dict(entries),
    }
    rest = json.dumps(fields, separators=(",", ":")).encode().removeprefix(b"{")
    return b'{"checksum":"%s",%s' % (xxh3_128_hexdigest(rest).encode(), rest)


def decode(content: bytes, folder: Path) -> Manifest:
    path = folder / MANIFEST
    revision = xxh3_128_hexdigest(content[_OPENING_SIZE:])
    intact = revision == _stated_checksum(content)
    try:
        fields = json.loads(content)
    except (ValueError, RecursionError):
        fields = None
    if not isinstance(fields, dict) or fields.get("program") != "classmark":
        if _OPENING.match(content) or holds_our_files(folder):
            raise damage(path, "cannot be understood")
        raise ModelError(f"{folder} is not a classmark model: its {MANIFEST} is another program's.")
    # Before the checksum, which a later format may work out in another way.
    version = fields.get("format")
    if isinstance(version, int) and version > FORMAT:
        doubt = "" if intact else " If there is no newer release, that file is damaged."
        raise ModelError(
            f"{path} is in format {version}, from a newer classmark; this one reads format "
            f"{FORMAT}. Upgrade classmark to use the model.{doubt}"
        )
    if not intact:
        raise damage(path, "fails its checksum")
    modified = datetime.fromisoformat(fields["modified"])
    manifest = Manifest(revision, modified, fields["meta"], fields["bundles"], len(content))
    if not all(map(OUR_FILE.fullmatch, manifest.files)):
        raise damage(path, "names a file that is no part of a model")
    return manifest


def read_manifest(folder: Path) -> Manifest:
    try:
        content = (folder / MANIFEST).read_bytes()
    except (FileNotFoundError, NotADirectoryError):
        raise _why_absent(folder) from None
    return decode(content, folder)


def revision_of(path: str | os.PathLike[str]) -> str | None:
    """The revision now in a folder, from a few bytes of it; None if there is none to read."""
    try:
        with Path(path, MANIFEST).open("rb", buffering=0) as file:
            return _stated_checksum(file.read(_OPENING_SIZE))
    except OSError:
        return None


def holds_our_files(folder: Path) -> bool:
    return any(OUR_FILE.fullmatch(path.name) for path in folder.iterdir())


def _stated_checksum(content: bytes) -> str | None:
    opening = _OPENING.match(content)
    return opening[1].decode() if opening else None


def _why_absent(folder: Path) -> ModelError:
    if not folder.exists():
        return ModelError(f"There is no model at {folder}. Check the path, or train one first.")
    if not folder.is_dir():
        return ModelError(
            f"{folder} is a file, and a classmark model is a folder. Name the model first."
        )
    if holds_our_files(folder):
        return DamageError(
            f"{folder / MANIFEST} is missing: the model is damaged, or its first training has "
            "not finished. Restore the folder from a copy, or train again."
        )
    return ModelError(f"{folder} is not a classmark model: it has no {MANIFEST}.")
