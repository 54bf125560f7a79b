import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from classmark.arrays.ranking import head, padded, score_at, top_k
from classmark.arrays.rows import Rows
from classmark.arrays.strings import Strings


def listed(ranking):
    rows = map(ranking.row, range(len(ranking)))
    return [list(zip(ids.tolist(), scores.tolist(), strict=True)) for ids, scores in rows]


@given(
    st.lists(st.text("aBé中", max_size=3), min_size=1, max_size=30),
    st.booleans(),
    st.integers(0, 35),
    st.sampled_from([-np.inf, 0, 1]),
    st.integers(0, 1000),
    st.sampled_from([5, 20]),
)
def test_best_equals_a_sort_by_score_name_and_id(names, named, limit, above, seed, count):
    draw = np.random.default_rng(seed)
    table = draw.choice([-np.inf, -1, -0.0, 0, 1, 1, 2.5], (count, len(names)))
    some = [draw.permutation(len(names))[: draw.integers(len(names) + 1)].tolist() for _ in table]
    sparse = Rows.of(some, len(names))
    sparse = sparse.with_values(table[sparse.row_of_entries(), sparse.ids])

    def expected(row, columns):
        entries = sorted((-row[c], names[c] if named else "", c) for c in columns if row[c] > above)
        return [(column, -score) for score, _, column in entries[:limit]]

    for scores, columns in [(table, [range(len(names))] * count), (sparse, some)]:
        found = top_k(scores, limit, Strings.of(names) if named else None, above)
        assert listed(found) == list(map(expected, table, columns))


def test_views_of_a_ranking():
    ranking = Rows([0, 3, 3, 4], [5, 1, 2, 7], [3, 2, 1, 9], 8)
    assert listed(head(ranking, 2)) == [[(5, 3), (1, 2)], [], [(7, 9)]]
    assert score_at(ranking, 1, -1).tolist() == [2, -1, -1]
    scores, ids = padded(ranking, 3)
    assert scores.tolist() == [[3, 2, 1], [0, 0, 0], [9, 0, 0]]
    assert ids.tolist() == [[5, 1, 2], [-1, -1, -1], [7, -1, -1]]
