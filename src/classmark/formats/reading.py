"""Makes one pass over a corpus, and sends each source to the reader of its format."""

from __future__ import annotations

from collections.abc import Generator, Iterator, Sequence
from dataclasses import dataclass, replace
from importlib import import_module
from itertools import groupby, islice
from pathlib import Path
from typing import TYPE_CHECKING, Any

from classmark.analysis.document import Batch
from classmark.formats.detect import detect
from classmark.formats.options import ReadOptions, SourceSummary
from classmark.formats.records.texts import inspect_folder
from classmark.formats.source import Pipe, Source, batched
from classmark.formats.tables.names import numbered
from classmark.runtime.errors import InputError
from classmark.runtime.progress import Advance

if TYPE_CHECKING:
    from classmark.formats.tables.arrow import Block
    from classmark.formats.tables.attributes import Attribute

# Readers by name, so that a format's libraries load only when a file needs them.
_TABLES = {
    "csv": "tables.delimited.read_csv",
    "tsv": "tables.delimited.read_tsv",
    "annif": "tables.delimited.read_annif",
    "jsonl": "tables.json_records.read_jsonl",
    "json": "tables.json_records.read_json",
    "parquet": "tables.frames.read_parquet",
    "table": "tables.frames.read_frame",
    "xlsx": "tables.workbook.read_workbook",
    "json folder": "tables.json_records.read_json_folder",
}
_RECORDS = {
    "smart": "records.tagged.read_smart",
    "ris": "records.tagged.read_ris",
    "fasttext": "records.texts.read_fasttext",
    "lines": "records.texts.read_lines",
    "text": "records.texts.read_text",
    "folder": "records.texts.read_folder",
}
PUBMED = ("pubmed", "medline")


@dataclass(frozen=True, slots=True)
class Frame:
    name: str
    table: Any


@dataclass(frozen=True, slots=True)
class Piped:
    name: str
    pipe: Pipe


Input = Path | Frame | Piped


def _reader(name: str) -> Any:
    module, _, function = name.rpartition(".")
    return getattr(import_module(f"classmark.formats.{module}"), function)


def table_blocks(source: Source | Frame, kind: str) -> Iterator[Block]:
    """Return the blocks of cells of a source in the table format `kind`."""
    blocks: Iterator[Block] = _reader(_TABLES[kind])(source)
    return blocks


class CorpusReader:
    """Expands a corpus's inputs into sources, detects their formats, and reads them in order."""

    def __init__(self, inputs: Sequence[Input], options: ReadOptions) -> None:
        self.options = options
        self.sources: list[Any] = []
        self.summaries: list[SourceSummary] = []
        self._attributes: dict[str, Attribute] = {}
        #: The bytes to read, where that is known.
        self.size: int | None = 0
        for item in inputs:
            self._add(item)

    def _add(self, item: Input) -> None:
        source: Frame | Source
        if isinstance(item, Frame):
            source, kind, self.size = item, "table", None
        elif isinstance(item, Path) and item.is_dir():
            source = Source(str(item), item, self.options)
            kind, files = inspect_folder(source)
            for file in files:
                self._add(file)
            if files:
                return
            self.size = None
        else:
            try:
                path = item if isinstance(item, Path) else item.pipe.copy()
                source = Source(str(item) if path is item else item.name, path, self.options)
                self.size = None if self.size is None else self.size + path.stat().st_size
            except OSError as error:
                name = error.filename or item.name
                raise InputError(f"Cannot read {name}: {error.strerror}.") from None
            kind = detect(source)
        self.sources.append(source)
        self.summaries.append(SourceSummary(source.name, kind))

    def run(self, advance: Advance) -> Generator[tuple[Batch, Block | None]]:
        sources = [
            replace(s, advance=advance) if isinstance(s, Source) else s for s in self.sources
        ]
        parts = list(zip(sources, self.summaries, strict=True))
        if citations := [part for part in parts if part[1].format in PUBMED]:
            pubmed = _reader("records.pubmed.PubMedFiles")(citations, self.options)
        for is_pubmed, group in groupby(parts, lambda part: part[1].format in PUBMED):
            if is_pubmed:
                yield from ((batch, None) for batch in pubmed.read(len(list(group))))
                continue
            for source, summary in group:
                for batch, block in self.read(source, summary):
                    summary.records += len(batch)
                    if len(batch):
                        yield batch, block

    def columns(self) -> list[str]:
        columns: dict[tuple[str, int], None] = {}
        for source, summary in zip(self.sources, self.summaries, strict=True):
            names = ["id"]
            if summary.format in _TABLES and summary.format != "annif":
                blocks = table_blocks(source, summary.format)
                # Only JSON can bring a new column after its first block.
                for block in blocks if "json" in summary.format else islice(blocks, 1):
                    names = block.names
            columns |= dict.fromkeys(numbered(names))
        return [name for name, _ in columns] or ["id"]

    def read(self, source: Any, summary: SourceSummary) -> Iterator[tuple[Batch, Block | None]]:
        if summary.format in _RECORDS:
            records = _reader(_RECORDS[summary.format])(source)
            yield from ((batch, None) for batch in batched(records, source.name))
            return
        from classmark.formats.tables.convert import Converter

        # Annif's TSV has no header, so options that name columns are for the other sources.
        headless = summary.format == "annif"
        options = ReadOptions() if headless else self.options
        converter = Converter(options, summary, self._attributes)
        for block in table_blocks(source, summary.format):
            yield converter.batch(block), None if headless else block
        if headless:
            summary.columns, summary.used = (), {}
