import threading
from dataclasses import replace

import pytest
from updating import examples, scores

import classmark
from classmark import Document, ModelError

BITES = [
    "A farmer was bitten by a viper, and antivenom halted the swelling of his leg.",
    "Cobra venom paralysed a boy after a bite, until he was given antivenom.",
    "Viper bites in the rice fields: venom, bleeding and the supply of antivenom.",
]


@pytest.mark.parametrize("method", ["auto", "knn", "rocchio", "nb", "gis"])
def test_a_new_label_with_three_examples_is_suggested_for_a_fourth_text(method, folder_of):
    folder = folder_of(method)
    with classmark.edit(folder) as model:
        model.add([(text, "Envenomation") for text in BITES])
    fourth = "Antivenom was given to a hiker with swelling after the bite of a viper."
    for each in model, classmark.load(folder):
        assert each.predict([fourth])[0][0].label == "Envenomation"
        assert not any("Envenomation" in row for row in scores(each, examples("test")))


@pytest.mark.parametrize("label", ["Hypertension", "Never seen before"])
def test_a_correction_changes_the_answer_for_that_text_at_once(label, folder_of):
    model, document = classmark.load(folder_of("auto")), examples("train")[0]
    assert set(scores(model, [document])[0]) == set(document.labels)
    assert model.add([replace(document, labels=(label,))]).replaced == 1
    assert set(scores(model, [document])[0]) == {label}


@pytest.mark.parametrize("method", ["auto", "knn", "nb", "rocchio", "gis", "linear"])
def test_a_saved_model_has_nothing_left_to_build(method, folder_of):
    folder = folder_of(method)
    with classmark.edit(folder) as model:
        model.add([(text, "Envenomation") for text in BITES])
    index = (model := classmark.load(folder)).index

    def parts():
        components = [dict(segment.components) for segment in index.segments]
        return dict(model.classifier.parameters), dict(index.cache), components

    before = parts()
    assert model.predict(BITES, 1)[0]
    assert parts() == before


def test_a_small_addition_to_auto_writes_little(folder_of, monkeypatch):
    monkeypatch.setattr("classmark.index.updates._ALWAYS_MERGED", 2)
    folder = folder_of("auto")
    before = {path: path.stat().st_size for path in folder.iterdir()}
    with classmark.edit(folder) as model:
        model.add(examples("test")[:1])
    written = sum(path.stat().st_size for path in folder.iterdir() if path not in before)
    assert 0 < written < sum(before.values()) / 20


@pytest.mark.parametrize("method", ["auto", "knn"])
def test_threads_see_whole_states_while_another_updates(method, folder_of):
    model = classmark.load(folder_of(method))
    queries = [f"zebra{n} quagga{n}" for n in range(2)]

    def version(number):
        return [Document(text, (f"v{number}",), text) for text in queries]

    model.add(version(0))
    seen, faults, done = [], [], threading.Event()

    def predict():
        try:
            while not done.wait(0.002):
                seen.append([row[0].label for row in model.predict(queries, 1)])
        except Exception as error:
            faults.append(error)

    readers = [threading.Thread(target=predict) for _ in range(2)]
    for reader in readers:
        reader.start()
    try:
        for number in range(1, 9):
            model.add(version(number))
            model.save()
            assert model.predict(queries, 1)[0][0].label == f"v{number}"
        model.refit()
    finally:
        done.set()
        for reader in readers:
            reader.join()
    assert not faults
    assert len({first for first, _ in seen}) > 1
    assert all(first == second for first, second in seen)


def test_an_open_model_outlives_the_files_that_a_writer_deletes(folder_of):
    folder, queries = folder_of("auto"), examples("test")
    wanted, reader = scores(classmark.load(folder), queries), classmark.load(folder)
    with classmark.edit(folder) as model:
        model.remove(map(str, range(1, 60)))
        model.refit()
    assert scores(reader, queries) == wanted != scores(model, queries)


def test_save_refuses_a_folder_that_changed(folder_of):
    folder = folder_of("knn")
    first, second = classmark.load(folder), classmark.load(folder)
    first.remove("1")
    second.remove("2")
    first.save()
    with pytest.raises(ModelError, match="changed since"):
        second.save()
    assert "1" not in list(classmark.load(folder).index.ids)
    second.save(replace=True)
    assert "1" in list(classmark.load(folder).index.ids)


def test_an_edit_that_fails_saves_nothing(folder_of):
    folder = folder_of("knn")
    before = {path.name: path.read_bytes() for path in folder.iterdir()}
    with pytest.raises(classmark.InputError), classmark.edit(folder) as model:
        model.add(examples("test"))
        model.remove("no such id")
    assert {path.name: path.read_bytes() for path in folder.iterdir()} == before
    assert model.predict(["asthma"])[0]
