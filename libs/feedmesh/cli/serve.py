"""The `feedmesh serve` command."""

import click

from feedmesh.rpc.settings import SERVICES
from feedmesh.runtime.process import run_service


@click.command("serve", epilog=f"NAME is one of {', '.join(SERVICES)}, gateway.")
@click.argument("name", type=click.Choice((*SERVICES, "gateway")), metavar="NAME")
def run_serve_command(name: str) -> None:
    """Run one service against the servers that the FEEDMESH_* variables specify."""
    if name == "gateway":
        # The import is lazy, so that the other services do not load the HTTP and JWT libraries.
        from feedmesh.gateway import server

        server.run_gateway()
    else:
        run_service(name)
