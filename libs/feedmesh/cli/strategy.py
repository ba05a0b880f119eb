"""The `feedmesh strategy` command."""

from pathlib import Path

import click

from feedmesh.cli.connection import RPC_TIMEOUT_SECONDS, data_option, run_with_mesh
from feedmesh.rpc.mesh import Mesh
from feedmesh.v1.fanout_pb2 import GetStrategyRequest, SetStrategyRequest


@click.command("strategy")
@click.argument("name", required=False)
@click.option("--reset", is_flag=True, help="Return to FEEDMESH_STRATEGY.")
@data_option
def run_strategy_command(name: str | None, reset: bool, data_directory: Path | None) -> None:
    """Show or switch the delivery strategy. NAME is hybrid, hybrid-active, active, push or pull."""
    if name and reset:
        raise click.UsageError("NAME and --reset are mutually exclusive")

    async def update_and_show_strategy(mesh: Mesh) -> None:
        if name or reset:
            await mesh.call(SetStrategyRequest(strategy=name or ""), timeout=RPC_TIMEOUT_SECONDS)
        response = await mesh.call(GetStrategyRequest(), timeout=RPC_TIMEOUT_SECONDS)
        origin = "overrides FEEDMESH_STRATEGY until --reset" if response.overridden else "from FEEDMESH_STRATEGY"
        click.echo(f"{response.strategy} ({origin})")

    run_with_mesh(data_directory, update_and_show_strategy)
