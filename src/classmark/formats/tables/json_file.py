"""Annif's folder of JSON files, one document each."""

from __future__ import annotations

from collections.abc import Iterator

from classmark.formats.records.folders import entries
from classmark.formats.source import Source
from classmark.formats.tables.arrow import Block
from classmark.formats.tables.json_records import Values, json_blocks


def read_json_folder(folder: Source) -> Iterator[Block]:
    files = (file for file in entries(folder)[0] if file.suffix == ".json")
    return json_blocks(
        ((record, 0, size) for file in files for record, _, size in Values(file)), folder.name
    )
