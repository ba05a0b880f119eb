"""The gateway process: validates the settings, listens, and handles shutdown signals."""

import asyncio
import gc
import signal

import structlog
import uvloop
from aiohttp import web

from feedmesh.gateway.application import build_application
from feedmesh.gateway.authentication import JwtAuthenticator
from feedmesh.gateway.settings import LOOPBACK_HOSTS, ServiceSettings
from feedmesh.rpc.mesh import Mesh
from feedmesh.telemetry import logs


def run_gateway() -> None:
    """Runs the gateway until SIGTERM or SIGINT."""
    settings = ServiceSettings()
    address = settings.listen or settings.gateway_address
    host, _, port = address.rpartition(":")
    try:
        if not (host and port.isdecimal() and int(port) < 65_536):
            raise ValueError(f"the listen address {address} must have the form host:port")
        if settings.console_key and host not in LOOPBACK_HOSTS:
            raise ValueError(
                f"the console can impersonate any user, so it requires a loopback address, not {address}: "
                "unset FEEDMESH_CONSOLE_KEY"
            )
        authenticator = JwtAuthenticator(settings)
    except ValueError as error:
        raise SystemExit(f"Error: {error}") from None
    logs.configure_logging("gateway")
    uvloop.run(_run_server(settings, authenticator, host.strip("[]"), int(port)))


async def _run_server(settings: ServiceSettings, authenticator: JwtAuthenticator, host: str, port: int) -> None:
    stop_event = asyncio.Event()
    for signal_number in (signal.SIGTERM, signal.SIGINT):
        asyncio.get_running_loop().add_signal_handler(signal_number, stop_event.set)
    console_credentials = {"token": settings.console_token, "token_file": None} if settings.console_token else {}
    console_settings = settings.model_copy(update=console_credentials)
    async with Mesh(settings, shed=True) as mesh, Mesh(console_settings, shed=True) as console_mesh:
        runner = web.AppRunner(
            build_application(settings, mesh, console_mesh, authenticator),
            access_log=None,
            auto_decompress=False,
            # Without cancellation, a disconnected client's stream would stay open until its next write.
            handler_cancellation=True,
            # The longest search URL, percent-encoded and with a cursor, exceeds the default limit of 8 kB.
            max_line_size=32 * 1024,
            keepalive_timeout=75,
            shutdown_timeout=settings.stop_grace_seconds,
        )
        await runner.setup()
        try:
            await web.TCPSite(runner, host, port).start()
        except OSError as error:
            raise SystemExit(f"Error: cannot listen on {host}:{port}: {error.strerror}") from None
        gc.freeze()
        structlog.get_logger().info("serving", address=f"{host}:{port}", console=bool(settings.console_key))
        await stop_event.wait()
        await runner.cleanup()
    structlog.get_logger().info("stopped")
