"""What the routes share: the projects, and the ways in which work is run for them."""

from __future__ import annotations

import asyncio
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import TypeVar

from starlette.exceptions import HTTPException

from classmark.base import pool, progress
from classmark.base.errors import InputError, SettingError, did_you_mean
from classmark.base.phrases import counted
from classmark.formats.cells import clean_labels
from classmark.model.classifier import Request
from classmark.model.model import Model
from classmark.model.results import Prediction
from classmark.server.batching import Batcher
from classmark.server.preparing import why_not_teachable
from classmark.server.project import Project, Saved
from classmark.values.document import Batch, Document
from classmark.values.strings import Strings

Result = TypeVar("Result")

#: Enough that a look-up need not wait for an explanation, and few enough to bound memory.
_LEAST_WORKERS = 4
#: A longer text would hold up the event loop, and so all other clients.
_QUICK_CHARACTERS = 20_000


class Service:
    def __init__(self, paths: Sequence[Path], learn: bool, threads: int | None = None) -> None:
        self.learn, self._threads = learn, threads
        self.projects: dict[str, Project] = {}
        for path in paths:
            project = Project(path, learn, threads)
            if (first := self.projects.setdefault(project.id, project)) is not project:
                raise SettingError(
                    f"{first.path} and {project.path} would both be the project '{project.id}'. "
                    "Rename one, or serve it through a link of another name."
                )
        self._workers = ThreadPoolExecutor(max(_LEAST_WORKERS, threads or pool.thread_count()))
        self._batcher = Batcher(threads)

    def start(self) -> None:
        for project in self.projects.values():
            project.start()

    def stop(self) -> None:
        for project in self.projects.values():
            project.stop()
        self._workers.shutdown(cancel_futures=True)

    def project(self, project_id: str) -> Project:
        if project_id not in self.projects:
            hint = did_you_mean(project_id[:200], self.projects)
            raise HTTPException(404, f"Project '{project_id}' not found.{hint}")
        return self.projects[project_id]

    async def run(self, work: Callable[[], Result]) -> Result:
        """Off the event loop."""

        def limited() -> Result:
            with pool.using_threads(self._threads):
                return work()

        return await asyncio.wrap_future(self._workers.submit(limited))

    async def predict(
        self, project: Project, documents: Sequence[Document], request: Request
    ) -> list[Prediction]:
        model = project.model
        _refuse_unfit(model, documents)
        if not documents:
            return []
        if len(documents) == 1 and _is_quick(model, documents[0], request):
            return [await self._batcher.predict(model.classifier, documents[0], request)]
        return await self.run(lambda: model.classifier.predict(Batch.of(documents), request))

    def learner(self, project_id: str) -> Project:
        project = self.project(project_id)
        if not self.learn:
            raise HTTPException(403, "Learning is off. Start the server with --learn to allow it.")
        if reason := why_not_teachable(project.model):
            raise HTTPException(403, reason)
        return project

    async def correct(
        self, project: Project, documents: Sequence[Document], replace: bool = False
    ) -> tuple[Saved, list[str]]:
        """What changed, and the labels that were new to the model."""
        model = project.model
        _refuse_unfit(model, documents)
        if not documents:
            return Saved(), []
        new = await self.run(lambda: _new_labels(model, documents))
        change = await asyncio.wrap_future(project.correct(documents, replace))
        if new:
            labels = counted(len(new), "new label")
            progress.note(f"{project.id} learned {labels}, such as '{new[0]}'.")
        return change, new


def _is_quick(model: Model, document: Document, request: Request) -> bool:
    plain = not (request.explain or request.precision or request.exclude or request.within)
    size = len(document.title) + len(document.text)
    return plain and model.settings.kind == "text" and size <= _QUICK_CHARACTERS


def _refuse_unfit(model: Model, documents: Sequence[Document]) -> None:
    settings = model.settings
    if settings.search_only:
        raise InputError("This model was made with --search-only, so it has no labels to give.")
    if names := {name for document in documents for name in document.attributes}:
        if settings.kind != "table":
            raise InputError("This model is for text, so it takes no attributes.")
        for name in sorted(names.difference(settings.columns))[:1]:
            hint = did_you_mean(name, settings.columns)
            raise InputError(f"The model has no column '{name}'.{hint}")


def _new_labels(model: Model, documents: Sequence[Document]) -> list[str]:
    """Also refuses a document that `add` would pass over, since the reply says that it is saved."""
    given: dict[str, None] = {}
    for number, document in enumerate(documents, 1):
        if not (labels := clean_labels(document.labels)):
            raise InputError(f"Document {number} has no label. Nothing was learned.")
        if not (document.text.strip() or document.title.strip() or document.attributes):
            raise InputError(f"Document {number} is empty. Nothing was learned.")
        given |= dict.fromkeys(labels)
    numbers = model.index.labels.find(Strings.of(given))
    return [label for label, number in zip(given, numbers, strict=True) if number < 0]
