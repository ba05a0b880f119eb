"""The gRPC health service. The library's implementation stops notifying all watchers once one has disconnected."""

import asyncio
from collections.abc import AsyncIterator, Collection
from typing import Any

import grpc
from grpc_health.v1.health_pb2 import HealthCheckRequest, HealthCheckResponse
from grpc_health.v1.health_pb2_grpc import HealthServicer


class ProcessHealthServicer(HealthServicer):
    """Reports only the process's state, because restarting or avoiding a replica does not fix a store's outage."""

    def __init__(self, services: Collection[str], stopping: asyncio.Event) -> None:
        self._services = {"", *services}
        self._stopping = stopping

    async def Check(self, request: HealthCheckRequest, context: Any) -> HealthCheckResponse:
        if request.service not in self._services:
            await context.abort(grpc.StatusCode.NOT_FOUND, "unknown service")
        return self._build_response(request)

    async def Watch(self, request: HealthCheckRequest, context: Any) -> AsyncIterator[HealthCheckResponse]:
        yield self._build_response(request)
        await self._stopping.wait()
        yield self._build_response(request)

    def _build_response(self, request: HealthCheckRequest) -> HealthCheckResponse:
        if request.service not in self._services:
            return HealthCheckResponse(status="SERVICE_UNKNOWN")
        return HealthCheckResponse(status="NOT_SERVING" if self._stopping.is_set() else "SERVING")
