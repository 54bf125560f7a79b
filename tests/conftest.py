import os
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=50, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def data():
    """The folder of real corpora."""
    folder = os.environ.get("CLASSMARK_DATA")
    if not folder or not Path(folder).is_dir():
        pytest.skip("set CLASSMARK_DATA to the folder of real corpora")
    return Path(folder).resolve()
