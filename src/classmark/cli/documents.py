"""`classmark documents`."""

from __future__ import annotations

import json
from enum import StrEnum
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

import classmark
from classmark.cli.options import ModelPath
from classmark.cli.stdout import results
from classmark.cli.tables import print_table

if TYPE_CHECKING:
    from classmark.analysis.document import Document

_OPENING_CHARACTERS = 60


class Format(StrEnum):
    table = "table"
    jsonl = "jsonl"
    ids = "ids"


def documents(
    model_path: ModelPath,
    label: Annotated[
        str | None, Option(metavar="NAME", help="Only documents with this label.")
    ] = None,
    containing: Annotated[
        str | None, Option(metavar="TEXT", help="Only documents with this text, in either case.")
    ] = None,
    output_format: Annotated[
        Format, Option("--format", help="add reads jsonl, and remove --from reads ids.")
    ] = Format.table,
) -> None:
    """List a model's stored documents with their ids, to correct or remove them."""
    found = classmark.load(model_path).documents(label=label)
    if containing is not None:
        wanted = " ".join(containing.split()).casefold()
        found = (document for document in found if wanted in _content(document).casefold())
    with results(for_people=output_format is Format.table):
        if output_format is Format.table:
            rows = ((d.id, _content(d)[:_OPENING_CHARACTERS], "; ".join(d.labels)) for d in found)
            print_table(rows, header=("id", "document", "labels"))
            return
        for document in found:
            as_json = output_format is Format.jsonl
            print(json.dumps(_record(document), ensure_ascii=False) if as_json else document.id)


def _content(document: Document) -> str:
    cells = (f"{name}={cell}" for name, cell in document.attributes.items() if cell is not None)
    return " ".join(f"{document.title} {document.text} {', '.join(cells)}".split())


def _record(document: Document) -> dict[str, Any]:
    content = document.attributes or {"title": document.title, "text": document.text}
    return {"id": document.id, **content, "labels": document.labels}
