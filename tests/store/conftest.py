import numpy as np
import pytest

from classmark.arrays.bundle import Bundle
from classmark.store.folder import Writer


@pytest.fixture
def save():
    """Commit version n of a model: one bundle that is kept, and two that each version replaces."""

    def save(path, n):
        with Writer(path) as writer:
            kept = writer.current.bundles["kept"] if writer.current else Bundle({"n": np.arange(9)})
            streamed = writer.put(Bundle({"n": np.full(20_000, n)}))
            bundles = {"kept": kept, "streamed": streamed, "last": Bundle({"n": np.full(3, n)})}
            return writer.commit({"n": n}, bundles)

    return save


@pytest.fixture
def version():
    """Which version an opened model is, once every array has been seen to agree."""

    def version(stored):
        n = stored.meta["n"]
        assert np.array_equal(stored.bundles["kept"]["n"], np.arange(9))
        assert np.array_equal(stored.bundles["streamed"]["n"], np.full(20_000, n))
        assert np.array_equal(stored.bundles["last"]["n"], np.full(3, n))
        return n

    return version


@pytest.fixture
def path(tmp_path):
    return tmp_path / "a.model"
