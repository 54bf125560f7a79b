import numpy as np
import pytest

from classmark.analysis.document import Batch, Document
from classmark.analysis.table import Cells
from classmark.arrays.lexicon import Lexicon
from classmark.settings.settings import Settings

VALUES = {
    "size": [None, 0.5, 3.0],
    "code": [None, 0.0, -0.0, -1.0, 1.0, 2.5, *map(float, range(10, 300))],
    "flag": [None, None, 0.0, -0.0, -1.0, 1.0],
    "name": [None, None, "é", "a, b"],
}


def spelled(name, value):
    return f"{name}={value if isinstance(value, str) else format(value + 0.0, 'g')}"


@pytest.mark.parametrize(
    ("numeric", "categorical"),
    [([], ["flag", "name"]), (["size"], ["code", "name", "flag"]), (["size"], [])],
)
def test_terms_and_texts_are_those_of_each_cell(numeric, categorical):
    random = np.random.default_rng(0)
    rows = [{k: own[random.integers(len(own))] for k, own in VALUES.items()} for _ in range(400)]
    settings = Settings.of({"method": "knn"}).for_table(numeric, categorical)

    def cells(rows):
        return Cells(Batch.of([Document(attributes=row) for row in rows]), settings)

    def filled(row, names):
        return [spelled(name, row[name]) for name in names if row[name] is not None]

    assert list(cells(rows).texts()) == [", ".join(filled(r, numeric + categorical)) for r in rows]
    lexicon, _ = cells(rows[:100]).count(Lexicon(), grow=True)
    known = {term for row in rows[:100] for term in filled(row, categorical)}
    assert sorted(lexicon.strings()) == sorted([*numeric, *known])
    counts = cells(rows).count(lexicon)[1]
    for place, row in enumerate(rows):
        expected = numeric + [term for term in filled(row, categorical) if term in known]
        assert [lexicon[term] for term in counts.row(place)[0].tolist()] == expected
