"""Runs an additional service process against a stack."""

import asyncio
import os
import socket
import subprocess
from contextlib import asynccontextmanager

from feedmesh.dev.process_group import open_process_group
from feedmesh.dev.service import FEEDMESH_COMMAND
from feedmesh.rpc.settings import SERVICES
from tests.harness.waiting import wait_until


def find_free_address():
    with socket.create_server(("127.0.0.1", 0)) as holder:
        return f"127.0.0.1:{holder.getsockname()[1]}"


def get_addresses(settings, name):
    return settings.address(name).split(",")


@asynccontextmanager
async def run_replica(stack, name, address, env):
    """Runs `feedmesh serve <name>` on `address` with the stores and services of `stack`, unless `env` overrides
    them.
    """
    fields = ["mysql_url", "redis_url", "nats_url", *(f"{service}_address" for service in SERVICES)]
    locations = {f"FEEDMESH_{field.upper()}": getattr(stack.settings, field) for field in fields}
    log = stack.data / "logs" / f"{name}-replica.log"
    with log.open("ab") as output, open_process_group("KILL") as group:
        process = subprocess.Popen(
            [*FEEDMESH_COMMAND, "serve", name],
            env=os.environ | locations | env | {"FEEDMESH_LISTEN": address},
            stdout=output,
            stderr=output,
            process_group=group,
        )
        try:
            await wait_until(lambda: process.poll() is not None or is_listening(address))
            assert process.poll() is None, log.read_text()
            yield
        finally:
            process.terminate()
            await asyncio.to_thread(process.wait)


def is_listening(address):
    host, port = address.split(":")
    with socket.socket() as probe:
        return probe.connect_ex((host, int(port))) == 0
