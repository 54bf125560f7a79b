"""Runs classmark and its peers side by side, and prints Markdown tables."""

import argparse
import os
import pkgutil
import sys
import traceback
from importlib import import_module
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks import report, suites
from benchmarks.corpora import CORPORA
from benchmarks.measure import limit_threads
from benchmarks.options import Options
from benchmarks.suites.quality import TOOLS

SUITES = [module.name for module in pkgutil.iter_modules(suites.__path__)]


def main() -> int:
    arguments = _arguments()
    limit_threads(arguments.threads)
    print(f"# Benchmarks\n\n{report.machine(arguments.threads)}", flush=True)
    with TemporaryDirectory(prefix="classmark-benchmarks-") as scratch:
        options = Options(
            data=Path(os.environ["CLASSMARK_DATA"]).resolve(),
            work=Path(arguments.work or scratch).resolve(),
            threads=arguments.threads,
            reuse=arguments.reuse,
            corpus_names=arguments.corpus,
            tool_names=arguments.tool,
            only=arguments.only,
        )
        finished = [_run_suite(name, options) for name in arguments.suites or SUITES]
    return 0 if all(finished) else 1


def _run_suite(name: str, options: Options) -> bool:
    """Prints the suite's table. A failure costs neither its earlier rows nor the later suites."""
    suite = import_module(f"{suites.__name__}.{name}")
    print(f"\n## {name}\n\n{str(suite.__doc__).strip()}\n", flush=True)
    rows = []
    finished = True
    try:
        for row in suite.run(options):
            rows.append(row)
    except Exception:
        traceback.print_exc()
        rows.append({"Note": "**failed** here: see standard error"})
        finished = False
    print(report.table(rows), flush=True)
    return finished


def _arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    add = parser.add_argument
    add("suites", nargs="*", metavar="SUITE", help=f"{', '.join(SUITES)} (default: all)")
    add("--corpus", action="append", default=[], choices=CORPORA, help="replaces a suite's own")
    add("--tool", action="append", default=[], choices=TOOLS, help="a classmark method or a peer")
    add("--only", action="append", default=[], metavar="CELL", help="grid cells, such as cli/nb")
    add("--threads", type=int, default=1, metavar="N", help="for every tool (default: 1)")
    add("--work", metavar="DIR", help="keep models, predictions and timings here")
    add("--reuse", action="store_true", help="take the peers' results that --work holds")
    arguments = parser.parse_args()
    if unknown := [name for name in arguments.suites if name not in SUITES]:
        parser.error(f"no suite is called {unknown[0]}; choose from {', '.join(SUITES)}")
    if arguments.threads < 1:
        parser.error("--threads must be at least 1")
    if arguments.reuse and not arguments.work:
        parser.error("--reuse needs --work, the folder of an earlier run")
    data = os.environ.get("CLASSMARK_DATA")
    if not data or not Path(data).is_dir():
        parser.error("set CLASSMARK_DATA to the folder of corpora (see benchmarks/README.md)")
    return arguments


if __name__ == "__main__":
    sys.exit(main())
