import threading
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from classmark import SettingError
from classmark.kernels.ragged import joined
from classmark.runtime import chunking, pool
from classmark.runtime.arrays import offsets_of


def covered(spans):
    return [item for span in spans for item in range(span.start, span.stop)]


@given(st.integers(0, 500), st.integers(0, 600), st.integers(1, 8))
def test_spans_cover_each_item_once_within_the_limit(count, most, threads):
    with pool.using_threads(threads):
        spans = chunking.spans(count, most)
    assert covered(spans) == list(range(count))
    assert max(span.stop - span.start for span in spans) <= max(most, 1)


@given(st.lists(st.sampled_from([0, 0, 1, 9, 400])), st.integers(64, 2000), st.integers(1, 8))
def test_spans_by_cost_pass_the_limit_by_one_item_at_most(costs, most, threads):
    with pool.using_threads(threads):
        spans = chunking.spans_by_cost(offsets_of(costs) + 77, most)
    assert covered(spans) == list(range(len(costs)))
    assert all(a.stop == b.start for a, b in pairwise(spans))
    assert all(sum(costs[span][:-1]) <= most for span in spans)


@given(st.lists(st.integers(0, 9), min_size=1), st.sampled_from([(), (3,)]), st.integers(1, 5))
def test_joined_is_concatenate(sizes, shape, threads):
    arrays = [np.random.default_rng(at).random((size, *shape)) for at, size in enumerate(sizes)]
    with pytest.MonkeyPatch.context() as patch, pool.using_threads(threads):
        patch.setattr(chunking, "WORTH_THREADS", 4)
        np.testing.assert_array_equal(joined(arrays), np.concatenate(arrays))


def test_many_threads_share_a_small_batch_and_spare_a_wide_one():
    with pool.using_threads(64):
        assert len(chunking.spans(160, 512)) == 10
        assert len(chunking.shares(10**8)) == 64
        assert len(chunking.shares(10**8, least=10**7)) == 10
        assert len(chunking.shares(10**6, least=10**7)) == 1


def test_work_runs_side_by_side_in_order_and_does_not_nest():
    meeting = threading.Barrier(3, timeout=30)

    def work(item):
        meeting.wait()
        return item, pool.thread_count()

    with pool.using_threads(3):
        assert pool.parallel(work, range(6)) == [(item, 1) for item in range(6)]
        assert pool.thread_count() == 3


def test_an_error_reaches_the_caller_and_leaves_no_thread():
    before = set(threading.enumerate())
    with pool.using_threads(2), pytest.raises(ZeroDivisionError):
        pool.parallel(lambda item: 1 / item, [1, 0, 2])
    assert set(threading.enumerate()) <= before


def test_limits_nest():
    with pool.using_threads(5):
        with pool.using_threads(None):
            assert pool.thread_count() == 5
        with pytest.raises(SettingError), pool.using_threads(0):
            pass
        assert pool.thread_count() == 5


def test_each_thread_has_scratch_of_its_own():
    mine = pool.zeros(10, np.float32)
    with pool.using_threads(2):
        theirs = pool.parallel(lambda _: pool.zeros(10, np.float32), range(2))
    assert not any(np.shares_memory(mine, other) for other in theirs)
