"""A served model, kept in step with its folder.

Requests read `Project.model`, which is replaced whole and only by a model that is on disk and
ready to predict. One thread for each project makes every replacement, so none can race another.
"""

from __future__ import annotations

import hashlib
import json
import logging
import os
import threading
from collections.abc import Sequence
from concurrent.futures import Future
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from queue import Empty, SimpleQueue

from classmark.base import pool, progress
from classmark.base.errors import ClassmarkError, InputError
from classmark.index.intake import fingerprints
from classmark.model.changes import Change, copies_of
from classmark.model.model import Model
from classmark.server.preparing import draft_of, private_copy, ready, warm, why_not_teachable
from classmark.store.folder import Writer, is_read_only, revision_of
from classmark.values.document import Batch, Document

POLL_SECONDS = 0.25
#: A folder that could not be loaded is tried again after 1, 2, 4... polls, since it may be in the
#: middle of being copied, and then this often.
_POLLS_BETWEEN_RETRIES = 32


@dataclass(frozen=True)
class Saved(Change):
    #: For each document of the correction, the id under which it is stored.
    ids: tuple[str, ...] = ()


@dataclass(frozen=True)
class _Correction:
    documents: Sequence[Document]
    replace: bool
    outcome: Future[Saved] = field(default_factory=Future)

    def apply(self, model: Model) -> Saved:
        """Add the documents to a model. Of several with one id or one text, the last counts."""
        documents = self.documents
        if model.settings.kind == "table":
            documents = list(map(_with_row_id, documents))
        hashes = fingerprints(Batch.of(documents)).tolist()
        keys = [document.id or code for document, code in zip(documents, hashes, strict=True)]
        latest = dict(zip(keys, documents, strict=True))
        change = model.add(list(latest.values()), replace=self.replace)
        index = model.index
        copies = copies_of(index, (key for key in latest if isinstance(key, int)))
        ids = (key if isinstance(key, str) else index.ids[copies[key][0]] for key in keys)
        return Saved(**asdict(change), ids=tuple(ids))


class Project:
    def __init__(self, path: Path, learn: bool = False, threads: int | None = None) -> None:
        # Links stay unresolved, so that pointing one at another model is picked up too.
        self.path = Path(os.path.normpath(path.absolute()))
        self.id = self.path.name
        self._learning, self._threads = learn, threads
        with pool.using_threads(threads):
            self.model = private_copy(self.path)
            warm(self.model, learn)
        #: Why the folder's latest state is not the one served, if it is not.
        self.trouble: str | None = None
        self._tried, self._polls = _revision(self.model), 0
        self._waiting: SimpleQueue[_Correction | None] = SimpleQueue()
        self._keeper = threading.Thread(target=self._keep, name=f"keep {self.id}", daemon=True)

    def why_not_learning(self) -> str | None:
        """Return the reason for which a correction would be refused now, if there is one."""
        if not self._learning:
            return "Learning is off. Start the server with --learn to allow it."
        if is_read_only(self.path):
            return f"The folder of {self.id} is read-only, so corrections cannot be saved."
        return why_not_teachable(self.model)

    def start(self) -> None:
        self._keeper.start()

    def stop(self) -> None:
        """Returns once the corrections that were waiting are saved."""
        self._waiting.put(None)
        self._keeper.join()

    def correct(self, documents: Sequence[Document], replace: bool = False) -> Future[Saved]:
        """Learn documents. The future ends once they are on disk and being served."""
        correction = _Correction(documents, replace)
        self._waiting.put(correction)
        return correction.outcome

    def _keep(self) -> None:
        with pool.using_threads(self._threads):
            while True:
                try:
                    taken = [self._waiting.get(timeout=POLL_SECONDS)]
                except Empty:
                    self._poll()
                    continue
                taken += [self._waiting.get() for _ in range(self._waiting.qsize())]
                self._learn([c for c in taken if c and c.outcome.set_running_or_notify_cancel()])
                if None in taken:
                    return

    def _poll(self) -> None:
        revision = revision_of(self.path)
        self._polls = self._polls + 1 if revision == self._tried else 0
        self._tried = revision
        if self._polls % _POLLS_BETWEEN_RETRIES and self._polls.bit_count() > 1:
            return
        try:
            self._catch_up()
        except Exception as error:  # Whatever is in the folder, the last good model goes on.
            if self.trouble != str(error):
                progress.note(f"Still serving the earlier {self.id}. {error}")
                if not isinstance(error, ClassmarkError):
                    logging.getLogger(__name__).exception("Could not load %s", self.path)
            self.trouble = str(error)

    def _catch_up(self) -> None:
        if revision_of(self.path) != _revision(self.model):
            self.model = ready(private_copy(self.path, self.model))
            progress.note(f"{self.id} changed on disk, and the new model is being served.")
        self.trouble = None

    def _learn(self, corrections: list[_Correction]) -> None:
        """One commit for all. One that the model refuses fails alone."""
        if not corrections:
            return
        changes: list[tuple[_Correction, Saved]] = []
        try:
            with Writer(self.path):
                self._catch_up()
                draft = draft_of(self.model)
                for correction in corrections:
                    try:
                        changes.append((correction, correction.apply(draft)))
                    except InputError as error:
                        correction.outcome.set_exception(error)
                if changes:
                    # Before saving too, so that the folder gets only a model that works.
                    ready(draft).save()
                    self.model = ready(private_copy(self.path, self.model))
        except Exception as error:
            for correction in corrections:
                if not correction.outcome.done():
                    correction.outcome.set_exception(error)
        else:
            for correction, change in changes:
                correction.outcome.set_result(change)


def _with_row_id(document: Document) -> Document:
    """Give a table row an id from its cells, so that a second correction replaces the first."""
    if document.id:
        return document
    words = f"{document.title} {document.text}".split()
    content = json.dumps([words, document.attributes], sort_keys=True).encode()
    return replace(document, id=f"correction-{hashlib.sha256(content).hexdigest()[:20]}")


def _revision(model: Model) -> str | None:
    return model.stored.revision if model.stored else None
