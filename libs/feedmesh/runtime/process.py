"""Process set-up: signals, logging, telemetry, garbage collection and the gRPC servers of one or more services."""

import asyncio
import gc
import signal
from collections.abc import Mapping
from contextlib import AsyncExitStack

import structlog
import uvloop

from feedmesh.core.errors import StartupError
from feedmesh.core.services import SERVICES
from feedmesh.rpc.settings import Settings
from feedmesh.runtime.grpc_server import GrpcServer, get_listen_address
from feedmesh.runtime.hosted_service import load_settings, open_service
from feedmesh.runtime.metric_export import start_metric_exporters
from feedmesh.telemetry import logs, tracing


def check_settings() -> None:
    """Raises pydantic.ValidationError if the environment is invalid for any service."""
    for name in SERVICES:
        load_settings(name)


def run_service(name: str) -> None:
    """Runs one service until SIGTERM or SIGINT."""
    run_services({name: load_settings(name)})


def run_services(settings_by_service: Mapping[str, Settings]) -> None:
    """Runs the services in this process, each on its own address, until SIGTERM or SIGINT.

    Logs, traces and metrics are labelled with the joined service names, such as "profile+feed". Process-wide settings
    are taken from the service that is first in dependency order.
    """
    ordered_settings = {name: settings_by_service[name] for name in sorted(settings_by_service, key=SERVICES.index)}
    process_name = "+".join(ordered_settings)
    try:
        addresses = {name: get_listen_address(name, settings) for name, settings in ordered_settings.items()}
        logs.configure_logging(process_name)
        with tracing.enable_tracing(process_name, next(iter(ordered_settings.values())).trace_sample):
            uvloop.run(_serve_until_signal(process_name, ordered_settings, addresses))
    except StartupError as error:
        raise SystemExit(f"Error: {error}") from None


async def _serve_until_signal(
    process_name: str, settings_by_service: Mapping[str, Settings], addresses: Mapping[str, str]
) -> None:
    stop_requested = asyncio.Event()
    for signal_number in (signal.SIGTERM, signal.SIGINT):
        asyncio.get_running_loop().add_signal_handler(signal_number, stop_requested.set)
    # The exporters close after the services, so that the final export is complete.
    async with AsyncExitStack() as exporter_resources, AsyncExitStack() as service_resources:
        services = [
            await service_resources.enter_async_context(open_service(name, settings))
            for name, settings in settings_by_service.items()
        ]
        start_metric_exporters(process_name, [service.runtime for service in services], exporter_resources)
        servers = [GrpcServer(service, addresses[service.runtime.name]) for service in services]
        _configure_garbage_collector()
        for server in servers:
            await server.start_serving()
        await stop_requested.wait()
        # Servers stop in reverse dependency order, so that in-flight calls can still reach their dependencies.
        for server in reversed(servers):
            await server.stop_serving()
    structlog.get_logger().info("stopped")


def _configure_garbage_collector() -> None:
    """Raises the collection thresholds, because the caches hold many objects and few reference cycles."""
    gc.freeze()
    gc.set_threshold(20_000, 20, 100)
