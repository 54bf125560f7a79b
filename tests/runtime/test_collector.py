import gc

import pytest

from classmark.runtime import collector


def test_it_resumes_after_an_error():
    with pytest.raises(KeyError), collector.paused():
        assert not gc.isenabled()
        raise KeyError
    assert gc.isenabled()


def test_a_collector_that_was_off_stays_off():
    with collector.paused():
        with collector.paused():
            pass
        assert not gc.isenabled()
