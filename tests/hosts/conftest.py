import socket

import pytest

from tests.hosts.models import Model


@pytest.fixture
def set_up(tmp_path):
    """Gives an agent a new home, without memoryd."""
    assert [name for _, name in socket.if_nameindex()] == ["lo"], "Run these with `make test-hosts`."
    agents = []
    with Model() as model:

        def one(kind):
            agents.append(kind(tmp_path / str(len(agents)), model))
            return agents[-1]

        yield one
        model.shutdown()
    for agent in agents:
        agent.memoryd("stop")
