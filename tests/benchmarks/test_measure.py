import sys
from functools import partial

import pytest

from benchmarks.measure import command, race

MIB = 2**20


def python(code):
    return partial(command, sys.executable, "-c", code)


def test_a_peak_belongs_to_its_contender_and_not_to_the_harness():
    ballast = b"x" * 200 * MIB
    costs, _ = race({"large": python(f"b'x' * {len(ballast)}"), "small": python("pass")}, rounds=1)
    assert costs["small"].peak < len(ballast) < costs["large"].peak


def test_a_failed_command_is_an_error_and_not_a_fast_time():
    with pytest.raises(RuntimeError, match="ZeroDivisionError"):
        race({"broken": python("1 / 0")})
