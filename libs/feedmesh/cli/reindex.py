"""The `feedmesh reindex` command."""

from pathlib import Path

import click
from rich.console import Console

from feedmesh.cli.connection import RPC_TIMEOUT_SECONDS, data_option, run_with_mesh
from feedmesh.rpc.mesh import Mesh
from feedmesh.v1.discovery_pb2 import ReindexDiscoveryRequest
from feedmesh.v1.operations_pb2 import SETTLE_STAGE_PUBLISHED, SettleRequest
from feedmesh.v1.search_pb2 import ReindexSearchRequest

_SEARCH_REINDEX_TIMEOUT_SECONDS = 7 * 86_400
_BATCH_TIMEOUT_SECONDS = 300


@click.command("reindex")
@data_option
def run_reindex_command(data_directory: Path | None) -> None:
    """Rebuild the search index, trends and interests from the database, while they keep serving."""

    async def rebuild_indexes(mesh: Mesh) -> None:
        # Checks that the search service is reachable; otherwise ReindexSearch would block for
        # _SEARCH_REINDEX_TIMEOUT_SECONDS.
        await mesh.call(SettleRequest(stage=SETTLE_STAGE_PUBLISHED), timeout=RPC_TIMEOUT_SECONDS, service="search")
        with Console(stderr=True).status("Rebuilding the search index") as status:
            search_response = await mesh.call(ReindexSearchRequest(), timeout=_SEARCH_REINDEX_TIMEOUT_SECONDS)
            cursor = examined_count = 0
            while True:
                status.update(f"Rebuilding tags and trends: {examined_count:,} of about {search_response.posts:,}")
                response = await mesh.call(ReindexDiscoveryRequest(cursor=cursor), timeout=_BATCH_TIMEOUT_SECONDS)
                cursor, examined_count = response.cursor, examined_count + response.examined
                if not cursor:
                    break
        click.echo(f"Posts and reposts reindexed: {search_response.posts:,}. Profiles: {search_response.profiles:,}.")

    run_with_mesh(data_directory, rebuild_indexes)
