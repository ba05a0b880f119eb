"""The `feedmesh export` command."""

import asyncio
import signal
import tempfile
from itertools import filterfalse
from pathlib import Path

import click

from feedmesh.cli.connection import RPC_TIMEOUT_SECONDS, data_option, run_with_mesh
from feedmesh.cli.signals import cancel_on_signals, is_signal_ignored
from feedmesh.core.errors import AccountNotFoundError
from feedmesh.core.ids import MAX_INT64
from feedmesh.importer.exporter import export_rows
from feedmesh.importer.kinds import KINDS
from feedmesh.rpc.mesh import Mesh
from feedmesh.v1.profile_transfer_pb2 import FindAccountsRequest


@click.command("export")
@click.argument("output_directory", metavar="DIRECTORY", type=click.Path(file_okay=False, path_type=Path))
@data_option
@click.option(
    "--account", "account_id", type=click.IntRange(1, MAX_INT64), metavar="ID", help="Export only this account's rows."
)
def run_export_command(output_directory: Path, data_directory: Path | None, account_id: int | None) -> None:
    """Export all data to a new directory, as a JSON Lines file for each kind of row.

    `feedmesh import all DIRECTORY` reads it. It is created atomically, and only its owner may read it.
    """
    if output_directory.exists() and any(output_directory.iterdir()):
        raise click.UsageError(f"{output_directory} is not empty")

    async def export_all_kinds(mesh: Mesh) -> None:
        cancel_on_signals(filterfalse(is_signal_ignored, (signal.SIGTERM, signal.SIGHUP, signal.SIGQUIT)))
        request = FindAccountsRequest(user_ids=[account_id] if account_id else [])
        if (await mesh.call(request, timeout=RPC_TIMEOUT_SECONDS)).missing_ids:
            raise AccountNotFoundError(request.user_ids[0])
        target_directory = output_directory.resolve()
        target_directory.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(
            prefix=f"{target_directory.name}.partial-", dir=target_directory.parent
        ) as partial_directory:
            # Referenced kinds are exported last, so that their files include the rows created during the export.
            for name, kind in reversed(KINDS.items()):
                row_count = 0
                with Path(partial_directory, f"{name}.jsonl").open("w", encoding="utf-8") as file:
                    async for lines in export_rows(mesh, kind, account_id or 0):
                        file.writelines(lines)
                        row_count += len(lines)
                click.echo(f"{row_count:>11,}  {name}")
            Path(partial_directory).replace(target_directory)

    try:
        run_with_mesh(data_directory, export_all_kinds)
    except asyncio.CancelledError:
        raise click.ClickException("the export was terminated by a signal, and its files were deleted") from None
