"""The `feedmesh explain` command."""

from pathlib import Path

import click

from feedmesh.cli.accounts import find_account, format_handle
from feedmesh.cli.connection import RPC_TIMEOUT_SECONDS, data_option, run_with_mesh
from feedmesh.core.ids import MAX_INT64
from feedmesh.rpc.mesh import Mesh
from feedmesh.v1.fanout_pb2 import Route
from feedmesh.v1.feed_pb2 import Exclusion, ExplainFeedRequest


@click.command("explain")
@click.argument("viewer")
@click.argument("post_id", metavar="POST", type=click.IntRange(1, MAX_INT64))
@data_option
def run_explain_command(viewer: str, post_id: int, data_directory: Path | None) -> None:
    """Explain why a post is, or is not, in a home feed. VIEWER is an id or a username, and POST an id."""

    async def explain_post(mesh: Mesh) -> None:
        account = await find_account(mesh, viewer)
        response = await mesh.call(
            ExplainFeedRequest(viewer_id=account.user_id, post_id=post_id), timeout=RPC_TIMEOUT_SECONDS
        )
        if response.in_home:
            click.echo(
                f"Post {post_id} is in the home feed of {format_handle(account)} ({Route.Name(response.route)})."
            )
        else:
            rule = Exclusion.Name(response.exclusion)
            click.echo(f"Post {post_id} is not in the home feed of {format_handle(account)} ({rule}).")
        click.echo(response.explanation)

    run_with_mesh(data_directory, explain_post)
