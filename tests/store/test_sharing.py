import errno
import os
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import numpy as np
import pytest

from classmark.arrays.bundle import Bundle
from classmark.runtime import progress
from classmark.runtime.errors import ModelError
from classmark.store import folder as store
from classmark.store import lock
from classmark.store.folder import Writer, open_folder, verify

COUNT_UP = """
import sys
from classmark.store.folder import Writer
for _ in range(30):
    with Writer(sys.argv[1]) as writer:
        writer.commit({"n": writer.current.meta["n"] + 1 if writer.current else 1}, {})
"""


def test_writers_in_several_processes_lose_no_change(path):
    writers = [subprocess.Popen([sys.executable, "-c", COUNT_UP, path]) for _ in range(3)]
    assert [writer.wait() for writer in writers] == [0, 0, 0]
    assert open_folder(path).meta["n"] == 90


def test_a_second_writer_gives_up_with_a_message(path, save, version):
    with Writer(path) as writer, ThreadPoolExecutor(1) as pool:
        put = writer.put(Bundle({}))
        error = pool.submit(Writer(path, timeout=0.05).__enter__).exception()
        assert isinstance(error, ModelError)
        assert "Another writer" in str(error)
        assert put.path.exists()


def test_a_second_writer_waits_and_outlives_a_first_that_gives_up(path, save, version):
    waiting = threading.Event()
    listener = SimpleNamespace(note=lambda message: "Waiting" in message and waiting.set())
    with progress.listening(listener), ThreadPoolExecutor(1) as pool:
        with Writer(path):
            second = pool.submit(save, path, 2)
            assert waiting.wait(30)
            assert not second.done()
        second.result()
    assert version(verify(path)) == 2


def test_one_thread_may_nest_writers_under_any_name(path, tmp_path, save, version):
    save(path, 1)
    (tmp_path / "link").symlink_to(path)
    with Writer(path, timeout=0) as outer:
        early = outer.put(Bundle({"x": np.arange(3)}))
        assert version(outer.current) == 1
        save(tmp_path / "link", 2)
        assert version(outer.current) == 2
        outer.commit({}, {"early": early})
    assert verify(path).bundles["early"]["x"].tolist() == [0, 1, 2]


def test_puts_from_many_threads(path):
    with Writer(path) as writer, ThreadPoolExecutor(4) as pool:
        put = pool.map(writer.put, [Bundle({"n": np.full(9000, n)}) for n in range(20)])
        writer.commit({}, {str(n): bundle for n, bundle in enumerate(put)})
    assert [bundle["n"][-1] for bundle in verify(path).bundles.values()] == list(range(20))


def test_a_reader_keeps_its_snapshot(path, save, version):
    save(path, 1)
    reader = open_folder(path)
    save(path, 2)
    assert not reader.bundles["last"].path.exists()
    assert version(reader) == 1


def test_a_reader_of_a_small_model_outlives_the_overwriting_of_its_files(path, save, version):
    saved, opened = save(path, 1), open_folder(path)
    for file in path.iterdir():
        file.write_bytes(b"")
    assert version(saved) == version(opened) == 1


@pytest.fixture(params=[errno.ENOSYS, errno.ENOLCK])
def no_flock(request, monkeypatch):
    def unsupported(*_):
        raise OSError(request.param, "No locks")

    monkeypatch.setattr(pytest.importorskip("fcntl"), "flock", unsupported)
    monkeypatch.setattr(lock, "LEASE_SECONDS", 1.0)


@pytest.mark.parametrize("leftover", ["lock", "lease", "empty lease"])
def test_without_flock_a_leftover_file_blocks_no_writer(path, save, version, no_flock, leftover):
    save(path, 1)
    with Writer(path):
        lease = (path / lock.LEASE).read_bytes()
    (path / "classmark.lock").touch()
    if leftover != "lock":
        (path / lock.LEASE).write_bytes(lease * (leftover == "lease"))
        os.utime(path / lock.LEASE, (0, 0))
    with Writer(path, timeout=10):
        save(path, 2)
    assert version(verify(path)) == 2


def test_without_flock_writers_still_exclude_each_other(path, save, version, no_flock):
    save(path, 1)
    with Writer(path) as writer, ThreadPoolExecutor(1) as pool:
        assert "Another writer" in str(pool.submit(Writer(path, timeout=0.1).__enter__).exception())
        (path / lock.LEASE).unlink()  # As a writer does that finds the lease expired.
        pool.submit(save, path, 2).result()
        with pytest.raises(ModelError, match="took over"):
            writer.commit({}, {})
    assert version(verify(path)) == 2


def test_a_commit_between_reading_the_manifest_and_the_files(path, save, version, monkeypatch):
    save(path, 1)

    def overtaken(folder):
        monkeypatch.undo()
        manifest = store.read_manifest(folder)
        save(path, 2)
        return manifest

    monkeypatch.setattr(store, "read_manifest", overtaken)
    assert version(open_folder(path)) == 2


@pytest.mark.parametrize("read", [open_folder, verify])
def test_readers_during_writes_see_whole_versions_in_order(path, save, version, read):
    save(path, 0)
    seen = [0]
    with ThreadPoolExecutor(1) as pool:
        writes = [pool.submit(save, path, n) for n in range(1, 21)]
        while not writes[-1].done():
            seen.append(version(read(path)))
    assert [write.result().meta["n"] for write in writes] == list(range(1, 21))
    assert seen == sorted(seen)
    assert version(read(path)) == 20
