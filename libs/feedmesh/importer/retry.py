"""Retries the RPCs of imports and exports while a service restarts."""

import asyncio

import grpc

from feedmesh.core.errors import ServiceError
from feedmesh.rpc.mesh import Mesh, RpcRequest

_BATCH_TIMEOUT_SECONDS = 120
_RETRY_DELAYS_SECONDS = (0.5, 1, 2, 4)
_TRANSIENT_CODES = (grpc.StatusCode.UNAVAILABLE, grpc.StatusCode.RESOURCE_EXHAUSTED)


async def call_with_retry[R](mesh: Mesh, request: RpcRequest[R]) -> R:
    """Sends `request`, which must be idempotent, and retries on _TRANSIENT_CODES after _RETRY_DELAYS_SECONDS."""
    for delay in _RETRY_DELAYS_SECONDS:
        try:
            return await mesh.call(request, timeout=_BATCH_TIMEOUT_SECONDS)
        except ServiceError as error:
            if error.code not in _TRANSIENT_CODES:
                raise
        await asyncio.sleep(delay)
    return await mesh.call(request, timeout=_BATCH_TIMEOUT_SECONDS)
