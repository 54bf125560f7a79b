"""`classmark predict`."""

from __future__ import annotations

import json
from collections.abc import Iterable
from enum import StrEnum
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

import classmark
from classmark.base.errors import InputError
from classmark.cli.options import ModelPath, Threads, reads_corpora
from classmark.cli.terminal import printable

if TYPE_CHECKING:
    from classmark.model.results import Prediction


class Format(StrEnum):
    table = "table"
    jsonl = "jsonl"


@reads_corpora
def predict(
    model_path: ModelPath,
    reading: dict[str, Any],
    inputs: Annotated[
        list[str] | None, Argument(metavar="[INPUT...]", help="Files; - is standard input.")
    ] = None,
    text: Annotated[list[str] | None, Option(help="A text to label; repeatable.")] = None,
    limit: Annotated[int | None, Option(help="Give the N best labels.", metavar="N")] = None,
    threshold: Annotated[
        float | None, Option(help="Give labels that score at least X.", metavar="X")
    ] = None,
    exclude: Annotated[
        list[str] | None, Option(help="Never give this label; repeatable.", metavar="LABEL")
    ] = None,
    within: Annotated[
        list[str] | None, Option(help="Keep to this label's subtree; repeatable.", metavar="LABEL")
    ] = None,
    output_format: Annotated[Format, Option("--format")] = Format.table,
    threads: Threads = None,
) -> None:
    """Label documents. Without --limit or --threshold, the model decides how many labels."""
    from classmark.model.classifier import Request

    if bool(inputs) == bool(text):
        raise InputError("Give either input files (- is standard input) or --text TEXT.")
    request = Request(limit, threshold, exclude or (), within or ())
    model = classmark.load(model_path)
    predictions = model.stream(text or classmark.read(inputs, **reading), request, threads)
    (_print_jsonl if output_format is Format.jsonl else _print_table)(predictions)


def _print_jsonl(predictions: Iterable[Prediction]) -> None:
    for position, prediction in enumerate(predictions, 1):
        prediction.id = prediction.id or str(position)
        print(json.dumps(prediction.as_dict(), ensure_ascii=False))


def _print_table(predictions: Iterable[Prediction]) -> None:
    for position, prediction in enumerate(predictions, 1):
        lines = [prediction.id or f"Document {position}"]
        for suggestion in prediction:
            uri = f"  <{suggestion.uri}>" if suggestion.uri else ""
            lines.append(f"  {suggestion.score:.6f}  {suggestion.label}{uri}")
        if prediction.reason:
            lines.append(f"  No labels: {prediction.reason}.")
        print("\n".join(map(printable, lines)))
