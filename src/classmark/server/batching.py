"""Answers the requests that arrive together with one call of the classifier.

A call's cost is mostly fixed, so eight short documents take little longer than one. It runs on
the event loop: a hop to a thread costs about as much as the work, and the requests that queue in
their sockets meanwhile make the next batch. No request ever waits for others to arrive.
"""

from __future__ import annotations

import asyncio

from classmark.base import pool
from classmark.model.classifier import Classifier, Request
from classmark.model.results import Prediction
from classmark.values.document import Batch, Document

_Waiter = tuple[Document, asyncio.Future[Prediction]]


class Batcher:
    def __init__(self, threads: int | None) -> None:
        self._threads = threads
        self._groups: dict[tuple[Classifier, Request], list[_Waiter]] = {}

    def predict(
        self, classifier: Classifier, document: Document, request: Request
    ) -> asyncio.Future[Prediction]:
        loop = asyncio.get_running_loop()
        if not self._groups:
            loop.call_soon(self._answer_all)
        answer: asyncio.Future[Prediction] = loop.create_future()
        self._groups.setdefault((classifier, request), []).append((document, answer))
        return answer

    def _answer_all(self) -> None:
        groups, self._groups = self._groups, {}
        with pool.using_threads(self._threads):
            for (classifier, request), waiters in groups.items():
                if wanted := [waiter for waiter in waiters if not waiter[1].cancelled()]:
                    _answer(classifier, request, wanted)


def _answer(classifier: Classifier, request: Request, waiters: list[_Waiter]) -> None:
    try:
        predictions = classifier.predict(Batch.of([document for document, _ in waiters]), request)
    except Exception as error:
        if len(waiters) == 1:
            waiters[0][1].set_exception(error)
            return
        # One client's document must not fail another's.
        for waiter in waiters:
            _answer(classifier, request, [waiter])
    else:
        for (_, answer), prediction in zip(waiters, predictions, strict=True):
            answer.set_result(prediction)
