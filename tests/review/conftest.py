import random

import pytest

import classmark
from classmark import Document

_TOPICS = {
    "include": "migraine triptan headache aura placebo trial relief dose",
    "exclude": "soil crop wheat harvest irrigation nitrogen field yield",
}
_COMMON = "study result method effect group data analysis report".split()  # noqa: SIM905


@pytest.fixture(scope="session")
def abstracts():
    """Gives labelled records, of which every tenth is an include."""

    def make(count, seed=0):
        generator, records = random.Random(seed), []
        for number in range(count):
            label = "include" if number % 10 == 9 else "exclude"
            words = generator.choices(_TOPICS[label].split(), k=4) + generator.choices(_COMMON, k=6)
            records.append(Document(" ".join(words), (label,), f"r{number}", f"Paper {number}"))
        return records

    return make


@pytest.fixture
def model():
    starts = [Document("migraine relief", ("include",), "a"), Document("soil", ("exclude",), "b")]
    return classmark.train(starts, "knn")
