import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from classmark.arrays import rows as module
from classmark.arrays.bundle import Bundle
from classmark.arrays.rows import Rows
from classmark.index.matrix import checked_rows
from classmark.runtime import chunking, pool
from classmark.runtime.arrays import offsets_of

seeds, sizes = st.integers(0, 2**32 - 1), st.sampled_from([0, 1, 2, 7, 40])


def sample(seed, count, width, ones=False):
    """Rows with their columns shuffled, and the same as a table."""
    draw = np.random.default_rng(seed)
    table = draw.choice([0, 0, 0, 1] if ones else [0, 0, 0, 0, -2, 1, 3], (count, width))
    ids = [draw.permutation(np.flatnonzero(row)) for row in table]
    values = [value for row, own in zip(table, ids, strict=True) for value in row[own]]
    flat = Rows.of(ids, width)
    return (flat if ones else flat.with_values(values)), table


def dense(rows):
    table = np.zeros((len(rows), rows.width))
    for row in range(len(rows)):
        ids, values = rows.row(row)
        assert len(set(ids.tolist())) == len(ids)
        table[row, ids] = values
    return table


def same(rows, table):
    np.testing.assert_array_equal(dense(rows), table)


@given(seeds, sizes, sizes, st.booleans())
def test_sums_and_views(seed, count, width, ones):
    rows, table = sample(seed, count, width, ones)
    assert rows.row_sums().tolist() == table.sum(1).tolist()
    assert rows.column_sums().tolist() == table.sum(0).tolist()
    assert rows.column_counts().tolist() == (table != 0).sum(0).tolist()
    assert rows.row_norms() == pytest.approx(np.linalg.norm(table, axis=1))
    assert rows.place_of_entries().tolist() == [i for n in (table != 0).sum(1) for i in range(n)]
    same(rows.transposed(), table.T)
    same(rows.where(rows.values > 0), table.clip(0))
    same(rows.with_width(width // 2), table[:, : width // 2])
    same(rows.slice(slice(count // 2, count)), table[count // 2 :])
    same(Rows.stored(Bundle(rows.arrays("x")), "x", width), table)
    same(checked_rows(rows.to_scipy()), table)
    chosen = np.random.default_rng(seed).integers(0, count or 1, 2 * count)
    same(rows.take(chosen), table[chosen])


@given(seeds, sizes, sizes, st.booleans(), st.booleans())
def test_joining_and_comparing(seed, count, width, ones, others):
    (a, first), (b, second) = (
        sample(seed, count, width, ones),
        sample(seed + 1, count, width, others),
    )
    same(Rows.concatenate([a, b, a]), np.vstack([first, second, first]))
    same(Rows.beside([a, b, b]).merged(), first + 2 * second)
    assert a.contains(b).tolist() == (first[b.row_of_entries(), b.ids] != 0).tolist()


@given(seeds, sizes, sizes, sizes, st.booleans(), st.integers(1, 3))
def test_products(seed, count, inner, width, ones, threads):
    (a, first), (b, second) = sample(seed, count, inner), sample(seed + 1, inner, width, ones)
    with pytest.MonkeyPatch.context() as patch, pool.using_threads(threads):
        patch.setattr(module, "_PRODUCTS_A_CHUNK", 200)
        same(a.times(b), first @ second)
    np.testing.assert_array_equal(a.times_dense(b), first @ second)
    half = inner // 2
    same(a.times(b.slice(slice(0, half))), first[:, :half] @ second[:half])


@given(seeds, sizes, sizes, st.booleans(), st.integers(2, 5))
def test_threads_share_the_plain_passes_and_change_nothing(seed, count, width, ones, threads):
    rows, _ = sample(seed, count, width, ones)
    draw = np.random.default_rng(seed)
    keep, chosen = draw.random(len(rows.ids)) < draw.random(), draw.integers(0, count or 1, count)

    def results():
        made = rows.transposed(), rows.where(keep), rows.take(chosen), Rows.concatenate([rows] * 3)
        return [rows.column_counts().tolist(), *(a.tolist() for own in made for a in own.parts)]

    alone = results()
    with pytest.MonkeyPatch.context() as patch, pool.using_threads(threads):
        patch.setattr(chunking, "WORTH_THREADS", 4)
        assert results() == alone


@given(seeds, sizes, sizes)
def test_unit_rows_and_the_longest(seed, count, width):
    rows, table = sample(seed, count, width)
    lengths = np.linalg.norm(table, axis=1, keepdims=True)
    np.testing.assert_allclose(dense(rows.unit()), table / np.maximum(lengths, 1e-9), rtol=1e-6)
    assert rows.longest == (table != 0).sum(1).max(initial=0)


@pytest.mark.parametrize("row", [-1, 3])
def test_a_row_that_is_not_there_is_refused(row):
    with pytest.raises(IndexError):
        sample(0, 3, 4)[0].take(np.array([0, row]))


def test_a_few_rows_of_a_large_table_of_ones():
    right, table = sample(0, 400, 9, ones=True)
    same(Rows([0, 2], [399, 7], [2, -1], 400).times(right), [2 * table[399] - table[7]])


def test_one_each_leaves_negative_ids_out():
    same(Rows.one_each(np.array([1, -1, 0]), 2), [[0, 1], [0, 0], [1, 0]])


def test_arrays_are_frozen_and_the_callers_are_not():
    offsets, values = offsets_of([1]), np.ones(1, np.float32)
    rows = Rows(offsets, [0], values, 1)
    assert not any(part.flags.writeable for part in rows.parts)
    assert offsets.flags.writeable and values.flags.writeable
