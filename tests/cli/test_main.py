import subprocess
import sys

import pytest
from command_line import runner

import classmark


def python(*words):
    return subprocess.run([sys.executable, *words], capture_output=True, text=True, timeout=120)


@pytest.mark.parametrize("words", ["--help", "search --help"])
def test_help_imports_neither_numba_nor_scipy(words):
    done = python("-X", "importtime", "-m", "classmark", *words.split())
    imported = {line.rpartition("|")[2].strip().split(".")[0] for line in done.stderr.splitlines()}
    assert (done.returncode, done.stdout[:16]) == (0, "Usage: classmark")
    assert "typer" in imported
    assert not imported & {"numba", "scipy", "sklearn"}


def test_a_mistake_is_one_line_from_a_real_process(tmp_path):
    done = python("-m", "classmark", "info", str(tmp_path / "missing"))
    assert (done.returncode, done.stdout) == (1, "")
    (line,) = done.stderr.splitlines()
    assert line.startswith("Error: ")
    assert "missing" in line


@pytest.mark.parametrize("command", ["predict {} --text a", "search {} a", "info {}"])
@pytest.mark.parametrize("name", ["missing", "file", "folder"])
def test_something_that_is_not_a_model(tmp_path, monkeypatch, capsys, command, name):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "file").write_text("text")
    (tmp_path / "folder").mkdir()
    assert name in runner(capsys)(*command.format(name).split()).error()


def test_version(capsys):
    assert runner(capsys)("--version").out == f"classmark {classmark.__version__}\n"


def test_an_unknown_command_is_an_error(capsys):
    assert "trian" in runner(capsys)("trian").error()
