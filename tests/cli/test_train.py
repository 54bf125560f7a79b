from pathlib import Path

import pytest
from command_line import runner, write_jsonl

RECORDS = [
    {"text": "China soccer", "labels": ["sports"]},
    {"text": "Japan baseball", "labels": ["sports"]},
    {"text": "China trade", "labels": ["politics"]},
    {"text": "Japan Japan exports", "labels": ["politics"]},
]
GOOD = b'{"id": "1", "text": "soccer", "labels": ["a"]}\n'


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    """The command, in a folder that holds a corpus and its model."""
    monkeypatch.chdir(tmp_path)
    write_jsonl(Path("corpus.jsonl"), RECORDS)
    run = runner(capsys)
    assert run("train", "corpus.jsonl", "-o", "model", "--method", "knn").code == 0
    return run


def contents(folder):
    return {path: path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        (9, [f"{n}.jsonl: 2 records (jsonl)" for n in range(9)]),
        (10, ["0.jsonl and 9 more: 20 records (jsonl)"]),
    ],
)
def test_many_sources_are_totalled_by_format(run, files, expected):
    paths = [
        write_jsonl(Path(f"{n}.jsonl"), [{"text": f"{w} {n}", "labels": [w]} for w in ("a", "b")])
        for n in range(files)
    ]
    Path("more.csv").write_text("text,label\nsoccer,a\n")
    lines = run("train", *paths, "more.csv", "-o", "many", "--method", "nb").err.splitlines()
    sources = [line.partition(";")[0] for line in lines if " (jsonl)" in line or " (csv)" in line]
    assert sources == [*expected, "more.csv: 1 record (csv)"]


def test_train_then_predict(run):
    trained = run("train", "corpus.jsonl", "-o", "model", "--method", "nb", "--set", "alpha=1")
    assert (trained.code, trained.out) == (0, "")
    assert "4 documents" in trained.err
    assert "holds the training text" in trained.err
    (line,) = run("predict", "model", "--text", "soccer", "--format", "jsonl").records()
    assert line["labels"] == [{"label": "sports", "score": 0.6875}]


@pytest.mark.parametrize(
    ("content", "options", "messages"),
    [
        (None, "", ["bad.jsonl"]),
        (b"", "", ["bad.jsonl"]),
        (GOOD + b'{"text": \n', "", ["bad.jsonl, line 2"]),
        (GOOD + GOOD.replace(b"soccer", b"trade"), "", ["bad.jsonl, line 2", "id '1'"]),
        (GOOD.replace(b"soccer", b"caf\xe9"), "", ["bad.jsonl", "--encoding"]),
        (b'{"text": "soccer"}\n', "", ["bad.jsonl", "label", "--search-only"]),
        (b'{"text": " ", "labels": ["a"]}\n', "", ["bad.jsonl", "empty"]),
        (GOOD, "--set powr=2", ["Did you mean 'power'?"]),
        (GOOD, "--set threads=2", ["Unknown setting 'threads'"]),
        (GOOD, "--set k=0", ["k must be"]),
        (GOOD, "--set k", ["KEY=VALUE"]),
        (GOOD, "--method rochio", ["Did you mean 'rocchio'?"]),
        (GOOD, "--language klingon", ["klingon"]),
        (GOOD, "--vocabulary missing.tsv", ["missing.tsv"]),
        (GOOD, "--encoding nonsense", ["nonsense"]),
        (GOOD, "--label-column topic", ["topic"]),
        (GOOD, "--method nb --method knn", ["--method takes one value"]),
        (GOOD, "--id-column id --id-column text", ["--id-column takes one value"]),
        (GOOD, "--set k=1 --set k=2", ["k takes one value"]),
        (GOOD, "--sheet One", ["--sheet has no effect"]),
    ],
)
def test_bad_input_gets_one_message_and_changes_nothing(run, content, options, messages):
    if content is not None:
        Path("bad.jsonl").write_bytes(content)
    before = contents(".")
    for output in "model", "new":
        method = [] if "--method" in options else ["--method", "knn"]
        error = run("train", "bad.jsonl", "-o", output, *method, *options.split()).error()
        assert all(message in error for message in messages), error
    assert contents(".") == before
    assert not Path("new").exists()


@pytest.mark.parametrize("output", ["corpus.jsonl", "corpus.jsonl/model", "notes", "site", "."])
@pytest.mark.parametrize("replace", [[], ["--replace"]])
def test_output_never_overwrites_something_else(run, output, replace):
    for path in Path("notes/todo.txt"), Path("site/manifest.json"):
        path.parent.mkdir()
        path.write_text('{"name": "mine"}')
    before = contents(".")
    assert output in run("train", "corpus.jsonl", "-o", output, "--method", "knn", *replace).error()
    assert contents(".") == before


@pytest.mark.parametrize("command", ["predict model --text soccer", "search model soccer"])
@pytest.mark.parametrize("harm", ["delete", "shorten", "invert"])
def test_a_damaged_model_names_the_file_or_answers_as_before(run, command, harm):
    answer, refused = run(*command.split()).out, 0
    for path, content in contents("model").items():
        path.unlink()
        if harm != "delete":
            path.write_bytes(content[:-9] if harm == "shorten" else bytes(255 - b for b in content))
        outcome = run(*command.split())
        if outcome.code:
            assert path.name in outcome.error()
            refused += 1
        else:
            assert outcome.out == answer
        path.unlink(missing_ok=True)
        path.write_bytes(content)
    assert refused > 2


def test_a_search_only_model_gives_no_labels(run):
    assert run("train", "corpus.jsonl", "-o", "model", "--method", "knn", "--search-only").code == 0
    assert "--search-only" in run("predict", "model", "--text", "soccer").error()
