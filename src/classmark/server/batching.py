"""Answers the requests that arrive together with one call of the classifier.

Much of a call's cost is fixed, so a batch is far cheaper than its documents one by one. It runs on
the event loop, which spares two hops between threads, and the requests that queue in their sockets
meanwhile make the next batch.
"""

from __future__ import annotations

import asyncio
import time

from classmark.base import pool
from classmark.model.classifier import Classifier, Request
from classmark.model.results import Prediction
from classmark.values.document import Batch, Document

_Waiter = tuple[Document, asyncio.Future[Prediction]]

#: After a shared call, the next waits this share of its time for the clients just answered.
#: Without that, busy clients settle into small groups that take turns.
#: For a lone client the wait soon fades to nothing.
_LINGER_SHARE, _MOST_LINGER_SECONDS = 0.25, 0.002


class Batcher:
    def __init__(self, threads: int | None) -> None:
        self._threads = threads
        self._groups: dict[tuple[Classifier, Request], list[_Waiter]] = {}
        self._linger = 0.0

    def predict(
        self, classifier: Classifier, document: Document, request: Request
    ) -> asyncio.Future[Prediction]:
        loop = asyncio.get_running_loop()
        if not self._groups:
            loop.call_later(self._linger, self._answer_all)
        answer: asyncio.Future[Prediction] = loop.create_future()
        self._groups.setdefault((classifier, request), []).append((document, answer))
        return answer

    def _answer_all(self) -> None:
        groups, self._groups, start = self._groups, {}, time.perf_counter()
        with pool.using_threads(self._threads):
            for (classifier, request), waiters in groups.items():
                if wanted := [waiter for waiter in waiters if not waiter[1].cancelled()]:
                    _answer(classifier, request, wanted)
        if any(len(waiters) > 1 for waiters in groups.values()):
            self._linger = min(_LINGER_SHARE * (time.perf_counter() - start), _MOST_LINGER_SECONDS)
        else:
            self._linger /= 2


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
