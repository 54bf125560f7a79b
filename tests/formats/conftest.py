import pytest

from classmark.formats import limits
from classmark.formats.corpus import read


@pytest.fixture(scope="module")
def write(tmp_path_factory):
    """Writes text or bytes to a file of a given name, in a new folder."""

    def write(name, content):
        path = tmp_path_factory.mktemp("f") / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write


@pytest.fixture(scope="module")
def documents(write):
    return lambda name, content, **options: list(read(write(name, content), **options))


@pytest.fixture(scope="module")
def pairs(documents):
    return lambda *file, **options: [(d.text, d.labels) for d in documents(*file, **options)]


@pytest.fixture(params=[limits.BLOCK_BYTES, 23], ids=["one block", "tiny blocks"])
def any_block_size(request, monkeypatch):
    monkeypatch.setattr(limits, "BLOCK_BYTES", request.param)
    monkeypatch.setattr(limits, "XML_BYTES", request.param)
