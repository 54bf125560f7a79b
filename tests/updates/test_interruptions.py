"""Whenever a command is stopped, the folder holds the old model or the new one, whole."""

import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

HERE = Path(__file__).parent

pytestmark = pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")


def stopped(how, folder):
    """For each command, the exit code of each try and the state that it left."""
    done = subprocess.run(
        [sys.executable, HERE / "interrupted_commands.py", how, folder],
        env=os.environ | {"PYTHONPATH": str(HERE.parent)},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr[-3000:]
    assert "Traceback" not in done.stderr, done.stderr[-3000:]
    return json.loads(done.stdout), done.stderr


@pytest.mark.parametrize(
    ("how", "code"), [("kill", -signal.SIGKILL), ("interrupt", 130), ("full", 1)]
)
def test_a_stop_at_every_step(how, code, tmp_path):
    commands, errors = stopped(how, tmp_path)
    for name, tries in commands.items():
        assert len(tries) > 10, name
        assert {own for own, _ in tries} == {code}, name
        assert {state for _, state in tries} == {"old", "new"}, name
    assert ("No space left on device" in errors) == (how == "full")


def test_a_kill_at_200_random_moments(tmp_path):
    tries = [each for own in stopped("random", tmp_path)[0].values() for each in own]
    assert len(tries) == 200
    assert {code for code, _ in tries} == {-signal.SIGKILL}
    assert {state for _, state in tries} <= {"old", "new"}
