"""The `feedmesh events` command."""

from pathlib import Path

import click

from feedmesh.cli.connection import RPC_TIMEOUT_SECONDS, data_option, run_with_mesh
from feedmesh.rpc.mesh import Mesh
from feedmesh.rpc.settings import SERVICES
from feedmesh.v1 import operations_pb2 as pb

_REPLAY_TIMEOUT_SECONDS = 60


@click.command("events")
@click.argument("action", type=click.Choice(["list", "replay", "discard"]), default="list")
@click.argument("ids", type=int, nargs=-1)
@data_option
def run_events_command(action: str, ids: tuple[int, ...], data_directory: Path | None) -> None:
    """List, replay or discard parked events. Without IDS, list and replay apply to all."""
    if action == "discard" and not ids:
        raise click.UsageError("discard requires the IDS of the events")

    async def process_events(mesh: Mesh) -> None:
        parked_events = [(service, event) for service in SERVICES for event in await _list_parked_events(mesh, service)]
        if unknown_ids := set(ids) - {event.id for _, event in parked_events}:
            raise click.ClickException(f"no parked event has the id {min(unknown_ids)}")
        if not parked_events:
            click.echo("No event is parked.")
        results = [
            await _apply_action(mesh, action, service, event)
            for service, event in parked_events
            if not ids or event.id in ids
        ]
        if not all(results):
            raise click.ClickException(f"{results.count(False)} of {len(results)} failed again and stay parked")

    run_with_mesh(data_directory, process_events)


async def _list_parked_events(mesh: Mesh, service: str) -> list[pb.ParkedEvent]:
    request, events = pb.ListParkedEventsRequest(page_size=100), list[pb.ParkedEvent]()
    while True:
        page = await mesh.call(request, timeout=RPC_TIMEOUT_SECONDS, service=service)
        events += page.events
        if not page.next_page_token:
            return sorted(events, key=lambda event: event.parked_at.ToMilliseconds())
        request.page_token = page.next_page_token


async def _apply_action(mesh: Mesh, action: str, service: str, event: pb.ParkedEvent) -> bool:
    """Prints the outcome for `event`. Returns False if its replay failed."""
    cause = ""
    if action == "replay":
        request = pb.ReplayParkedEventRequest(id=event.id)
        cause = (await mesh.call(request, timeout=_REPLAY_TIMEOUT_SECONDS, service=service)).cause
        outcome = f"failed again: {cause}" if cause else "replayed"
    elif action == "discard":
        await mesh.call(pb.DiscardParkedEventRequest(id=event.id), timeout=RPC_TIMEOUT_SECONDS, service=service)
        outcome = "discarded"
    else:
        outcome = f"{event.parked_at.ToDatetime():%Y-%m-%dT%H:%M:%SZ}  {event.size:,} bytes  {event.cause}"
    click.echo(f"{event.id:<19}  {event.consumer}  {outcome}")
    return not cause
