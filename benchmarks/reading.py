"""Reading speed: PubMed XML against pubmed_parser, and tables against their usual readers."""

from __future__ import annotations

import csv
import gzip
import json
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import pyarrow.json
import pyarrow.parquet

from classmark.formats.corpus import read
from classmark.runtime.pool import using_threads

Row = tuple[str, str, float, float]


def run(data: Path) -> list[Row]:
    """Rows of what was read, the peer, and each side's CPU seconds on one thread."""
    import pubmed_parser

    xml = data / "pubmed" / "pubmed20n0014.xml.gz"

    def peer() -> int:
        return sum(1 for _ in pubmed_parser.parse_medline_xml(str(xml)))

    rows = [_compared("PubMed XML", "pubmed_parser", xml, peer, repeats=1)]
    with tempfile.TemporaryDirectory() as folder:
        return rows + _tables(data / "medline" / "train.jsonl.gz", Path(folder))


def _tables(corpus: Path, folder: Path) -> list[Row]:
    jsonl, delimited, parquet = (folder / f"train.{kind}" for kind in ("jsonl", "csv", "parquet"))
    jsonl.write_bytes(gzip.decompress(corpus.read_bytes()))
    table = pyarrow.json.read_json(jsonl)
    pyarrow.parquet.write_table(table, parquet)
    with delimited.open("w", encoding="utf-8", newline="") as file:
        writer = csv.DictWriter(file, table.column_names)
        writer.writeheader()
        writer.writerows({**row, "labels": "|".join(row["labels"])} for row in table.to_pylist())

    def with_json() -> int:
        with jsonl.open(encoding="utf-8") as file:
            return sum(1 for _ in map(json.loads, file))

    def with_csv() -> int:
        with delimited.open(encoding="utf-8", newline="") as file:
            return sum(1 for row in csv.DictReader(file) if row["labels"].split("|"))

    def with_arrow() -> int:
        return len(pyarrow.parquet.read_table(parquet, use_threads=False).to_pylist())

    return [
        _compared("JSONL", "json", jsonl, with_json),
        _compared("CSV", "csv", delimited, with_csv),
        _compared("Parquet", "pyarrow to_pylist", parquet, with_arrow),
    ]


def _compared(what: str, name: str, path: Path, peer: Callable[[], int], repeats: int = 3) -> Row:
    def ours() -> int:
        with using_threads(1):
            return sum(
                map(len, read(path, label_separator="|" if what == "CSV" else None).batches())
            )

    our_time, our_count = min(_timed(ours) for _ in range(repeats))
    peer_time, peer_count = min(_timed(peer) for _ in range(repeats))
    if our_count != peer_count:
        raise RuntimeError(f"{what}: classmark read {our_count} records and {name} {peer_count}.")
    return what, name, our_time, peer_time


def _timed(work: Callable[[], int]) -> tuple[float, int]:
    start = time.process_time()
    count = work()
    return time.process_time() - start, count
