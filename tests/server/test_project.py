"""Corrections, and changes that others make to the folder."""

import errno
import os
import shutil
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

import classmark
from classmark import Document
from classmark.server.project import Project
from classmark.store import folder as store

API = "/api/projects/medical"


def correct(client, text, *labels, **more):
    document = {"text": text, "labels": labels, **more}
    return client.post(f"{API}/corrections", json={"documents": [document]})


def best(client, text):
    """The first label for a text, from a request that must succeed."""
    response = client.post("/v1/projects/medical/suggest", data={"text": text})
    assert response.status_code == 200, response.text
    return next((result["label"] for result in response.json()["results"]), None)


def eventually(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


@pytest.mark.parametrize("method", ["knn", "nb", "auto"])
def test_a_correction_is_on_disk_and_served_when_it_is_acknowledged(learner, folder):
    first = correct(learner, "zebrafish fins regrow", "Zebrafish").json()
    assert (first["added"], first["replaced"], first["new_labels"]) == (1, 0, ["Zebrafish"])
    assert first["ids"][0] in set(classmark.load(folder).index.ids)
    assert best(learner, "zebrafish fins regrow") == "Zebrafish"

    again = correct(learner, "Zebrafish fins  regrow!\n", "High Blood Pressure").json()
    assert again == {"ids": first["ids"], "added": 0, "replaced": 1, "new_labels": []}
    assert best(learner, "zebrafish fins regrow") == "Hypertension"
    assert classmark.load(folder).info()["documents"] == 119


def test_a_different_text_under_a_known_id_needs_replace(learner, refusal):
    documents = [{"text": "new words", "labels": ["Stroke"], "id": "1"}]
    assert "the id '1'" in refusal(correct(learner, "new words", "Stroke", id="1"), 409)
    response = learner.post(f"{API}/corrections", json={"documents": documents, "replace": True})
    assert response.json()["replaced"] == 1
    stored = learner.get(f"{API}/document", params={"id": "1"}).json()
    assert (stored["text"], stored["labels"]) == ("new words", ["Stroke"])
    assert correct(learner, "new wrods", "Asthma", id="1").json()["replaced"] == 1


def test_a_correction_with_no_id_relabels_the_training_document(learner, folder):
    stored = learner.get(f"{API}/document", params={"id": "1"}).json()
    saved = correct(learner, stored["text"], "Stroke", title=stored["title"]).json()
    assert (saved["ids"], saved["added"], saved["replaced"]) == (["1"], 0, 1)
    annif = {"text": stored["text"], "metadata": {"title": stored["title"]}}
    learner.post("/v1/projects/medical/learn", json=[annif | {"subjects": [{"uri": "Asthma"}]}])
    assert learner.get(f"{API}/document", params={"id": "1"}).json()["labels"] == ["Asthma"]
    assert classmark.load(folder).info()["documents"] == 118


@pytest.mark.parametrize("bad", [{"text": "fins", "labels": [" "]}, {"labels": ["Stroke"]}])
def test_one_unusable_document_stops_its_whole_request(learner, folder, refusal, bad):
    documents = [{"text": "zebrafish", "labels": ["Stroke"]}, bad]
    response = learner.post(f"{API}/corrections", json={"documents": documents})
    assert "Document 2" in refusal(response, 400)
    assert classmark.load(folder).info()["documents"] == 118


def test_a_failed_save_is_reported_and_never_shows(learner, folder, refusal, monkeypatch):
    def full(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    with monkeypatch.context() as patch:
        patch.setattr(store, "sync_file", full)
        assert "No space" in refusal(correct(learner, "zebrafish", "Stroke"), 503)
    assert best(learner, "zebrafish") is None
    assert correct(learner, "axolotl", "Asthma").status_code == 200
    assert best(learner, "zebrafish") is None
    assert classmark.load(folder).info()["documents"] == 119


def test_waiting_corrections_share_a_commit_and_a_refused_one_fails_alone(folder, monkeypatch):
    commits, commit = [], store.Writer.commit
    monkeypatch.setattr(store.Writer, "commit", lambda *a: commits.append(1) or commit(*a))
    project = Project(folder)
    first, refused, dropped, second = (
        project.correct([Document("fins", labels, "z")])
        for labels in [("Stroke",), (), ("Aged",), ("Asthma",)]
    )
    dropped.cancel()
    project.start()
    project.stop()
    assert (first.result().added, second.result().replaced, len(commits)) == (1, 1, 1)
    assert isinstance(refused.exception(), classmark.InputError)
    assert classmark.load(folder).predict(["fins"])[0][0].label == "Asthma"


def test_two_servers_of_one_folder_lose_none_of_each_others_corrections(serve, folder):
    clients = [serve(folder, learn=True), serve(folder, learn=True)]

    def send(number):
        return correct(clients[number % 2], f"case {number}", "Stroke").json()["ids"][0]

    with ThreadPoolExecutor(4) as senders:
        ids = set(senders.map(send, range(12)))
    assert len(ids) == 12
    assert ids <= set(classmark.load(folder).index.ids)


def test_a_change_on_disk_is_picked_up_with_no_failed_request(serve, folder):
    client = serve(folder)
    with ThreadPoolExecutor(1) as asker:
        asking = asker.submit(eventually, lambda: best(client, "zebrafish") == "Fish")
        classmark.train([("zebrafish", "Fish"), ("axolotl", "Newt")], "nb", output=folder)
        asking.result()


@pytest.mark.parametrize("small", [True, False])
def test_a_folder_may_be_overwritten_in_place(serve, folder, tmp_path, monkeypatch, small):
    if not small:
        monkeypatch.setattr(store, "SMALL_MODEL_BYTES", 0)
    client = serve(folder, learn=True)
    assert correct(client, "axolotl", "Newt").status_code == 200
    newer = shutil.copytree(folder, tmp_path / "newer")
    with classmark.edit(newer) as model:
        model.add([("zebrafish", "Fish")])
    # The worst moment of a copy: the manifest has arrived, and the other files are cut to nothing.
    for file in folder.glob("*.classmark"):
        file.write_bytes(b"")
    shutil.copy(newer / "manifest.json", folder)
    eventually(lambda: client.get("/health").json() == {"status": "stale"})
    assert (best(client, "asthma"), best(client, "axolotl")) == ("Asthma", "Newt")
    shutil.copytree(newer, folder, dirs_exist_ok=True)
    eventually(lambda: best(client, "zebrafish") == "Fish")


def test_a_read_only_folder_is_not_said_to_learn(learner, folder, refusal, monkeypatch):
    def learning():
        return learner.get("/api/projects").json()["projects"][0]["learning"]

    with monkeypatch.context() as patch:
        # Permissions would not stop root.
        patch.setattr(os, "access", lambda path, _: path != folder)
        assert not learning()
        assert "read-only" in refusal(correct(learner, "zebrafish", "Stroke"), 403)
    assert learning()


@pytest.mark.parametrize("harm", ["removed", "damaged"])
def test_the_last_good_model_outlives_its_folder(learner, folder, tmp_path, refusal, harm):
    other = tmp_path / "other"
    classmark.train([("asthma", "Wheeze"), ("stroke", "Palsy")], "knn", output=other)
    broken = shutil.copytree(other, tmp_path / "broken")
    for file in broken.iterdir():
        if b"asthmastroke" in (content := file.read_bytes()):
            file.write_bytes(content.replace(b"asthmastroke", b"asthmastrike"))
    shutil.rmtree(folder)
    if harm == "damaged":
        broken.rename(folder)
    eventually(lambda: learner.get("/health").json() == {"status": "stale"})
    assert best(learner, "asthma") == "Asthma"
    refusal(correct(learner, "zebrafish", "Stroke"), 503)

    shutil.rmtree(folder, ignore_errors=True)
    classmark.train([("asthma", "Wheezing"), ("stroke", "Palsy")], "knn", output=folder)
    eventually(lambda: best(learner, "asthma") == "Wheezing")
    eventually(lambda: learner.get("/health").json() == {"status": "ok"})
