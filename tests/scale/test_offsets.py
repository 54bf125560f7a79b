"""Offsets past 2^31 and 2^32, in sparse files of which only the last page is ever touched."""

import sys

import numpy as np
import pytest
from xxhash import xxh3_64_hexdigest, xxh3_64_intdigest

from classmark.arrays import blockwise
from classmark.arrays.bundle import Bundle
from classmark.arrays.rows import Rows
from classmark.arrays.strings import Strings
from classmark.cluster.shared import Payload
from classmark.index.postings import Postings
from classmark.rankers.negatives import Examples
from classmark.rankers.svm import SvmParams, train_svm
from classmark.runtime import chunking
from classmark.runtime.arrays import offsets_of
from classmark.store.bundle_file import BLOCK, DamageError, MappedBundle

pytestmark = [
    pytest.mark.skipif(sys.platform == "win32", reason="files there are not sparse by default"),
    pytest.mark.parametrize("far", [2**31 + 5, 2**32 + 5]),
]

#: Row 0 is empty here, and in `distant` it is billions of entries long. No test reads it.
NEAR = Rows([0, 0, 2, 5, 6], [0, 1, 1, 2, 3, 3], [0.6, 0.8, 0.5, 0.5, 0.7, 1], 4)
REAL = np.array([3, 1, 2])


def ending_with(path, far, tail):
    with path.open("wb") as file:
        file.seek(far * tail.itemsize)
        file.write(tail.tobytes())
    return np.memmap(path, tail.dtype, "r")


@pytest.fixture
def distant(far, tmp_path):
    ids = ending_with(tmp_path / "ids", far, NEAR.ids)
    values = ending_with(tmp_path / "values", far, NEAR.values)
    return Rows(np.append(0, NEAR.offsets[1:] + far), ids, values, NEAR.width)


def plain(rows):
    return [part.tolist() for part in rows.parts]


def test_rows_are_taken_and_multiplied(distant):
    assert plain(distant.take(REAL)) == plain(NEAR.take(REAL))
    assert plain(distant.slice(slice(1, 4))) == plain(NEAR.slice(slice(1, 4)))
    assert plain(blockwise.concat_spilling(blockwise.reordered(distant, REAL))) == plain(
        NEAR.take(REAL)
    )
    left = Rows.of([[1, 2], [3]], 4)
    assert plain(left.times(distant)) == plain(left.times(NEAR))
    assert np.array_equal(left.times_dense(distant), left.times_dense(NEAR))


def test_the_solver_reads_distant_examples(distant):
    examples = Examples(Rows.of([[1]], 4), Rows.of([[2, 3]], 4), 3, np.array([1, 2, 1, 2]))
    found, expected = (train_svm(v, examples, SvmParams.for_text(1)) for v in (distant, NEAR))
    assert len(expected[0].ids)
    assert (plain(found[0]), found[1]) == (plain(expected[0]), expected[1])


def test_search_scores_distant_documents(distant):
    postings = Postings(
        Bundle(distant.arrays("counts")), Bundle({"row_weights": distant.values}), 4
    )
    scored = postings.rescored(Rows([0, 2], [1, 3], [1, 2], 4), Rows.of([REAL], 4))
    assert scored.values == pytest.approx([2, 0.8, 1.9])


def test_strings_are_taken(far, tmp_path):
    data = ending_with(tmp_path / "text", far, np.frombuffer("onetwö".encode(), np.uint8))
    strings = Strings(data, [0, far, far + 3, far + 7])
    assert [strings[1], *strings.take(np.array([2, 1]))] == ["one", "twö", "one"]


def test_running_totals_and_spans_do_not_wrap(far):
    running = offsets_of(np.full(far // 2**20 + 2, 2**20, np.int32))
    assert running[-1] == (len(running) - 1) * 2**20 > far
    costs = [
        running[span.stop] - running[span.start] for span in chunking.spans_by_cost(running, 2**26)
    ]
    assert sum(costs) == running[-1] and max(costs) <= 2**26 + 2**20


def test_a_stored_array_is_found_and_checked(far, tmp_path):
    blocks = far // BLOCK + 1
    last = np.arange(BLOCK // 8)
    checksums = np.zeros(blocks + 1, "<u8")
    checksums[-1] = xxh3_64_intdigest(last.tobytes())
    footer, end = checksums.tobytes(), (blocks + 1) * BLOCK
    ending_with(tmp_path / "file", blocks * BLOCK, np.frombuffer(last.tobytes() + footer, np.uint8))
    arrays = {"last": ("<i8", [len(last)], blocks * BLOCK), "all": ("|u1", [end], 0)}
    entry = {"file": "file", "size": end + len(footer), "footer": end, "arrays": arrays}
    bundle = MappedBundle(tmp_path, entry | {"checksum": xxh3_64_hexdigest(footer)})
    assert np.array_equal(Payload.of(bundle, None).open()["last"], last)
    assert bundle.partly("all", [end - 8], [end])[-8] == last[-1] % 256
    # The block before the last has a wrong checksum.
    with pytest.raises(DamageError, match=f"byte {(blocks - 1) * BLOCK:,}"):
        bundle.partly("all", [far], [far + 1])
