"""Starts an additional replica of a service with its own settings, and reads services' metrics."""

import asyncio
import urllib.request
from contextlib import asynccontextmanager

from prometheus_client.parser import text_string_to_metric_families

from feedmesh.rpc.mesh import Mesh
from feedmesh.v1.operations_pb2 import GetStatusRequest
from tests.harness.replica import find_free_address, run_replica


@asynccontextmanager
async def start_replica(deployment, name, env={}, **settings):  # noqa: B006
    """Yields a function that creates a Mesh to the replica, and takes the caller's settings as keyword arguments."""
    address = find_free_address()

    def create_mesh(shed=False, **caller_settings):
        return Mesh(
            deployment.stack.settings.model_copy(update={f"{name}_address": address} | caller_settings), shed=shed
        )

    create_mesh.address = address
    settings_env = {f"FEEDMESH_{field.upper()}": str(value) for field, value in settings.items()}
    async with run_replica(deployment.stack, name, address, deployment.env | settings_env | env):
        yield create_mesh


async def scrape_metrics(mesh, name):
    """Returns the samples of a service's Prometheus endpoint."""
    url = (await mesh.call(GetStatusRequest(), service=name)).metrics_url
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    text = await asyncio.to_thread(lambda: opener.open(url, timeout=30).read().decode())
    return [sample for family in text_string_to_metric_families(text) for sample in family.samples]


async def read_metrics(mesh, name, metric, **labels):
    return sum(
        sample.value
        for sample in await scrape_metrics(mesh, name)
        if sample.name == metric and labels.items() <= sample.labels.items()
    )
