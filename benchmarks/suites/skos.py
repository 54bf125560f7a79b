"""Loading a generated SKOS vocabulary in Turtle, from a new process, beside `annif load-vocab`.

A concept has names in three languages, two synonyms, a notation and a parent, and one in four has
a definition. `load` reads the file and writes the vocabulary's tables, which is what Annif's
command does. `train` is the whole command, with `auto` on a catalogue of 200 records.
"""

import sys
from collections.abc import Iterator
from itertools import product
from pathlib import Path
from random import Random

from benchmarks.measure import Cost, command, isolated, timed
from benchmarks.options import Options
from benchmarks.report import Row, cost_cells, ratio
from benchmarks.tools.annif_ensemble import Annif, program
from benchmarks.tools.ours import PROGRAM

WARM_UP, SMALL, LARGE = 1_000, 100_000, 1_000_000
_SPACE = "http://example.org/subjects/"
_WORDS = ["".join(letters) for letters in product(*["bdgklmnprst", "aeiou"] * 3)]
_PROJECT = "[subjects]\nname=subjects\nlanguage=en\nbackend=dummy\nvocab=subjects\n"
_LOAD = """
import sys, numpy
from classmark.formats.vocabularies import read_vocabulary
from classmark.vocabulary.labels import compile_vocabulary
numpy.savez(sys.argv[2], **compile_vocabulary(read_vocabulary(sys.argv[1])).arrays())
"""


def run(options: Options) -> Iterator[Row]:
    folder, costs = options.empty_folder("skos"), {}
    for size in (WARM_UP, SMALL, LARGE):
        vocabulary, catalogue = _write(size, folder)
        train = ["train", catalogue, "--vocabulary", vocabulary, "-o", folder / f"model-{size}"]
        jobs = {
            "load": command(sys.executable, "-c", _LOAD, vocabulary, folder / "tables"),
            "`train`": command(PROGRAM, *train, "--threads", options.threads),
        }
        for what, job in jobs.items():
            costs[what, size] = cost = isolated(timed, job)[0]
            if size == SMALL:
                yield _row(size, what, cost)
            elif size == LARGE:
                growth = ratio(cost.cpu, costs[what, SMALL].cpu)
                yield _row(size, what, cost, f"{growth} the CPU time of {SMALL:,}")
        if size == SMALL:
            yield _annif(vocabulary, {what: costs[what, size] for what in jobs})


def _annif(vocabulary: Path, ours: dict[str, Cost]) -> Row:
    if missing := Annif().missing():
        return {"What": "`annif load-vocab`", "Result": f"skipped: {missing}"}
    vocabulary.with_name("projects.cfg").write_text(_PROJECT)
    job = command(program("annif"), "load-vocab", "subjects", vocabulary, cwd=vocabulary.parent)
    cost = isolated(timed, job)[0]
    ratios = ", ".join(f"{ratio(cost.cpu, each.cpu)} {what}" for what, each in ours.items())
    return _row(SMALL, "`annif load-vocab`", cost, f"by CPU, {ratios}")


def _row(size: int, what: str, cost: Cost, result: str = "") -> Row:
    return {"Concepts": f"{size:,}", "What": what, **cost_cells(cost), "Result": result}


def _write(size: int, folder: Path) -> tuple[Path, Path]:
    random, records = Random(0), []
    vocabulary, catalogue = folder / f"{size}.ttl", folder / f"{size}.tsv"

    def words(count: int) -> str:
        return " ".join(random.choices(_WORDS, k=count))

    with vocabulary.open("w", encoding="utf-8") as file:
        print(
            f"@prefix skos: <http://www.w3.org/2004/02/skos/core#> . @prefix : <{_SPACE}> .",
            file=file,
        )
        for number in range(size):
            name = words(2)
            facts = [
                "a skos:Concept",
                f'skos:prefLabel "{name}"@en, "{words(2)}"@de, "{words(1)}ä {words(1)}"@fi',
                f'skos:altLabel "{words(3)}"@en, "{words(2)}"@de',
                f'skos:notation "{number // 100}.{number % 100}"',
                *[f"skos:broader :c{number // 8}"] * (number > 0),
                *[f'skos:definition "{words(12)}."@en'] * (number % 4 == 0),
            ]
            print(f":c{number}", " ;\n  ".join(facts), ".", file=file)
            if number < 50:
                records += [f"{words(9)} {name}\t<{_SPACE}c{number}>\n" for _ in range(4)]
    catalogue.write_text("".join(records), encoding="utf-8")
    return vocabulary, catalogue
