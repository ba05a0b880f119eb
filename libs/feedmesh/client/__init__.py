"""A typed client for every public RPC: `Client`, or `AsyncClient` for asyncio."""

import importlib
from typing import TYPE_CHECKING

from feedmesh.client.errors import (
    AlreadyExists,
    DeadlineExceeded,
    FailedPrecondition,
    FeedmeshError,
    InvalidArgument,
    NotFound,
    PermissionDenied,
    ResourceExhausted,
    Unauthenticated,
    Unavailable,
)

__all__ = [
    "AlreadyExists",
    "AsyncClient",
    "Client",
    "DeadlineExceeded",
    "FailedPrecondition",
    "FeedmeshError",
    "InvalidArgument",
    "NotFound",
    "PermissionDenied",
    "ResourceExhausted",
    "Unauthenticated",
    "Unavailable",
]

if TYPE_CHECKING:
    from feedmesh.client.methods import AsyncClient, Client
else:
    # pytest imports this package for its fixtures in every run, so gRPC is imported only when a client is accessed.
    def __getattr__(name):
        if name not in __all__:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(importlib.import_module("feedmesh.client.methods"), name)
