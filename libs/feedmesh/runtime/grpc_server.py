"""The gRPC server of one service, with health checking, reflection and graceful shutdown."""

import asyncio
import ipaddress

import grpc
import structlog
from grpc_health.v1 import health, health_pb2_grpc

from feedmesh.core.errors import StartupError
from feedmesh.rpc.catalog import get_grpc_services
from feedmesh.rpc.channels import KEEPALIVE_MS, MAX_MESSAGE_BYTES, split_addresses
from feedmesh.rpc.handlers import build_service_handler
from feedmesh.rpc.health import ProcessHealthServicer
from feedmesh.rpc.reflection import enable_reflection
from feedmesh.rpc.settings import Settings
from feedmesh.rpc.streams import ServerStreamManager
from feedmesh.rpc.tls import load_server_credentials
from feedmesh.runtime.hosted_service import HostedService


class GrpcServer:
    """The gRPC server of one service. It is not shared, because callers select an OperationsService by address."""

    def __init__(self, service: HostedService, address: str) -> None:
        self._runtime = service.runtime
        self._settings = settings = service.runtime.settings
        self._address = address
        self._stopping = asyncio.Event()
        self._streams = ServerStreamManager(settings, service.callers)
        descriptors = [*get_grpc_services(service.runtime.name), *get_grpc_services("operations")]
        handlers = [
            build_service_handler(descriptor, service.servicers, settings, service.callers, self._streams)
            for descriptor in descriptors
        ]
        self._server = grpc.aio.server(handlers=handlers, options=_build_server_options(settings))
        names = [descriptor.full_name for descriptor in descriptors]
        health_pb2_grpc.add_HealthServicer_to_server(ProcessHealthServicer(names, self._stopping), self._server)
        if settings.reflection:
            enable_reflection(self._server, [*names, health.SERVICE_NAME])
        self._bind_port()

    async def start_serving(self) -> None:
        await self._server.start()
        structlog.get_logger().info("serving", address=self._address, metrics=self._runtime.operations.metrics_url)

    async def stop_serving(self) -> None:
        # gRPC cancels the calls that no handler has accepted yet, so the server first reports NOT_SERVING for
        # `drain_seconds`.
        self._stopping.set()
        await asyncio.sleep(self._settings.drain_seconds)
        self._streams.stop_streams()
        await self._server.stop(self._settings.stop_grace_seconds)

    def _bind_port(self) -> None:
        credentials = load_server_credentials(self._settings)
        try:
            if credentials:
                self._server.add_secure_port(self._address, credentials)
            else:
                self._server.add_insecure_port(self._address)
        except RuntimeError:
            hint = ", or FEEDMESH_TLS_KEY may not match FEEDMESH_TLS_CERT" if credentials else ""
            raise StartupError(f"cannot listen on {self._address}: the address may be in use{hint}") from None


def get_listen_address(name: str, settings: Settings) -> str:
    """Returns the listen address of the service `name`.

    Raises StartupError for a list of addresses, or for a non-loopback address without authentication.
    """
    address = settings.listen or settings.address(name)
    if len(split_addresses(address)) != 1:
        raise StartupError(f"{address} is not one address: set FEEDMESH_LISTEN to this replica's address")
    if not (settings.get_bearer_token() or settings.callers_file or settings.tls_mutual or _is_loopback(address)):
        raise StartupError(f"{address} is not a loopback address: set FEEDMESH_TOKEN to serve on it")
    return address


def _is_loopback(address: str) -> bool:
    host = address.rpartition(":")[0].strip("[]")
    try:
        return host == "localhost" or ipaddress.ip_address(host).is_loopback
    except ValueError:
        return False


def _build_server_options(settings: Settings) -> tuple[tuple[str, int], ...]:
    return (
        # With SO_REUSEPORT, a second server could bind a port that is in use without an error.
        ("grpc.so_reuseport", 0),
        ("grpc.max_receive_message_length", MAX_MESSAGE_BYTES),
        ("grpc.http2.min_ping_interval_without_data_ms", KEEPALIVE_MS // 2),
        # Callers repeat DNS resolution only when a connection closes, so this bounds the time to find a new replica.
        ("grpc.max_connection_age_ms", 300_000),
        # Overload protection would reject calls as UNAVAILABLE even within the connection's stream limit.
        ("grpc.http.overload_protection", 0),
        # gRPC core enforces these limits before any Python code runs for a call.
        ("grpc.max_concurrent_streams", settings.max_connection_calls),
        ("grpc.server.max_pending_requests", settings.max_pending_calls),
        ("grpc.server.max_pending_requests_hard_limit", settings.max_pending_calls * 3 // 2),
    )
