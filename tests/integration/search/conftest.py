import os
import shutil
from types import SimpleNamespace

import pytest

from feedmesh.dev.stack import Stack
from feedmesh.rpc.mesh import Mesh
from tests.harness.deployment import DEFAULT_ENV, Deployment
from tests.integration.search import opensearch

OPENSEARCH = os.environ.get("TEST_OPENSEARCH")

if OPENSEARCH:

    @pytest.fixture(scope="module")
    async def engine(tmp_path_factory):
        with opensearch.run_node(shutil.which(OPENSEARCH)) as url:
            env = DEFAULT_ENV | {"FEEDMESH_OPENSEARCH_URL": url}
            with Stack(tmp_path_factory.mktemp("search"), env) as stack:
                async with Mesh(stack.settings) as mesh, Deployment(stack, mesh, env) as deployment:
                    yield SimpleNamespace(
                        deployment=deployment,
                        url=url,
                        delete_index=lambda: opensearch.send_request(f"{url}/feedmesh-1", "DELETE"),
                    )

else:

    @pytest.fixture(scope="module")
    def engine(deployment):
        """A deployment with the search engine under test, and a function that deletes its index."""
        return SimpleNamespace(
            deployment=deployment, delete_index=lambda: shutil.rmtree(deployment.stack.data / "search")
        )
