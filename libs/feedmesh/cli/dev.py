"""The `feedmesh dev` command."""

import asyncio
import os
import shlex
import signal
import sys
from contextlib import suppress
from pathlib import Path

import click

from feedmesh.cli.accounts import find_account
from feedmesh.cli.connection import RPC_TIMEOUT_SECONDS
from feedmesh.cli.page_renderer import print_page
from feedmesh.cli.signals import cancel_on_signals, is_signal_ignored
from feedmesh.dev.data_directory import DEFAULT_DATA_DIRECTORY, DataDirectory
from feedmesh.dev.demo import seed_demo_accounts
from feedmesh.dev.gateway import get_console_url
from feedmesh.dev.manifest import Manifest
from feedmesh.dev.supervisor import run_stack
from feedmesh.gateway.settings import DEMO_USERNAME
from feedmesh.rpc.mesh import Mesh
from feedmesh.runtime.process import check_settings
from feedmesh.v1.feed_pb2 import GetHomeFeedRequest


@click.command("dev")
@click.option(
    "--data",
    "data_directory",
    type=click.Path(file_okay=False, path_type=Path),
    default=DEFAULT_DATA_DIRECTORY,
    show_default=True,
    metavar="DIR",
    help="The directory for the data, logs and stack.json.",
)
@click.option("--free-ports", is_flag=True, help="Listen on any free ports, not the default ones.")
@click.option("--demo", is_flag=True, help="Add a few accounts and posts, and print a feed.")
def run_dev_command(data_directory: Path, free_ports: bool, demo: bool) -> None:
    """Run the whole stack on loopback, with private stores, until stopped."""
    check_settings()
    # The stores' files contain private posts. The child processes inherit this umask.
    os.umask(0o077)
    with suppress(asyncio.CancelledError):
        asyncio.run(_run_until_signal(DataDirectory(data_directory.resolve()), free_ports=free_ports, demo=demo))
    _print_status("Stopped.")


async def _run_until_signal(directory: DataDirectory, *, free_ports: bool, demo: bool) -> None:
    hangup_signals = [] if is_signal_ignored(signal.SIGHUP) else [signal.SIGHUP]
    cancel_on_signals([signal.SIGINT, signal.SIGTERM, *hangup_signals])
    _print_status(f"Starting Feedmesh in {directory.root}")
    async with run_stack(directory, free_ports=free_ports, log_message=_print_status) as supervisor:
        reader_id = await _show_demo(supervisor.manifest) if demo else None
        supervisor.publish_manifest()
        _print_instructions(directory, supervisor.manifest, reader_id)
        await asyncio.Event().wait()


async def _show_demo(manifest: Manifest) -> int:
    async with Mesh(manifest.build_settings()) as mesh:
        reader = await find_account(mesh, str(await seed_demo_accounts(mesh)))
        page = await mesh.call(GetHomeFeedRequest(viewer_id=reader.user_id), timeout=RPC_TIMEOUT_SECONDS)
    click.echo()
    print_page(reader, page)
    return reader.user_id


def _print_instructions(directory: DataDirectory, manifest: Manifest, reader_id: int | None) -> None:
    click.secho("Feedmesh is ready.\n", bold=True)
    for name, service in manifest.services.items():
        click.echo(f"  {name:<13}{service.address}")
    for name, store in manifest.stores.items():
        click.echo(f"  {name:<13}{store.url.rpartition('@')[2].partition('/')[0]}")
    click.echo(f"\n  {'passwords':<13}{directory.manifest}\n  {'logs':<13}{directory.root / 'logs'}\n")

    click.echo(f"Open the console:\n\n  {get_console_url(directory, manifest)}\n")

    grpcurl = "grpcurl -plaintext" + (' -H "authorization: Bearer $FEEDMESH_TOKEN"' if manifest.token else "")
    feed_address = manifest.services["feed"].address
    click.echo("Try, in another terminal:\n")
    if reader_id is None:
        click.echo(f"  {grpcurl} {feed_address} list")
    else:
        click.echo(f"  {shlex.join([_get_executable_path(), 'feed', DEMO_USERNAME, '--data', str(directory.root)])}")
        click.echo(
            f"""  {grpcurl} -d '{{"viewer_id": "{reader_id}"}}' {feed_address} feedmesh.v1.FeedService/GetHomeFeed"""
        )
    click.echo("\nCtrl-C stops everything; the data stays.")


def _get_executable_path() -> str:
    """Returns a path to `feedmesh` that works without activating the virtual environment."""
    script = Path(sys.executable).with_name("feedmesh")
    return str(script) if script.exists() else "feedmesh"


def _print_status(message: str) -> None:
    # A write to a closed terminal must not prevent the restart of a child process.
    with suppress(OSError):
        click.echo(message, err=True)
