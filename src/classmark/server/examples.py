"""Completes the OpenAPI description with the token and with examples that work as offered."""

from __future__ import annotations

from collections.abc import Callable
from copy import deepcopy
from typing import Any

import numpy as np

from classmark.model.documents import documents_at
from classmark.server.access import HEALTH
from classmark.server.project import Project
from classmark.server.service import Service

_TEXT = "Acute carbon monoxide poisoning during pregnancy"
_SAMPLE_DOCUMENTS = 20


def describe(generate: Callable[[], dict[str, Any]], service: Service) -> dict[str, Any]:
    """Return FastAPI's description, with examples for the first model that is served."""
    description, project = deepcopy(generate()), next(iter(service.projects.values()))
    description["components"]["securitySchemes"] = {"token": {"type": "http", "scheme": "bearer"}}
    description["security"] = [{"token": []}, {}]
    description["paths"][HEALTH]["get"]["security"] = []
    bodies, parameters = _examples(project)
    for path, operations in description["paths"].items():
        for operation in operations.values():
            for parameter in operation.get("parameters", ()):
                if parameter["required"] and parameter["name"] in parameters:
                    parameter["example"] = parameters[parameter["name"]]
            body = bodies.get(path.rpartition("/")[2])
            for media in operation.get("requestBody", {}).get("content", {}).values():
                if body is not None:
                    media["example"] = body
    return description


def _examples(project: Project) -> tuple[dict[str, Any], dict[str, str]]:
    """Return bodies by the last part of their path, and parameters by name.

    An example that learns repeats a stored document, so that trying it changes no label.
    """
    index = project.model.index
    parameters = {"project_id": project.id, "q": "a", "name": "records.csv"}
    record: dict[str, Any] = {"text": _TEXT}
    corrections, lessons = [], []
    # A text that is stored once, since a lesson without an id would relabel all its copies.
    fingerprints = index.fingerprints if index.holds_text else np.zeros(0)
    firsts, copies = np.unique(fingerprints, return_index=True, return_counts=True)[1:]
    numbers = np.sort(firsts[copies == 1])[:_SAMPLE_DOCUMENTS]
    documents = documents_at(index, numbers)
    for document in sorted((d for d in documents if d.labels), key=lambda d: len(d.text))[:1]:
        parameters["id"] = str(document.id)
        content = {"title": document.title, "text": document.text}
        if index.settings.kind == "table":
            record = {"attributes": document.attributes}
        elif not document.attributes:
            subjects = [{"uri": label} for label in document.labels]
            metadata = {"title": document.title}
            lessons = [{"text": document.text, "metadata": metadata, "subjects": subjects}]
        rest = {"attributes": document.attributes, "labels": document.labels}
        corrections = [{"id": document.id, **content, **rest}]
    bodies = {
        "predict": {"documents": [record], "limit": 5},
        "search": {"query": _TEXT, "limit": 5},
        "corrections": {"documents": corrections},
        "removals": {"ids": []},
        "suggest-batch": {"documents": [{"text": _TEXT, "document_id": "1"}]},
        "learn": lessons,
        "next": {"reviewer": "me", "count": 1},
        "decisions": {"id": "a record's id", "labels": []},
        "accept": {"precision": 0.95, "dry_run": True},
    }
    return bodies, parameters
