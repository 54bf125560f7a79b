"""MARC records read, given three subjects each and written, against pymarc's plain copy.

The records are the samples, repeated. No model runs, so the time is that of the formats alone.
"""

import os
from collections.abc import Iterator
from functools import partial
from itertools import cycle, islice
from pathlib import Path

from benchmarks.measure import Job, race
from benchmarks.options import Options
from benchmarks.report import Row, ratio, seconds

SIZES = (10_000, 100_000)
SUBJECTS = [(f"Subject {n}", 0.5, f"http://example.org/{n}") for n in range(3)]


def run(options: Options) -> Iterator[Row]:
    options.work.mkdir(parents=True, exist_ok=True)
    for kind, encoding in ("marc", "UTF-8"), ("marc", "MARC-8"), ("marcxml", "UTF-8"):
        for size in SIZES:
            path = options.work / f"records.{kind}"
            _write_records(options.data / "formats" / "marc", path, size, encoding)
            sides = {"ours": partial(_classmark, path), "peer": partial(_pymarc, path)}
            costs, _ = race(sides, rounds=2)
            path.unlink()
            yield {
                "Records": f"{size:,} {kind}, {encoding}",
                "classmark CPU s": seconds(costs["ours"].cpu),
                "pymarc CPU s": seconds(costs["peer"].cpu),
                "CPU ratio": ratio(costs["peer"].cpu, costs["ours"].cpu),
                "classmark peak MiB": f"{costs['ours'].peak >> 20:,}",
            }


def _write_records(samples: Path, path: Path, size: int, encoding: str) -> None:
    import pymarc

    data = b"".join((samples / name).read_bytes() for name in ("marc.dat", "marc8.dat"))
    records = [record + b"\x1d" for record in data.split(b"\x1d")[:-1]]
    if path.suffix == ".marcxml":
        records = [pymarc.record_to_xml(pymarc.Record(record)) for record in records]
    elif encoding == "UTF-8":
        records = [pymarc.Record(record).as_marc() for record in records]
    with path.open("wb") as file:
        file.write(
            b'<collection xmlns="http://www.loc.gov/MARC21/slim">' * (path.suffix != ".marc")
        )
        file.writelines(islice(cycle(records), size))
        file.write(b"</collection>" * (path.suffix != ".marc"))


def _classmark(path: Path) -> Job:
    from classmark.formats import output
    from classmark.formats.corpus import TO_PREDICT, read

    write = output.write_marc if path.suffix == ".marc" else output.write_marcxml

    def job() -> None:
        with Path(os.devnull).open("wb") as stream:
            write(read(path, **TO_PREDICT), lambda batch: [SUBJECTS] * len(batch), stream)

    return job


def _pymarc(path: Path) -> Job:
    import pymarc

    def job() -> None:
        with path.open("rb") as records, Path(os.devnull).open("wb") as stream:
            if path.suffix == ".marc":
                pymarc.map_records(pymarc.MARCWriter(stream).write, records)
            else:
                pymarc.map_xml(pymarc.XMLWriter(stream).write, records)

    return job
