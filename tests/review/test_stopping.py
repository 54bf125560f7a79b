from math import comb

import numpy as np
import pytest

from classmark.review.stopping import SIGNIFICANCE, p_value


def slowly(included, total):
    """Every window, with the fewest missed includes that leave recall below 95%."""
    found, unread = sum(included), total - len(included)
    missed = next(m for m in range(1, 99) if 100 * found < 95 * (found + m))
    if missed > unread:
        return 0.0

    def chance(n):
        drawn = sum(included[-n:])
        ways = (
            comb(missed + drawn, k) * comb(unread + n - missed - drawn, n - k)
            for k in range(drawn + 1)
        )
        return sum(ways) / comb(unread + n, n)

    return min(map(chance, range(1, len(included) + 1)))


@pytest.mark.parametrize("seed", range(30))
def test_the_p_value_is_the_smallest_over_all_windows(seed):
    generator = np.random.default_rng(seed)
    read = generator.integers(1, 120)
    included = generator.random(read) < np.linspace(generator.random(), 0, read)
    total = int(read + generator.integers(0, 60))
    assert p_value(included, total) == pytest.approx(slowly(included.tolist(), total))


def test_exactly_the_target_is_not_short_of_it():
    assert p_value(np.ones(19, bool), 20) == 0
    assert p_value(np.ones(18, bool), 19) == 1
    assert p_value(np.zeros(0, bool), 10) == 1


def test_under_a_weak_ranking_it_seldom_stops_short():
    generator, short, stops = np.random.default_rng(0), 0, []
    truth = np.arange(600) < 60
    for _ in range(100):
        included = truth[np.argsort(-(truth + generator.normal(size=600)))]
        stops.append(
            next(n for n in range(300, 601, 20) if p_value(included[:n], 600) < SIGNIFICANCE)
        )
        short += included[: stops[-1]].sum() < 57
    assert short <= 5
    assert np.mean(stops) < 580
