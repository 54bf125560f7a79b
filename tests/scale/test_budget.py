import mmap
import os
import sys
import tracemalloc

import numpy as np
import pytest
from command_line import runner, write_jsonl
from hypothesis import given
from hypothesis import strategies as st
from invented import answers, records

import classmark
from classmark.arrays import blockwise
from classmark.arrays.bundle import Bundle
from classmark.arrays.rows import Rows
from classmark.index import intake
from classmark.index.folds import Split
from classmark.rankers import negatives
from classmark.rankers.auto import schema
from classmark.rankers.auto.sources import label_names, linear
from classmark.runtime import spill

RECORDS = records(500)
QUERIES = [record["text"] for record in records(30, seed=1)]
WIDTH = 12


def room_for(entries, folder=None):
    return spill.using(entries * spill._BUDGET_AN_ENTRY, folder)


def plain(rows):
    return {name: array.tolist() for name, array in rows.arrays("").items()}, rows.width


@given(
    st.lists(st.lists(st.integers(0, WIDTH - 1), unique=True), min_size=1, max_size=30),
    st.booleans(),
    st.integers(1, 40),
    st.randoms(use_true_random=False),
)
def test_piles_agree_with_rows_in_memory(columns, valued, block, random):
    rows = Rows.of(columns, WIDTH)
    rows = rows.with_values(np.arange(len(rows.ids)) + 0.5) if valued and len(rows.ids) else rows
    order = np.array(random.sample(range(len(rows)), len(rows)))
    with room_for(block):
        assert plain(blockwise.transposed(rows)) == plain(rows.transposed())
        assert plain(blockwise.concat_spilling(blockwise.reordered(rows, order))) == plain(
            rows.take(order)
        )
        assert plain(blockwise.beside(rows, rows)) == plain(Rows.beside([rows, rows]))
        assert plain(blockwise.map_blocks(rows, lambda part, _: part)) == plain(rows)


def test_a_pile_holds_about_one_block_and_leaves_no_file(tmp_path):
    def part(number):
        return Rows([0, 50_000], np.arange(50_000), np.full(50_000, number), 50_000)

    tracemalloc.start()
    with room_for(100_000, tmp_path):
        rows = blockwise.concat_spilling(map(part, range(100)))
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < (rows.ids.nbytes + rows.values.nbytes) / 8
    assert rows.row_sums().tolist() == [50_000 * number for number in range(100)]
    assert os.name == "nt" or not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("method", "settings"),
    [(method, {}) for method in ("auto", "knn", "nb", "bernoulli", "complement", "linear")]
    + [("rocchio", {"clip": True}), ("rocchio", {"clip": False}), ("bernoulli", {"alpha": 0})],
)
def test_the_budget_changes_no_prediction(method, settings, tmp_path, monkeypatch):
    monkeypatch.setattr(intake, "SEGMENT_DOCUMENTS", 128)
    monkeypatch.setattr(negatives, "_MOST_EXAMPLES", 200)
    monkeypatch.setattr(negatives, "_DOCUMENTS_A_CHUNK", 128)
    monkeypatch.setattr(schema, "_READ_AT_ONCE", 90)
    monkeypatch.setattr(schema, "_SAMPLE", 180)
    monkeypatch.setattr(label_names, "_SAMPLE", 360)
    corpus = classmark.read(write_jsonl(tmp_path / "corpus.jsonl", RECORDS))
    roomy = classmark.train(corpus, method, **settings)
    monkeypatch.setattr(spill, "LEAST_BUDGET", 1)
    folders, start = [], spill.SpillFile.__init__
    monkeypatch.setattr(
        spill.SpillFile, "__init__", lambda t, dtype: start(t, dtype) or folders.append(t._folder)
    )
    tight = classmark.train(corpus, method, output=tmp_path / "m", memory=400_000, **settings)
    assert answers(tight, QUERIES) == answers(roomy, QUERIES)
    assert set(folders) == (set() if method == "knn" else {tmp_path / "m"})
    used = {bundle.path for bundle in tight.stored.bundles.values()}
    assert set((tmp_path / "m").glob("*.classmark")) == used


def test_a_large_corpus_relearns_only_its_rare_labels_after_the_fold(monkeypatch):
    pairs = [(record["text"], record["labels"]) for record in RECORDS]
    lessons, teach = [], linear._LinearTrainer.__call__
    monkeypatch.setattr(
        linear._LinearTrainer,
        "__call__",
        lambda *given: lessons.append(teach(*given)) or lessons[-1],
    )
    index = classmark.train(pairs).index
    fold, whole = lessons[-2:]
    sizes = index.label_rows.take(np.flatnonzero(~Split(index, 16_000).masks[-1])).column_counts()
    monkeypatch.setattr(linear, "_LARGE_CORPUS", 100)
    monkeypatch.setattr(linear, "_COMMON_LABEL", 20)
    classmark.train(pairs)
    common = sizes >= 20
    assert 0 < common.sum() < len(common)

    def table(lesson):
        weights = (
            Rows.stored(Bundle(lesson["trained.0"]), "weights", len(common)).to_scipy().toarray()
        )
        return np.vstack([weights, lesson["trained.0"]["biases"]])

    assert np.array_equal(table(lessons[-1]), np.where(common, table(fold), table(whole)))
    assert np.array_equal(lessons[-1]["sizes"]["documents"], whole["sizes"]["documents"])


def test_a_failure_while_spilling_leaves_nothing(tmp_path, monkeypatch):
    class FullDisk:
        def __init__(self, **_):
            pass

        def write(self, _):
            raise OSError(28, "No space left on device")

        def close(self):
            pass

    monkeypatch.setattr(spill, "LEAST_BUDGET", 1)
    monkeypatch.setattr(spill.tempfile, "TemporaryFile", FullDisk)
    pairs = [(record["text"], record["labels"]) for record in RECORDS]
    with pytest.raises(classmark.ClassmarkError, match=r"No space left on device\. Make room"):
        classmark.train(pairs, "nb", output=tmp_path / "m", memory=100_000)
    assert not list(tmp_path.iterdir())


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux releases pages")
def test_release_unmaps_pages_and_keeps_contents(tmp_path):
    def resident(array):
        with open("/proc/self/smaps") as lines:  # noqa: PTH123
            next(line for line in lines if line.startswith(f"{array.ctypes.data:x}-"))
            return next(int(line.split()[1]) for line in lines if line.startswith("Rss:"))

    with room_for(1, tmp_path), spill.SpillFile(np.int64) as tape:
        tape.append(np.arange(100_000))
        array = tape.array()
        private = np.frombuffer(mmap.mmap(-1, 4096, flags=mmap.MAP_PRIVATE), np.uint8)
        private[:] = 7
        spill.watch(private)
        assert array.sum() and resident(array) > 700
        spill.release()
        assert resident(array) == 0
        assert np.array_equal(array, np.arange(100_000)) and (private == 7).all()


@pytest.mark.parametrize(
    ("size", "expected"),
    [("4G", 4 << 30), ("1.5 GiB", 3 << 29), ("500mb", 500 << 20), (1 << 30, 1 << 30)],
)
def test_sizes_are_read_as_people_write_them(size, expected):
    assert spill.budget_of(size) == expected


@pytest.mark.parametrize("size", ["4", "lots", "1M", "-2G", ""])
def test_a_bad_size_is_refused_before_any_work(size, tmp_path, capsys):
    corpus = write_jsonl(tmp_path / "corpus.jsonl", RECORDS[:5])
    outcome = runner(capsys)("train", corpus, "-o", tmp_path / "m", f"--memory={size}")
    assert "such as 4G" in outcome.error()
    assert not (tmp_path / "m").exists()
