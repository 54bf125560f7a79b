"""Long jobs, clients that leave, and clients that stall."""

import json
import socket
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from classmark.prediction.classifier import Classifier
from classmark.runtime import pool
from classmark.server import app

API = "/api/projects/medical"
EXPLAIN = {"documents": [{"text": "asthma"}], "explain": True}
HEAD = f"POST {API}/predict HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json\r\n"


def connect(client, sent):
    connection = socket.create_connection((client.base_url.host, client.base_url.port), 60)
    connection.sendall(sent.encode())
    return connection


@pytest.fixture
def endless(learner, monkeypatch):
    """Makes explanations last until `finish` is set. The semaphores count starts and ends."""
    started, ended, finish = threading.Semaphore(0), threading.Semaphore(0), threading.Event()

    def explain(*_):
        started.release()
        try:
            while not pool.parallel(finish.wait, [0.01])[0]:
                pass
        finally:
            ended.release()

    monkeypatch.setattr(Classifier, "_explain", explain)
    yield started, ended, finish
    finish.set()


def test_explanations_hold_up_neither_a_correction_nor_a_search(learner, endless):
    started, _, finish = endless
    with ThreadPoolExecutor(6) as clients:
        asked = [clients.submit(learner.post, f"{API}/predict", json=EXPLAIN) for _ in range(6)]
        try:
            assert all(started.acquire(timeout=60) for _ in range(4))
            correction = {"documents": [{"text": "fins", "labels": ["Fish"]}]}
            assert learner.post(f"{API}/corrections", json=correction).json()["added"] == 1
            assert learner.post(f"{API}/search", json={"query": "fins"}).json()["hits"]
            assert not any(request.done() for request in asked)
        finally:
            finish.set()
    assert [request.result().status_code for request in asked] == [200] * 6


def test_a_job_stops_when_its_client_leaves(learner, endless):
    started, ended, _ = endless
    body = json.dumps(EXPLAIN)
    with connect(learner, f"{HEAD}Content-Length: {len(body)}\r\n\r\n{body}"):
        assert started.acquire(timeout=60)
    assert ended.acquire(timeout=60)


@pytest.mark.parametrize(
    "sent", ["", HEAD, f"{HEAD}Content-Length: 99\r\n\r\n{{"], ids=["silent", "head", "body"]
)
def test_a_stalled_connection_is_closed(reader, monkeypatch, sent):
    monkeypatch.setattr(app, "_STALL_SECONDS", 0.05)
    with connect(reader, sent) as connection:
        assert connection.recv(1) == b""


def test_a_client_that_waits_for_a_long_job_is_not_cut_off(learner, endless, monkeypatch):
    monkeypatch.setattr(app, "_STALL_SECONDS", 0.2)
    started, ended, finish = endless
    body = json.dumps(EXPLAIN)
    with connect(learner, f"{HEAD}Content-Length: {len(body)}\r\n\r\n{body}") as connection:
        assert started.acquire(timeout=60)
        assert not ended.acquire(timeout=1)
        finish.set()
        assert connection.recv(12) == b"HTTP/1.1 200"
