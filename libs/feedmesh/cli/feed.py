"""The `feedmesh feed` command."""

from pathlib import Path

import click
from google.protobuf.json_format import MessageToJson

from feedmesh.cli.accounts import find_account
from feedmesh.cli.connection import RPC_TIMEOUT_SECONDS, data_option, run_with_mesh
from feedmesh.cli.page_renderer import print_page
from feedmesh.rpc.mesh import Mesh
from feedmesh.v1.feed_pb2 import GetHomeFeedRequest


@click.command("feed")
@click.argument("user")
@data_option
@click.option("--json", "as_json", is_flag=True, help="Print the GetHomeFeed response as JSON.")
@click.option("--page-size", type=click.IntRange(1, 100), default=20, show_default=True, help="Items to show.")
@click.option("--page-token", default="", metavar="TOKEN", help="Continue after an earlier page.")
def run_feed_command(user: str, data_directory: Path | None, as_json: bool, page_size: int, page_token: str) -> None:
    """Print a page of a home feed. USER is an id or a username."""

    async def show_page(mesh: Mesh) -> None:
        viewer = await find_account(mesh, user)
        request = GetHomeFeedRequest(viewer_id=viewer.user_id, page_size=page_size, page_token=page_token)
        page = await mesh.call(request, timeout=RPC_TIMEOUT_SECONDS)
        if as_json:
            click.echo(MessageToJson(page, preserving_proto_field_name=True, always_print_fields_with_no_presence=True))
            return
        print_page(viewer, page)
        if page.next_page_token:
            click.echo(f"More: --page-token={page.next_page_token}")

    run_with_mesh(data_directory, show_page)
