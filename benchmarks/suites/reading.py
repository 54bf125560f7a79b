"""Reading corpora from files, on one thread whatever --threads says."""

from collections.abc import Iterator
from pathlib import Path

from benchmarks.measure import isolated
from benchmarks.options import Options
from benchmarks.report import Row, ratio, seconds


def run(options: Options) -> Iterator[Row]:
    for what, peer, ours, theirs in isolated(_timings, options.data):
        yield {
            "What": what,
            "Peer": peer,
            "classmark CPU s": seconds(ours),
            "Peer CPU s": seconds(theirs),
            "CPU ratio": ratio(theirs, ours),
        }


def _timings(data: Path) -> list[tuple[str, str, float, float]]:
    from benchmarks import reading

    return list(reading.run(data))
