import re
from dataclasses import fields
from pathlib import Path

import pytest

from classmark import SettingError
from classmark.settings.settings import SEARCH_DEFAULTS, Settings

PAGE = (Path(__file__).parents[2] / "docs" / "settings.md").read_text(encoding="utf-8")
SETTINGS = {setting.name: setting for setting in fields(Settings) if setting.metadata}


def test_the_page_lists_every_setting_with_its_default_and_choices():
    listing = PAGE.partition("## Defaults that differ")[0]
    rows = {key: row for key, *row in re.findall(r"^\| `(\w+)` \|(.*?)\|(.*)", listing, re.M)}
    assert set(rows) == set(SETTINGS)
    for key, (default, meaning) in rows.items():
        assert default.strip(" `") == str(SETTINGS[key].default).lower().removesuffix(".0")
        assert all(f"`{choice}`" in meaning for choice in SETTINGS[key].metadata["choices"])


def test_a_change_keeps_what_the_user_set_and_moves_the_defaults_that_follow():
    settings = Settings.of({"method": "knn", "idf": "plain", "weights": "a:2"})
    changed = settings.changed({"vote": "ridge"})
    assert (changed.idf, changed.weights, changed.k) == ("plain", settings.weights, 50)
    assert changed.changed({"method": "nb"}).tf == "raw"


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"method": "nb", "k": 3}, "no effect on nb"),
        ({"method": "bernoulli", "tf": "log"}, "no effect on bernoulli"),
        ({"method": "knn", "vote": "gausian"}, "Did you mean 'gaussian'"),
        ({"method": "knn", "vote": "ridge", "k": 5000}, "at most 2,000"),
        ({"method": "gis", "eta": 2}, "diverge"),
        ({"seed": "9" * 400}, "seed must be a whole number"),
        ({"kind": "table"}, "Unknown setting"),
        ({"weights": "age"}, "must read like"),
    ],
)
def test_mistakes(given, message):
    with pytest.raises(SettingError, match=message):
        Settings.of(given)


def test_a_collection_for_search_has_its_own_defaults():
    settings = Settings.of({"search_only": True})
    assert {key: getattr(settings, key) for key in SEARCH_DEFAULTS} == SEARCH_DEFAULTS
