"""Models saved in each format so far still open, predict the same and take updates."""

import json
import shutil
from pathlib import Path

import pytest
from updating import scores

import classmark
from classmark.store.folder import FORMAT, verify


@pytest.mark.parametrize("method", ["knn", "nb", "auto"])
@pytest.mark.parametrize("version", range(1, FORMAT + 1))
def test_a_frozen_model(version, method, tmp_path):
    shutil.unpack_archive(Path(__file__).with_name(f"format-{version}.zip"), tmp_path)
    frozen, folder = json.loads((tmp_path / "expected.json").read_text()), tmp_path / method
    queries = [classmark.Document(**fields) for fields in frozen["queries"]]
    verify(folder)
    model = classmark.load(folder)
    assert model.info()["changes"] == {"added": 1, "replaced": 0, "removed": 1, "corrections": 2}
    for kind, limit in {"ranked": 100, "decided": None}.items():
        wanted = [pytest.approx(row, abs=1e-4) for row in frozen["expected"][method][kind]]
        assert scores(model, queries, limit=limit) == wanted
    assert model.search("antivenom").ids == ["new"]
    with classmark.edit(folder) as model:
        model.add([("Gout in the great toe", "Gout")])
    assert classmark.load(folder).predict(["Gout in the great toe"], 1)[0][0].label == "Gout"
