"""The base class of AsyncClient: unary calls with retries, pagination, and resumable streams."""

import asyncio
import copy
import time
import uuid
from collections.abc import AsyncGenerator, AsyncIterator
from contextlib import aclosing
from functools import cache
from os import PathLike
from pathlib import Path
from typing import Any, Self

from google.protobuf.message import Message

from feedmesh.client.errors import (
    ERROR_TYPES_BY_STATUS,
    FeedmeshError,
    Unavailable,
)
from feedmesh.client.retries import compute_retry_delay, is_retryable
from feedmesh.core.errors import ServiceError
from feedmesh.dev.data_directory import DataDirectory
from feedmesh.dev.errors import StackError
from feedmesh.dev.manifest import Manifest
from feedmesh.rpc.catalog import get_method, is_internal
from feedmesh.rpc.mesh import Mesh
from feedmesh.rpc.settings import Settings


class AsyncClientBase:
    def __init__(
        self,
        settings: Settings | None = None,
        *,
        data: str | PathLike[str] | None = None,
        timeout: float = 10,
        attempts: int = 4,
    ) -> None:
        """Connects to the deployment in `settings` or the dev stack in the directory `data`.

        With neither, the FEEDMESH_* environment variables specify the deployment. `timeout` is the default timeout of a
        call in seconds, including all of its `attempts` and the delays between them.
        """
        if settings is not None and data is not None:
            raise ValueError("settings and data are mutually exclusive")
        if attempts < 1 or not timeout > 0:
            raise ValueError("attempts and timeout must be positive")
        try:
            self._mesh = Mesh(
                Manifest.read_file(DataDirectory(Path(data))).build_settings() if data else settings or Settings()
            )
        except StackError as error:
            raise Unavailable(str(error), "SOURCE_UNAVAILABLE") from None
        self._timeout = timeout
        self._max_attempts = attempts
        self._closed = False

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    async def close(self) -> None:
        self._closed = True
        await self._mesh.__aexit__()

    async def call(self, request: Message, *, timeout: float | None = None, service: str = "") -> Any:
        """Calls the RPC for the type of `request`. `service` selects the target of an RPC that every service has."""
        self._check_callable(request, is_streaming=False)
        outgoing_request: Any = request
        if getattr(outgoing_request, "request_id", None) == "":
            # The id is set on a copy. Otherwise, a caller that reuses `request` for another post would reuse the id.
            outgoing_request = copy.deepcopy(request)
            outgoing_request.request_id = uuid.uuid4().hex
        deadline = time.monotonic() + (self._timeout if timeout is None else timeout)
        attempt_index = 0
        while True:
            try:
                return await self._mesh.call(outgoing_request, timeout=deadline - time.monotonic(), service=service)
            except ServiceError as service_error:
                error = _convert_error(service_error, getattr(outgoing_request, "request_id", ""))
            delay = compute_retry_delay(error, attempt_index)
            attempt_index += 1
            if (
                attempt_index == self._max_attempts
                or time.monotonic() + delay >= deadline
                or not is_retryable(outgoing_request, error)
            ):
                raise error
            await asyncio.sleep(delay)

    async def pages(self, request: Message, *, timeout: float | None = None) -> AsyncIterator[Any]:
        """Yields every page, starting at `request.page_token`. `timeout` applies to each page."""
        page_request: Any = copy.deepcopy(request)
        while True:
            page = await self.call(page_request, timeout=timeout)
            page_request.page_token = page.next_page_token
            yield page
            if not page_request.page_token:
                return

    async def stream(self, request: Message, *, timeout: float | None = None) -> AsyncGenerator[Any]:
        """Yields a stream's messages, and resumes after a disconnect. `timeout` applies to each connection attempt."""
        stream_request: Any = copy.deepcopy(request)
        attempt_index = 0
        while True:
            self._check_callable(request, is_streaming=True)
            response_stream = self._mesh.stream(stream_request, timeout=self._timeout if timeout is None else timeout)
            try:
                async with aclosing(response_stream) as messages:
                    async for message in messages:
                        # A received message resets the backoff: the next failure has attempt_index 0.
                        stream_request.resume_token, attempt_index = message.resume_token, -1
                        yield message
                    return
            except ServiceError as service_error:
                error = _convert_error(service_error)
            except asyncio.CancelledError:
                # Closing the client cancels its calls, but not the task that reads them.
                if self._closed and not ((task := asyncio.current_task()) and task.cancelling()):
                    return
                raise
            attempt_index += 1
            if attempt_index >= self._max_attempts or not is_retryable(stream_request, error):
                raise error
            await asyncio.sleep(compute_retry_delay(error, attempt_index))
            if self._closed:
                return

    async def settle(self, timeout: float = 120) -> None:
        """Waits until every published event has been processed. Intended for tests and scripts."""
        try:
            await self._mesh.settle(timeout)
        except ServiceError as service_error:
            raise _convert_error(service_error) from None

    def _check_callable(self, request: Message, *, is_streaming: bool) -> None:
        _check_public_rpc(request.DESCRIPTOR, is_streaming)
        if self._closed:
            raise RuntimeError("the client is closed")


@cache
def _check_public_rpc(descriptor: Any, is_streaming: bool) -> None:
    if not descriptor.name.endswith("Request") or is_internal(get_method(descriptor)):
        raise TypeError(f"{descriptor.name} is not the request of a public RPC")
    if get_method(descriptor).server_streaming != is_streaming:
        raise TypeError(f"{descriptor.name} must be sent with `{'call' if is_streaming else 'stream'}`")


def _convert_error(service_error: ServiceError, request_id: str = "") -> FeedmeshError:
    error_type = ERROR_TYPES_BY_STATUS.get(service_error.code.name, FeedmeshError)
    return error_type(
        service_error.message, service_error.reason, service_error.field, service_error.retry_after, request_id
    )
