"""The `feedmesh settle` command."""

from pathlib import Path

import click

from feedmesh.cli.connection import data_option, run_with_mesh


@click.command("settle")
@data_option
@click.option("--timeout", type=click.IntRange(1, 86_400), default=600, show_default=True, help="Timeout in seconds.")
def run_settle_command(data_directory: Path | None, timeout: int) -> None:
    """Wait until all pending events have been processed."""
    run_with_mesh(data_directory, lambda mesh: mesh.settle(timeout=timeout))
    click.echo("Settled.")
