"""The `feedmesh status` command."""

import asyncio
import json
from pathlib import Path
from typing import Any

import click
from google.protobuf.json_format import MessageToDict

from feedmesh.cli.connection import data_option, load_settings
from feedmesh.core.errors import ServiceError
from feedmesh.rpc.channels import split_addresses
from feedmesh.rpc.mesh import Mesh
from feedmesh.rpc.settings import SERVICES, Settings
from feedmesh.v1.operations_pb2 import GetStatusRequest

_STATUS_TIMEOUT_SECONDS = 5


@click.command("status")
@data_option
@click.option("--json", "as_json", is_flag=True, help="Print JSON.")
def run_status_command(data_directory: Path | None, as_json: bool) -> None:
    """Show each service's health and lag. Exits with 1 if a service or a store is unavailable."""
    rows = asyncio.run(_fetch_all_statuses(load_settings(data_directory)))
    click.echo(json.dumps(rows, indent=2) if as_json else _format_table(rows))
    if any(row["problem"] for row in rows):
        raise SystemExit(1)


async def _fetch_all_statuses(settings: Settings) -> list[dict[str, Any]]:
    return await asyncio.gather(
        *(
            _fetch_replica_status(settings, name, address)
            for name in SERVICES
            for address in split_addresses(settings.address(name))
        )
    )


async def _fetch_replica_status(settings: Settings, name: str, address: str) -> dict[str, Any]:
    row = {"service": name, "address": address}
    try:
        async with Mesh(settings.model_copy(update={f"{name}_address": address})) as mesh:
            status = await mesh.call(GetStatusRequest(), timeout=_STATUS_TIMEOUT_SECONDS, service=name)
    except ServiceError as error:
        return row | {"problem": "no answer" if error.reason == "SOURCE_UNAVAILABLE" else error.message}
    unavailable_stores = sorted(store for store, is_available in status.stores.items() if not is_available)
    fields = MessageToDict(status, always_print_fields_with_no_presence=True, preserving_proto_field_name=True)
    return row | {"problem": f"no answer from {', '.join(unavailable_stores)}" if unavailable_stores else ""} | fields


def _format_table(rows: list[dict[str, Any]]) -> str:
    lines = [("SERVICE", "ADDRESS", "OUTBOX", "CONSUMERS", "PARKED", "HEALTH")]
    for row in rows:
        outbox, consumers = (
            _format_lag([row["outbox"]] if "outbox" in row else []),
            _format_lag(row.get("consumers", [])),
        )
        parked_count = str(row.get("parked_events", "-"))
        lines.append((row["service"], row["address"], outbox, consumers, parked_count, row["problem"] or "ok"))
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    return "\n".join("  ".join(map(str.ljust, line, widths, strict=False)).rstrip() for line in lines)


def _format_lag(backlogs: list[dict[str, Any]]) -> str:
    if not (event_count := sum(backlog["events"] for backlog in backlogs)):
        return "0" if backlogs else "-"
    return f"{event_count:,} ({max(backlog['oldest_seconds'] for backlog in backlogs):,.1f} s)"
