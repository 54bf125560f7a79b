import numpy as np
import pytest

import classmark
from classmark import InputError, SettingError
from classmark.index.spaces import dense_block

PEOPLE = [{"age": a, "income": i} for a, i in [(35, 76000), (36, 80000), (70, 79000)]]
RANGES = "age:0..100,income:0..200000"
ROWS = [({"age": 20, "region": "north"}, "a"), ({"age": 60, "region": "south"}, "b")]


def test_scaling_changes_the_nearest_neighbour():
    index = classmark.train(zip(PEOPLE, "abc", strict=True), ranges=RANGES).index
    expected = np.array([(0.35, 0.38), (0.36, 0.40), (0.70, 0.395)])
    assert dense_block(index.vectors()) == pytest.approx(expected)
    others = [(PEOPLE[0], "first"), (PEOPLE[2], "third")]
    stated = {"ranges": {"age": (0, 100), "income": (0, 200_000)}}
    for settings, nearest in [({"scale": "none"}, "third"), (stated, "first")]:
        model = classmark.train(others, "knn", k=1, **settings)
        assert model.predict([PEOPLE[1]])[0][0].label == nearest


def test_ranges_stay_through_updates_until_a_refit():
    model = classmark.train(ROWS, "knn")
    model.add([({"age": 100, "region": "west"}, "c")])
    assert sorted(dense_block(model.index.vectors())[:, 0]) == [0, 1, 2]
    model.refit()
    assert sorted(dense_block(model.index.vectors())[:, 0]) == [0, 0.5, 1]


def test_a_missing_number_is_the_mean_and_a_category_counts_as_a_whole_range():
    model = classmark.train([*ROWS, ({"age": None, "region": None}, "c")], "knn")
    first, second, third = dense_block(model.index.vectors())
    assert third.tolist() == [0.5, 0, 0]
    assert np.square(first - second).sum() == pytest.approx(2)
    assert list(model.index.strings("text", np.arange(3)))[::2] == ["age=20, region=north", ""]


def test_auto_becomes_a_plain_method():
    assert classmark.train(ROWS, "auto").settings.method == "knn"
    only = [({"region": row["region"]}, label) for row, label in ROWS]
    assert classmark.train(only, "auto").settings.method == "categorical"


@pytest.mark.parametrize(
    ("corpus", "query", "message"),
    [
        (ROWS, [{"age": 3}], "no column 'region'"),
        (ROWS, [{"agee": 3, "region": "north"}], "Did you mean 'agee'"),
        (ROWS, [{"age": "old", "region": "north"}], "'old' in column 'age' is not a number"),
        (ROWS, [{"age": 1e30, "region": "north"}], "past the limit"),
        (ROWS, np.ones((1, 2)), "no column 'age'"),
        (ROWS, ["some text"], "this model is for a table"),
        ([("some text", "a")], [ROWS[0][0]], "this model is for text"),
        ([(np.ones(3), "a")], np.ones((1, 4)), "have 4 values"),
    ],
)
def test_rows_that_do_not_fit(corpus, query, message):
    model = classmark.train(corpus, "knn")
    with pytest.raises(InputError, match=message):
        model.predict(query)


@pytest.mark.parametrize(
    ("corpus", "settings", "error", "message"),
    [
        (ROWS, {"ranges": "aeg:0..1"}, SettingError, "Did you mean 'age'"),
        (ROWS, {"ranges": "age:9..1"}, SettingError, "from low to high"),
        (ROWS, {"weights": "age:-1"}, SettingError, "none below 0"),
        (ROWS, {"weights": "age:0,region:0"}, SettingError, "remove every feature"),
        (ROWS, {"weights": "size:1"}, SettingError, "no column 'size'"),
        (ROWS, {"stem": False}, SettingError, "no effect on a table"),
        ([("text", "a")], {"scale": "none"}, SettingError, "no effect on text"),
        ([("text", "a")], {"method": "categorical"}, InputError, "Use nb for text"),
        ([({"x": -1}, "a")], {"method": "nb"}, InputError, "is negative"),
    ],
)
def test_training_that_cannot_work(corpus, settings, error, message):
    with pytest.raises(error, match=message):
        classmark.train(corpus, **settings)


@pytest.mark.parametrize("method", ["knn", "rocchio", "gis"])
def test_one_row_of_numbers_is_enough(method):
    model = classmark.train([(np.array([3.0, 4.0]), "only")], method)
    assert [s.label for s in model.predict(np.array([[5.0, 1.0]]))[0]] == ["only"]


@pytest.mark.parametrize("method", ["knn", "rocchio", "gis"])
def test_a_column_of_many_categories(method):
    rows = [({"town": f"t{n % 90}", "size": n % 2 + n / 999}, f"c{n % 2}") for n in range(180)]
    found = classmark.train(rows, method).predict([row for row, _ in rows])
    assert [prediction[0].label for prediction in found] == [label for _, label in rows]
