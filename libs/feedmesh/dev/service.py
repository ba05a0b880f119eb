"""Runs one Feedmesh service with `feedmesh serve`, as in production."""

import os
import sys
from pathlib import Path

import grpc
from grpc_health.v1 import health_pb2

from feedmesh.dev.manifest import Manifest
from feedmesh.dev.program import Command

# -P keeps modules in the working directory from shadowing installed ones.
FEEDMESH_COMMAND = (sys.executable, "-P", "-m", "feedmesh.cli")

# Each probe uses a local subchannel pool, because a shared subchannel retains its reconnection backoff.
_PROBE_OPTIONS = (("grpc.use_local_subchannel_pool", 1), ("grpc.enable_http_proxy", 0))


class ServiceProgram:
    def __init__(self, name: str, manifest: Manifest, address: str = "", data_path: Path | None = None) -> None:
        """`address` selects one replica if the service has several. `data_path` is the directory for its files."""
        self.name = name
        self._manifest = manifest
        self._data_path = data_path
        self._address = address or manifest.services[name].address

    def prepare_command(self) -> Command:
        settings = self._manifest.get_address_settings() | {
            "listen": self._address,
            "search_folder": str(self._data_path or ""),
        }
        if self._manifest.client_token:
            settings["client_token"] = self._manifest.client_token
        env = os.environ | {f"FEEDMESH_{field.upper()}": value for field, value in settings.items()}
        if self.name == "search":
            # Each index commit starts a thread, and by default glibc retains up to eight malloc arenas per core.
            env.setdefault("MALLOC_ARENA_MAX", "2")
        return Command([*FEEDMESH_COMMAND, "serve", self.name], env=env)

    def is_ready(self) -> bool:
        with grpc.insecure_channel(self._address, options=_PROBE_OPTIONS) as channel:
            check_health = channel.unary_unary(
                "/grpc.health.v1.Health/Check",
                health_pb2.HealthCheckRequest.SerializeToString,
                health_pb2.HealthCheckResponse.FromString,
            )
            try:
                response = check_health(health_pb2.HealthCheckRequest(), timeout=2)
            except grpc.RpcError:
                return False
        return bool(response.status == health_pb2.HealthCheckResponse.SERVING)
