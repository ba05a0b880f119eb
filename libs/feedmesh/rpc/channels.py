"""Opens gRPC channels, which balance calls across a service's replicas."""

import asyncio
import json
import socket

import grpc

from feedmesh.core.errors import UnavailableError
from feedmesh.rpc.settings import Settings
from feedmesh.rpc.tls import load_channel_credentials

MAX_MESSAGE_BYTES = 64 << 20
KEEPALIVE_MS = 10_000
# Client-side health checking diverts calls from a replica that is shutting down.
_SERVICE_CONFIG = {"loadBalancingConfig": [{"round_robin": {}}], "healthCheckConfig": {"serviceName": ""}}
# Without a retry policy, gRPC retries only calls that never reached a server.
_OPTIONS = (
    ("grpc.service_config", json.dumps(_SERVICE_CONFIG)),
    ("grpc.service_config_disable_resolution", 1),
    ("grpc.dns_min_time_between_resolutions_ms", 1000),
    ("grpc.max_receive_message_length", MAX_MESSAGE_BYTES),
    ("grpc.initial_reconnect_backoff_ms", 100),
    ("grpc.max_reconnect_backoff_ms", 500),
    # Keepalive pings detect a frozen or partitioned replica, which does not close its connections.
    ("grpc.keepalive_time_ms", KEEPALIVE_MS),
    ("grpc.http2.ping_timeout_ms", 5000),
    ("grpc.http2.max_pings_without_data", 0),
    ("grpc.enable_http_proxy", 0),
)
# A call that exceeds the connection's stream limit fails in the client, at no cost to the server. Retries are disabled
# because gRPC would otherwise retry it until its deadline.
SHEDDING_OPTIONS = (("grpc.http.max_concurrent_streams_reject_on_client", 1), ("grpc.enable_retries", 0))


def split_addresses(address: str) -> list[str]:
    return address.replace(",", " ").split()


async def open_channel(
    address: str, settings: Settings, *, shed: bool = False, dedicated: bool = False
) -> grpc.aio.Channel:
    """Opens a channel to `address`: one host:port, which gRPC re-resolves, or a list, which this call resolves once.

    Channels to the same address share their connections, unless they are `dedicated`.
    """
    target, *other_replicas = replicas = split_addresses(address)
    if other_replicas:
        target = "ipv6:" + ",".join([endpoint for replica in replicas for endpoint in await _resolve_address(replica)])
    options: list[tuple[str, int | str]] = [*_OPTIONS, *(SHEDDING_OPTIONS if shed else ())]
    if dedicated:
        options.append(("grpc.use_local_subchannel_pool", 1))
    if not (credentials := load_channel_credentials(settings)):
        return grpc.aio.insecure_channel(target, options)
    if name := settings.tls_server_name or (other_replicas and replicas[0]):
        options.append(("grpc.default_authority", name))
    return grpc.aio.secure_channel(target, credentials, options)


async def _resolve_address(replica: str) -> list[str]:
    """Resolves `replica` to IPv6 endpoints. IPv4 addresses are mapped, because a gRPC target has one address family."""
    host, _, port = replica.rpartition(":")
    try:
        address_infos = await asyncio.get_running_loop().getaddrinfo(host.strip("[]"), port, type=socket.SOCK_STREAM)
    except OSError:
        raise UnavailableError(f"DNS for {replica}") from None
    return [
        f"[{'::ffff:' * (family == socket.AF_INET)}{socket_address[0]}]:{port}"
        for family, *_, socket_address in address_infos
    ]
