"""Each file missing, shortened or altered: a message that names it, or the right answer."""

import shutil
from random import Random

import pytest
from command_line import write_jsonl
from updating import examples, record, scores

import classmark


def damaged_copies(folder, random):
    """Yields a copy of the folder with one fault, and the name of the file that has it."""
    copy = folder.with_name("damaged")
    for path in sorted(folder.iterdir(), key=lambda path: path.stat().st_size):
        if path.suffix == ".lock":
            continue
        content = path.read_bytes()
        flipped = bytearray(content)
        flipped[random.randrange(len(content))] ^= 1 << random.randrange(8)
        for fault in None, content[: random.randrange(len(content))], flipped:
            shutil.copytree(folder, copy)
            (copy / path.name).unlink()
            if fault is not None:
                (copy / path.name).write_bytes(fault)
            yield copy, path.name
            shutil.rmtree(copy)


@pytest.mark.parametrize("method", ["auto", "knn", "nb"])
def test_commands_name_the_damaged_file_or_are_right(method, folder_of, run, tmp_path):
    folder, queries = folder_of(method), examples("test")[:3]
    with classmark.edit(folder) as model:
        model.add([("Antivenom for the bite of a viper", "Bites")])
    more = write_jsonl(tmp_path / "more.jsonl", map(record, queries))
    readers = [
        ("predict", "--text", queries[0].text, "--explain", "--format", "jsonl"),
        ("search", "asthma in children"),
    ]

    def answers(path):
        return [run(command, path, *words) for command, *words in readers]

    right = answers(folder)
    assert [outcome.code for outcome in right] == [0, 0]
    sound = shutil.copytree(folder, tmp_path / "sound")
    assert run("add", sound, more).code == 0
    updated = scores(classmark.load(sound), queries, limit=5)
    for copy, name in damaged_copies(folder, Random(0)):
        assert name in run("info", copy, "--verify").error()
        for outcome, wanted in zip(answers(copy), right, strict=True):
            assert name in outcome.err if outcome.code else outcome.out == wanted.out
        # An update must not copy the damage into new files, under checksums of their own.
        if (outcome := run("add", copy, more)).code:
            assert name in outcome.error()
            continue
        try:
            assert scores(classmark.load(copy), queries, limit=5) == updated
        except classmark.ModelError as error:
            assert name in str(error)


def test_a_refit_or_export_names_the_damaged_file_or_is_right(folder_of, tmp_path):
    folder, queries = folder_of("rocchio"), examples("test")

    def exported(path):
        return classmark.load(path).export(tmp_path / "x")

    def refitted(path):
        with classmark.edit(path) as model:
            model.refit()
        return model

    for change in exported, refitted:
        right = [pytest.approx(row, abs=2e-5) for row in scores(change(folder), queries)]
        for copy, name in damaged_copies(folder, Random(1)):
            try:
                assert scores(change(copy), queries) == right
            except classmark.ModelError as error:
                assert name in str(error)
