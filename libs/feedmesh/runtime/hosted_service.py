"""Service set-up: a service's resources, servicers and background tasks, independent of the process that hosts it.

A service's package has a settings.py with `ServiceSettings` and a service.py with `build_servicers`.
"""

import importlib
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass

from feedmesh.rpc.callers import CallerRegistry
from feedmesh.rpc.settings import Settings
from feedmesh.runtime.service_runtime import ServiceRuntime


@dataclass(frozen=True)
class HostedService:
    runtime: ServiceRuntime
    callers: CallerRegistry
    servicers: list[object]


def load_settings(name: str) -> Settings:
    """Reads the settings of the service `name` from the environment."""
    settings: Settings = importlib.import_module(f"feedmesh.{name}.settings").ServiceSettings()
    return settings


@asynccontextmanager
async def open_service(name: str, settings: Settings) -> AsyncIterator[HostedService]:
    """Builds the service and starts its background tasks. On exit, cancels them and then closes its connections."""
    async with AsyncExitStack() as resources:
        callers = CallerRegistry(settings)
        runtime = ServiceRuntime(name, settings, resources)
        servicers = importlib.import_module(f"feedmesh.{name}.service").build_servicers(runtime, settings)
        resources.push_async_callback(runtime.tasks.cancel_tasks)
        if settings.callers_file or settings.token_file:
            runtime.tasks.start_periodic_task("read the callers", callers.reload_callers, 1)
        yield HostedService(runtime, callers, [runtime.operations, *servicers])
