import inspect
import io
import socket
import sys
import threading
import time

import numpy as np
import pytest
from command_line import write_jsonl
from encoders import MINILM
from invented import answers, records

import classmark
from classmark.analysis.encoder import _Onnx
from classmark.cluster import shared, workers
from classmark.cluster.shared import SharedFolder
from classmark.index import intake
from classmark.rankers import svm
from classmark.runtime import spill
from classmark.store.folder import verify

RECORDS = records(600)
QUERIES = [record["text"] for record in records(40, seed=1)]


@pytest.fixture
def files(tmp_path, monkeypatch):
    monkeypatch.setattr(intake, "SEGMENT_DOCUMENTS", 250)
    monkeypatch.setattr(shared, "_SMALL_BYTES", 2000)
    return [write_jsonl(tmp_path / f"{n}.jsonl", RECORDS[n::3]) for n in range(3)]


def unused_files(model):
    used = {bundle.path.name for bundle in model.stored.bundles.values()}
    return {path.name for path in model.stored.path.glob("*.classmark")} - used


@pytest.mark.parametrize("method", ["auto", "knn", "nb", "rocchio", "linear"])
def test_a_cluster_builds_the_model_that_one_machine_does(method, files, client, tmp_path):
    local = classmark.train(classmark.read(files), method)
    built = classmark.train(classmark.read(files), method, output=tmp_path / "m", client=client)
    model = classmark.load(verify(tmp_path / "m").path)
    assert answers(model, QUERIES) == answers(local, QUERIES)
    assert list(model.documents()) == list(local.documents())
    assert len(model.index.segments) == 3
    assert not unused_files(built)


def test_the_workers_encode(files, client, tmp_path, monkeypatch):
    local = classmark.train(classmark.read(files[0]), encoder=MINILM)
    with monkeypatch.context() as patch:
        calls, vector = [], _Onnx.vector
        patch.setattr(_Onnx, "vector", lambda *given: calls.append(1) or vector(*given))
        corpus = classmark.read(files[0])
        built = classmark.train(corpus, encoder=MINILM, output=tmp_path / "m", client=client)
    assert len(calls) == 1  # The probe that checks the encoder.
    assert answers(built, QUERIES) == answers(local, QUERIES)


def test_rows_past_the_budget_reach_the_workers(files, client, tmp_path, monkeypatch):
    local = classmark.train(classmark.read(files), "linear")
    monkeypatch.setattr(spill, "block_size", lambda: 4000)
    monkeypatch.setattr("classmark.arrays.blockwise._WORTH_WORKERS", 100)
    built = classmark.train(classmark.read(files), "linear", output=tmp_path / "m", client=client)
    assert answers(built, QUERIES) == answers(local, QUERIES)
    assert not unused_files(built)


def test_the_workers_read_the_files_and_solve(files, client, tmp_path, monkeypatch):
    monkeypatch.setattr("classmark.formats.reading.table_blocks", None)
    monkeypatch.setattr(intake, "tokenise", None)
    monkeypatch.setattr(svm, "solve", None)
    monkeypatch.chdir(tmp_path)  # The workers are elsewhere, so relative paths must be resolved.
    model = classmark.train(classmark.read("0.jsonl"), "linear", output="m", client=client)
    assert len(model.index) == 200


@pytest.mark.parametrize("kind", ["jsonl", "csv"])
def test_predictions_come_in_input_order(kind, files, address, run, tmp_path):
    assert run("train", *files, "-o", tmp_path / "m", "--method", "knn").code == 0
    words = ["predict", tmp_path / "m", *files, "--format", kind]
    local, shared = run(*words), run(*words, "--cluster", address)
    assert (shared.code, shared.out) == (0, local.out)
    assert len(local.out.splitlines()) >= len(RECORDS)


def test_a_model_with_unsaved_changes_predicts_as_it_stands(files, client, tmp_path):
    model = classmark.train(classmark.read(files), "nb", output=tmp_path / "m")
    model.add([("entirely novel wording", "new")])
    asked = [*QUERIES, "novel wording", ""]
    assert answers(model, asked, client=client) == answers(model, asked)


def test_an_unknown_label_in_a_request_is_the_same_error(files, client):
    model = classmark.train(classmark.read(files), "nb")
    with pytest.raises(classmark.ClassmarkError, match="nonesuch") as local:
        model.predict(QUERIES, exclude=["nonesuch"])
    with pytest.raises(type(local.value)) as shared:
        model.predict(QUERIES, exclude=["nonesuch"], client=client)
    assert str(shared.value) == str(local.value)


def citation(pmid, title):
    return (
        f"<PubmedArticle><MedlineCitation><PMID>{pmid}</PMID><Article><ArticleTitle>{title}"
        "</ArticleTitle></Article><MeshHeadingList><MeshHeading><DescriptorName>Humans"
        "</DescriptorName></MeshHeading></MeshHeadingList></MedlineCitation></PubmedArticle>\n"
    )


def pubmed(*entries):
    return f"<PubmedArticleSet>\n{''.join(entries)}</PubmedArticleSet>\n"


ONE = '{"id": "1", "text": "red apple", "labels": ["fruit"]}\n'
CORPORA = {
    "revisions": {
        "a.xml": pubmed(citation(1, "first draft"), citation(2, "gone"), citation(3, "stays")),
        "b.jsonl": ONE.replace('"1"', '"9"'),
        "c.xml": pubmed(citation(1, "revised"), "<DeleteCitation><PMID>2</PMID></DeleteCitation>"),
    },
    "repeats": {"a.jsonl": ONE, "b.jsonl": ONE},
    "no ids": {"a.csv": "text,label\nred,x\nred,x\n", "b.csv": "text,label\nred,x\ntext,label\n"},
    "tables": {"a.csv": "size,Kind,label\n1,a,x\n2,b,y\n", "b.csv": "size,kind,label\n3,7,x\n"},
    "clash": {"a.jsonl": ONE, "b.jsonl": "\n" + ONE.replace("red", "green")},
    "broken": {"a.jsonl": ONE, "b.jsonl": ONE + '{"text": oops}\n'},
    "no labels": {"a.jsonl": '{"text": "red"}\n'},
}


@pytest.mark.parametrize("name", CORPORA)
def test_corpora_and_their_faults_are_as_on_one_machine(name, address, run, tmp_path):
    for file, content in CORPORA[name].items():
        (tmp_path / file).write_text(content)
    paths, model = [tmp_path / file for file in CORPORA[name]], tmp_path / "m"
    options = ["--feature-column=size", "--feature-column=Kind"] if name == "tables" else []
    outcomes = []
    for where in (["--cluster", address], []):
        outcome = run("train", *paths, "-o", model, "--method", "knn", *options, *where)
        said = [line for line in outcome.err.splitlines() if not line.startswith("Compiling")]
        stored = list(classmark.load(model).documents()) if model.exists() else None
        outcomes.append((outcome.code, said, stored))
    assert outcomes[0] == outcomes[1]
    assert (outcome.code != 0) == (stored is None) == (name in ("clash", "broken", "no labels"))
    if name == "revisions":
        assert {d.id: d.title for d in stored} == {"3": "stays", "9": "", "1": "revised"}


def test_standard_input_and_pairs_are_read_here(address, run, tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(ONE.encode())))
    assert run("train", "-", "-o", tmp_path / "m", "--method=nb", "--cluster", address).code == 0
    assert [d.text for d in classmark.load(tmp_path / "m").documents()] == ["red apple"]
    model = classmark.train([("red", "x"), ("blue", "y")], output=tmp_path / "n", client=address)
    assert model.predict(["blue"])[0][0].label == "y"


def test_a_failed_job_leaves_the_old_model_and_nothing_else(files, client, tmp_path):
    classmark.train([("red", "x")], "nb", output=tmp_path / "m")
    before = set((tmp_path / "m").iterdir())
    clash = write_jsonl(tmp_path / "clash.jsonl", [RECORDS[0] | {"text": "other"}])
    with pytest.raises(classmark.InputError, match=r"clash\.jsonl, line 1"):
        classmark.train(classmark.read(*files, clash), output=tmp_path / "m", client=client)
    # A task that was running at the time removes its own files as it ends.
    deadline = time.monotonic() + 60
    while set((tmp_path / "m").iterdir()) != before and time.monotonic() < deadline:
        time.sleep(0.05)
    assert set((tmp_path / "m").iterdir()) == before
    assert len(classmark.load(verify(tmp_path / "m").path).index) == 1


def test_mistakes_about_the_cluster_have_messages(files, client, run, tmp_path, monkeypatch):
    with pytest.raises(classmark.SettingError, match="needs output="):
        classmark.train(classmark.read(files), client=client)
    unseen = SharedFolder(tmp_path / "elsewhere", "marker")
    with pytest.raises(classmark.ClassmarkError, match="A worker cannot see"):
        list(workers.Workers(client, unseen).map(abs, [1]))
    words = ["train", files[0], "-o", tmp_path / "m", "--cluster"]
    with monkeypatch.context() as patch:
        patch.setattr("classmark.cluster.workers.VERSION", "0.0")
        assert "lacks classmark 0.0" in run(*words, client.scheduler.address).error()
    monkeypatch.setattr(workers, "CONNECT_SECONDS", 0.3)
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        assert "No Dask scheduler" in run(*words, f"127.0.0.1:{silent.getsockname()[1]}").error()
    assert not (tmp_path / "m").exists()


@pytest.mark.parametrize("size", [100_000, 1_000_000], ids=["read", "mapped"])
def test_payloads_keep_values_and_flags(size, tmp_path):
    (tmp_path / "marker").touch()
    fixed, free = np.arange(size), np.ones((300, 300), np.float32)
    fixed.flags.writeable = False
    payload = shared.Payload.of([fixed, free], SharedFolder(tmp_path, "marker"))
    assert len(payload.pickled) < 1000
    one, other = payload.take()
    assert np.array_equal(one, fixed) and np.array_equal(other, free)
    assert (one.flags.writeable, other.flags.writeable) == (False, True)
    assert [path.name for path in tmp_path.iterdir()] == ["marker"]


def stall_once(signal):
    """On a worker: the first to write a segment's counts says who it is, and never returns."""
    import os
    import time
    from pathlib import Path

    from classmark.cluster.shared import SharedFolder

    put = SharedFolder.put

    def stalling(self, bundle):
        stored = put(self, bundle)
        if "counts.ids" in bundle:
            try:
                os.close(os.open(f"{signal}.first", os.O_CREAT | os.O_EXCL))
            except FileExistsError:
                return stored
            Path(f"{signal}.{os.getpid()}").touch()
            time.sleep(600)
        return stored

    stalling.__name__ = "put"
    SharedFolder.put = stalling


def test_a_worker_killed_in_a_task_loses_and_doubles_nothing(files, client, processes, tmp_path):
    local, finished = classmark.train(classmark.read(files)), threading.Event()
    source = inspect.getsource(stall_once)  # As text, since workers cannot import this file.
    client.run(exec, f"{source}\nstall_once({str(tmp_path / 'stalled')!r})", {})

    def kill_the_stalled():
        while not finished.wait(0.02):
            for worker in processes.workers:
                if (tmp_path / f"stalled.{worker.pid}").exists():
                    return worker.kill()
        return None

    (killer := threading.Thread(target=kill_the_stalled)).start()
    try:
        model = classmark.train(classmark.read(files), output=tmp_path / "m", client=client)
    finally:
        finished.set()
        killer.join()
    assert sorted(worker.poll() is None for worker in processes.workers) == [False, True]
    assert list(model.documents()) == list(local.documents())
    assert answers(model, QUERIES) == answers(local, QUERIES)
    assert not unused_files(model)
