"""Runs the command in this process, where an error that would show a traceback fails the test."""

import json
from dataclasses import dataclass

import pytest

from classmark.cli.main import main


@dataclass
class Outcome:
    code: int
    out: str
    err: str

    def records(self):
        assert self.code == 0, self.err
        return [json.loads(line) for line in self.out.splitlines()]

    def error(self):
        """The one message of a command that failed."""
        assert self.code != 0
        assert self.out == ""
        (message,) = (line for line in self.err.splitlines() if line.startswith("Error: "))
        return message


def runner(capsys):
    def run(*words):
        capsys.readouterr()
        with pytest.raises(SystemExit) as stopped:
            main([str(word) for word in words])
        return Outcome(stopped.value.code, *capsys.readouterr())

    return run


def write_jsonl(path, records):
    path.write_text("".join(json.dumps(record) + "\n" for record in records))
    return path
