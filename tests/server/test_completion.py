import pytest

import classmark
from classmark.server.completion import complete

NAMES = ["Art", "Artists", "Modern art", "Heart", "Ärzte", "IL-6", "Influenza, Human", "中国经济"]


@pytest.fixture(scope="module")
def index():
    return classmark.train([(f"text {name}", name) for name in NAMES], "knn").index


@pytest.mark.parametrize(
    ("typed", "expected"),
    [
        ("art", ["Art", "Artists", "Modern art", "Heart"]),
        ("ARZ", ["Ärzte"]),
        ("il 6", ["IL-6"]),
        ("human infl", ["Influenza, Human"]),
        ("经济", ["中国经济"]),
        (".*", []),
        (" ", []),
    ],
)
def test_the_closest_spellings_come_first(index, typed, expected):
    assert [found["label"] for found in complete(index, typed, 10)] == expected
    assert [found["label"] for found in complete(index, typed, 2)] == expected[:2]


@pytest.mark.parametrize(
    ("typed", "matched"), [("high bl", "High Blood Pressure"), ("D006973", None), ("hypert", None)]
)
def test_a_label_is_found_by_synonym_id_or_name(reader, typed, matched):
    assert reader.get("/api/projects/medical/labels", params={"q": typed}).json()["labels"] == [
        {"label": "Hypertension", "uri": "D006973", "matched": matched, "documents": 19}
    ]


def test_a_label_comes_and_goes_with_its_documents(trained):
    model = classmark.load(trained("knn"))
    assert complete(model.index, "zebra", 5) == []
    model.add([classmark.Document("fins", ("Zebrafish",), "z")])
    assert [found["label"] for found in complete(model.index, "zebra", 5)] == ["Zebrafish"]
    model.remove("z")
    assert complete(model.index, "zebra", 5) == complete(model.index, "", 5) == []
