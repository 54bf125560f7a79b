import functools
import shutil

import pytest
from command_line import runner
from updating import EXAMPLES, examples

import classmark


@pytest.fixture
def run(capsys):
    return runner(capsys)


@pytest.fixture(scope="session")
def _trained(tmp_path_factory):
    @functools.cache
    def trained(method):
        folder = tmp_path_factory.mktemp("trained") / method
        vocabulary = EXAMPLES / "vocabulary.tsv"
        classmark.train(examples("train"), method, vocabulary=vocabulary, output=folder)
        return folder

    return trained


@pytest.fixture
def folder_of(_trained, tmp_path):
    """A method's model of the examples, in a folder of this test's own."""
    return lambda method: shutil.copytree(_trained(method), tmp_path / method)
