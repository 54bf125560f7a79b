"""The commands that show what a model holds: `info` and `documents`."""

from __future__ import annotations

import json
from enum import StrEnum
from functools import cache
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

import classmark
from classmark.cli.options import LabelLanguage, ModelPath, ReportFormat
from classmark.cli.terminal import print_json, print_table, results
from classmark.runtime import progress

if TYPE_CHECKING:
    from classmark.analysis.document import Document

_OPENING_CHARACTERS = 60


def info(
    model_path: ModelPath,
    verify: Annotated[bool, Option("--verify", help="Check every byte of the model.")] = False,
    label: Annotated[
        str | None, Option(help="Show what the model takes this label to be.", metavar="NAME")
    ] = None,
    output_format: Annotated[ReportFormat, Option("--format")] = ReportFormat.table,
) -> None:
    """Describe a model."""
    if verify:
        from classmark.store import folder

        folder.verify(model_path)
        progress.note("Every checksum matches.")
    model = classmark.load(model_path)
    facts = model.info() if label is None else model.profile(label)
    with results(for_people=output_format is ReportFormat.table):
        if output_format is ReportFormat.json:
            print_json(facts)
        elif label is None:
            _print_facts(facts)
        else:
            _print_profile(facts)


def _print_facts(facts: dict[str, Any]) -> None:
    facts["holds training text"] = facts.pop("holds_text")
    facts["changed since the last fit"] = f"{facts.pop('changed_since_fit'):.1%}"
    for group in ("changes", "settings"):
        facts[group] = " ".join(f"{key}={value}" for key, value in facts.pop(group).items())
    print_table(facts.items())


def _print_profile(facts: dict[str, Any]) -> None:
    terms = facts.pop("terms")
    print_table((facts | {"prior": f"{facts['prior']:.6g}"}).items())
    if terms:
        print()
        # As text, since four decimals would round a small probability to nothing.
        rows = ([v if isinstance(v, str) else f"{v:.6g}" for v in term.values()] for term in terms)
        print_table(rows, header=list(terms[0]))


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
    label_language: LabelLanguage = None,
    output_format: Annotated[
        Format, Option("--format", help="add reads jsonl, and remove --from reads ids.")
    ] = Format.table,
) -> None:
    """List a model's stored documents with their ids, to correct or remove them."""
    from classmark.arrays.strings import Strings

    model = classmark.load(model_path)
    stored, labels = model.documents(label=label), model.index.labels

    @cache
    def describe(identifier: str) -> tuple[str, str | None]:
        """Return a label's name and notation."""
        number = labels.find(Strings.of([identifier]), follow=False)
        return labels.spellings(number, label_language)[0], labels.notations[number[0]] or None

    def record(document: Document) -> dict[str, Any]:
        is_row = model.settings.kind == "table"
        content: dict[str, Any] = dict(document.attributes)
        if not is_row:
            beside = {"attributes": content} if content else {}
            content = {"title": document.title, "text": document.text, **beside}
        fields: dict[str, Any] = {"id": document.id, **content, "labels": document.labels}
        if document.negative and not is_row:
            fields["negative"] = True
        # A table's further keys would be read back as columns to learn from.
        if labels.vocabulary is not None and not is_row:
            fields["label_names"] = [describe(each)[0] for each in document.labels]
            if labels.notations.size:
                fields["notations"] = [describe(each)[1] for each in document.labels]
        return fields

    def row(document: Document) -> tuple[str | None, str, str]:
        names = (name + f" [{code}]" * bool(code) for name, code in map(describe, document.labels))
        return document.id, _content(document)[:_OPENING_CHARACTERS], "; ".join(names)

    if containing is not None:
        wanted = " ".join(containing.split()).casefold()
        stored = (document for document in stored if wanted in _content(document).casefold())
    with results(for_people=output_format is Format.table):
        if output_format is Format.table:
            print_table(map(row, stored), header=("id", "document", "labels"))
            return
        for document in stored:
            as_json = output_format is Format.jsonl
            print(json.dumps(record(document), ensure_ascii=False) if as_json else document.id)


def _content(document: Document) -> str:
    cells = (f"{name}={cell}" for name, cell in document.attributes.items() if cell is not None)
    return " ".join(f"{document.title} {document.text} {', '.join(cells)}".split())
