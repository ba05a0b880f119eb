import pytest

from feedmesh.dev.stack import Stack
from feedmesh.rpc.mesh import Mesh
from tests.harness.deployment import DEFAULT_ENV, Deployment


@pytest.fixture(scope="package")
async def scratch(tmp_path_factory):
    """A separate stack for destructive tests, which need not restore its state."""
    with Stack(tmp_path_factory.mktemp("scratch"), DEFAULT_ENV) as stack:
        async with Mesh(stack.settings) as mesh, Deployment(stack, mesh) as deployment:
            yield deployment
