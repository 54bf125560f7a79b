"""`classmark search`."""

from __future__ import annotations

import json
import re
from collections.abc import Callable, Iterator, Sequence
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any
from urllib.parse import quote

from typer import Argument, Option

import classmark
from classmark.cli.options import ModelPath, Threads, settings_from
from classmark.cli.terminal import printable, results, say
from classmark.runtime import progress
from classmark.runtime.errors import InputError
from classmark.runtime.phrases import listed
from classmark.search.feedback import Feedback

if TYPE_CHECKING:
    from classmark.model.model import Model
    from classmark.search.results import SearchResult

_PAGE, _RUN_DEPTH = 10, 1000
_TERMS_SHOWN = 15
_QUERIES_A_BATCH = 512
_BREAKS_A_COLUMN = re.compile(r"[\s\x00-\x1f\x7f-\x9f]")


class Format(StrEnum):
    table = "table"
    jsonl = "jsonl"
    trec = "trec"


def _ids(about: str) -> Any:
    return Option(metavar="ID", help=f"A document that {about}; repeatable.")


def search(
    model_path: ModelPath,
    query: Annotated[str | None, Argument(metavar="[QUERY]", help="Words to look for.")] = None,
    relevant: Annotated[list[str] | None, _ids("is what you want")] = None,
    irrelevant: Annotated[list[str] | None, _ids("is not what you want")] = None,
    pseudo: Annotated[int, Option(min=0, metavar="N", help="Take the top N as relevant.")] = 0,
    rounds: Annotated[int, Option(min=1, max=100, metavar="N", help="Refine N times.")] = 1,
    exclude_judged: Annotated[
        bool, Option("--exclude-judged", help="Leave judged documents out of the hits.")
    ] = False,
    limit: Annotated[
        int | None,
        Option(min=1, metavar="N", help=f"Hits a query. [default: {_PAGE}; {_RUN_DEPTH} for trec]"),
    ] = None,
    queries: Annotated[
        Path | None, Option(metavar="FILE", help="Run queries: SMART, OHSUMED, TREC topics or TSV.")
    ] = None,
    encoding: Annotated[str | None, Option(help="The query file's. [default: utf-8]")] = None,
    assignments: Annotated[
        list[str] | None,
        Option("--set", metavar="KEY=VALUE", help="Feedback's alpha, beta, gamma or terms."),
    ] = None,
    output_format: Annotated[
        Format | None, Option("--format", help="[default: table; trec for --queries]")
    ] = None,
    threads: Threads = None,
) -> None:
    """Find a model's documents by their words, and refine the query by feedback."""
    options = settings_from(assignments)
    Feedback.of(options)  # Here too, so that a key such as `threads` is an unknown setting.
    if queries and (query is not None or relevant or irrelevant):
        raise InputError("--queries goes with --pseudo, but not with a QUERY or judged documents.")
    if not queries and query is None and not relevant:
        raise InputError("Give a QUERY, a --relevant document, or a file of --queries.")
    output_format = output_format or (Format.trec if queries else Format.table)
    options |= {"pseudo": pseudo, "rounds": rounds, "threads": threads}
    options["limit"] = limit or (_RUN_DEPTH if output_format is Format.trec else _PAGE)
    model, write = classmark.load(model_path), _WRITERS[output_format]
    with results(for_people=output_format is Format.table):
        if queries:
            from classmark.formats.queries import read_queries

            for name, result in _in_batches(model, read_queries(queries, encoding), options):
                _report(write, name, result)
            return
        options |= {"relevant": relevant or (), "irrelevant": irrelevant or ()}
        result = model.search(query or "", exclude_judged=exclude_judged, **options)
        if relevant or irrelevant or pseudo:
            for line in _refinement(result):
                (print if output_format is Format.table else progress.note)(printable(line))
        _report(write, None, result)


def _in_batches(
    model: Model, queries: Sequence[tuple[str, str]], options: dict[str, Any]
) -> Iterator[tuple[str, SearchResult]]:
    for start in range(0, len(queries), _QUERIES_A_BATCH):
        names, texts = zip(*queries[start : start + _QUERIES_A_BATCH], strict=True)
        yield from zip(names, model.search_all(texts, **options), strict=True)


def _report(write: Writer, name: str | None, result: SearchResult) -> None:
    if result.reason:
        say(f"No hits{f' for query {name}' if name else ''}: {result.reason}.")
    else:
        write(name, result)


def _refinement(result: SearchResult) -> list[str]:
    weighted = [f"{term.word} {term.weight:.2f}" for term in result.query]
    added, query = (
        listed(terms or ["none"], _TERMS_SHOWN, then=", and ") for terms in (result.added, weighted)
    )
    return [f"Added terms: {added}", f"Refined query: {query}"]


def _write_table(name: str | None, result: SearchResult) -> None:
    lines = [f"Query {name}"] if name else []
    for hit in result:
        lines.append(f"{hit.score:.6f}  {hit.id}  {hit.title}".rstrip())
        details = hit.snippet, hit.labels and f"Labels: {'; '.join(hit.labels)}"
        lines += [f"{'':10}{detail}" for detail in details if detail]
    print("\n".join(map(printable, lines)))


def _write_jsonl(name: str | None, result: SearchResult) -> None:
    for hit in result:
        print(json.dumps(({"query": name} if name else {}) | hit.as_dict(), ensure_ascii=False))


def _write_trec(name: str | None, result: SearchResult) -> None:
    def column(text: str) -> str:
        return _BREAKS_A_COLUMN.sub(lambda match: quote(match[0]), text)

    topic = column(name or "1")
    hits = enumerate(zip(map(column, result.ids), result.scores, strict=True), 1)
    print(
        "\n".join(f"{topic} Q0 {id_} {rank} {score:.6f} classmark" for rank, (id_, score) in hits)
    )


Writer = Callable[[str | None, "SearchResult"], None]
_WRITERS: dict[Format, Writer] = {
    Format.table: _write_table,
    Format.jsonl: _write_jsonl,
    Format.trec: _write_trec,
}
