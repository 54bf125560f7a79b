"""Reading corpora and vocabularies from files."""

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
            "classmark s": seconds(ours),
            "Peer s": seconds(theirs),
            "Ratio": ratio(theirs, ours),
        }


def _timings(data: Path) -> list[tuple[str, str, float, float]]:
    from benchmarks import reading

    return list(reading.run(data))
