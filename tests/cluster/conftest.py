import pytest
from command_line import runner
from dask_cluster import Processes

distributed = pytest.importorskip("distributed")


@pytest.fixture(scope="package")
def processes(tmp_path_factory):
    with Processes(tmp_path_factory.mktemp("dask")) as started:
        yield started


@pytest.fixture(scope="package")
def client(processes):
    with distributed.Client(processes.start(workers=2), set_as_default=False) as connected:
        connected.wait_for_workers(2, timeout=120)
        yield connected


@pytest.fixture
def address(client):
    return client.scheduler.address


@pytest.fixture
def run(capsys):
    return runner(capsys)
