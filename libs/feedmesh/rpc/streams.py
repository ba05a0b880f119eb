"""Wraps server streams with authorisation, limits, metrics, error mapping, slow-reader detection and shutdown.

A stream's servicer method is an async generator. It validates the request and immediately yields a first message, which
has the deadline and metrics of a unary response. The generator is resumed only after its previous message was written,
so no messages are queued, and it is closed when the stream ends. The request and the responses have a `resume_token`,
with which callers reconnect.
"""

import asyncio
import time
from collections import Counter
from collections.abc import AsyncGenerator, Awaitable, Callable, Iterator
from contextlib import aclosing, contextmanager
from typing import Any

from google.protobuf.descriptor import MethodDescriptor
from google.protobuf.message import Message

from feedmesh.core.deadline import DEADLINE
from feedmesh.core.errors import ServiceError, SlowReaderError, to_client_error
from feedmesh.core.tokens import TOKEN_KEY
from feedmesh.rpc.callers import CallerRegistry
from feedmesh.rpc.method_policy import MethodPolicy
from feedmesh.rpc.settings import Settings
from feedmesh.telemetry import metrics, tracing

StreamMethod = Callable[[Any], AsyncGenerator[Message]]


class ServerStreamManager:
    """Tracks the open streams of one gRPC server."""

    def __init__(self, settings: Settings, callers: CallerRegistry) -> None:
        self._settings = settings
        self._callers = callers
        self._stream_timeouts: set[asyncio.Timeout] = set()
        self._viewer_stream_counts = Counter[tuple[str, int]]()
        self._stopping = False

    def stop_streams(self) -> None:
        """Ends every stream with UNAVAILABLE, so that callers resume on another replica."""
        self._stopping = True
        for stream_timeout in self._stream_timeouts:
            if not stream_timeout.expired():
                stream_timeout.reschedule(0)

    def build_handler(
        self, method: MethodDescriptor, servicer_method: StreamMethod
    ) -> Callable[[bytes, Any], Awaitable[None]]:
        policy, settings = MethodPolicy(method, self._settings), self._settings
        name, label = policy.full_name, policy.metric_label
        metrics.OPEN_STREAMS.values[label,] = 0

        async def send_messages(payload: bytes, context: Any, stream_timeout: asyncio.Timeout) -> None:
            metadata = dict(context.invocation_metadata())
            authorization = metadata.get("authorization", "")
            request = policy.parse_request(payload, self._callers.authorize_call(authorization, policy.role))
            with self._register_stream(label, getattr(request, "viewer_id", 0), stream_timeout):
                async with aclosing(servicer_method(request)) as messages:
                    with tracing.start_span(name, metadata.get("traceparent", ""), kind=tracing.SERVER, root=True):
                        message = await self._read_first_message(policy, messages)
                    while message is not None:
                        # A stream must end when its caller's token is revoked.
                        self._callers.check_authorization(authorization, policy.role)
                        await self._send_message(context, message.SerializeToString(), stream_timeout)
                        metrics.STREAM_MESSAGES.increment_value(label)
                        del message
                        message = await _read_next_message(name, messages)

        async def handle_stream(payload: bytes, context: Any) -> None:
            try:
                async with asyncio.timeout(None) as stream_timeout:
                    await send_messages(payload, context, stream_timeout)
                    return
            except Exception as error:
                if stream_timeout.expired():
                    status = policy.record_error(
                        _build_shutdown_error() if self._stopping else SlowReaderError(settings.slow_reader_seconds)
                    )
                else:
                    status = policy.record_error(
                        error if isinstance(error, ServiceError) else to_client_error(error, name)
                    )
            await context.abort_with_status(status)

        return handle_stream

    async def _read_first_message(self, policy: MethodPolicy, messages: AsyncGenerator[Message]) -> Message | None:
        start_time, timeout = time.monotonic(), self._settings.default_deadline_seconds
        DEADLINE.set(start_time + timeout)
        try:
            async with asyncio.timeout(timeout):
                await TOKEN_KEY.load_cipher()
                return await _read_next_message(policy.full_name, messages)
        finally:
            DEADLINE.set(None)
            policy.latency.record_value(time.monotonic() - start_time)

    async def _send_message(self, context: Any, payload: bytes, stream_timeout: asyncio.Timeout) -> None:
        """Writes `payload` to the stream. It blocks only while the client's flow-control window is full."""
        if not self._stopping:
            stream_timeout.reschedule(asyncio.get_running_loop().time() + self._settings.slow_reader_seconds)
        try:
            await context.write(payload)
        except Exception:
            # The client has disconnected, but gRPC has not cancelled this handler yet.
            raise asyncio.CancelledError from None
        if not self._stopping:
            stream_timeout.reschedule(None)

    @contextmanager
    def _register_stream(self, label: str, viewer_id: int, stream_timeout: asyncio.Timeout) -> Iterator[None]:
        settings, key = self._settings, (label, viewer_id)
        if self._stopping:
            raise _build_shutdown_error()
        if len(self._stream_timeouts) >= settings.max_open_streams:
            raise ServiceError(
                "OVERLOADED", f"this replica has {settings.max_open_streams} open streams", retry_after=1
            )
        if viewer_id and self._viewer_stream_counts[key] >= settings.max_viewer_streams:
            raise ServiceError(
                "LIMIT_REACHED", f"a viewer may have at most {settings.max_viewer_streams} open streams of this RPC"
            )
        self._stream_timeouts.add(stream_timeout)
        self._viewer_stream_counts[key] += 1
        metrics.OPEN_STREAMS.values[label,] += 1
        try:
            yield
        finally:
            metrics.OPEN_STREAMS.values[label,] -= 1
            self._stream_timeouts.remove(stream_timeout)
            self._viewer_stream_counts[key] -= 1
            if not self._viewer_stream_counts[key]:
                del self._viewer_stream_counts[key]


async def _read_next_message(name: str, messages: AsyncGenerator[Message]) -> Message | None:
    try:
        return await anext(messages, None)
    except Exception as error:
        raise to_client_error(error, name) from None


def _build_shutdown_error() -> ServiceError:
    return ServiceError("SOURCE_UNAVAILABLE", "this replica is stopping; resume with the last resume_token")
