import pytest
from tests.wire.rig import Host, Node


@pytest.fixture
def host(tmp_path):
    return Host(tmp_path / "host")


@pytest.fixture
def node(tmp_path):
    return Node(tmp_path / "node")
