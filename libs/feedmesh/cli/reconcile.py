"""The `feedmesh reconcile` command."""

from pathlib import Path

import click
from rich.console import Console

from feedmesh.cli.connection import data_option, run_with_mesh
from feedmesh.rpc.mesh import Mesh
from feedmesh.v1.counter_pb2 import ReconcileRequest

_BATCH_TIMEOUT_SECONDS = 120


@click.command("reconcile")
@data_option
def run_reconcile_command(data_directory: Path | None) -> None:
    """Recompute every post's counters from the database. Safe to run under live traffic."""

    async def reconcile_counters(mesh: Mesh) -> None:
        cursor = examined_count = corrected_count = 0
        with Console(stderr=True).status("Recounting") as status:
            while True:
                response = await mesh.call(ReconcileRequest(cursor=cursor), timeout=_BATCH_TIMEOUT_SECONDS)
                cursor = response.cursor
                examined_count += response.examined
                corrected_count += response.corrected
                status.update(f"Recounting: {examined_count:,} examined")
                if not cursor:
                    break
        click.echo(f"Posts and reposts examined: {examined_count:,}. Totals corrected: {corrected_count:,}.")

    run_with_mesh(data_directory, reconcile_counters)
