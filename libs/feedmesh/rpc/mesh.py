"""The typed gRPC client for calls to the services."""

import asyncio
import math
import time
from collections import Counter, defaultdict
from collections.abc import AsyncGenerator, Sequence
from itertools import chain
from typing import Any, NamedTuple, Protocol, Self, cast

import grpc
from google.protobuf.message import Message
from google.protobuf.message_factory import GetMessageClass

from feedmesh.concurrency.tasks import report_task_error
from feedmesh.core.deadline import DEADLINE
from feedmesh.core.errors import ServiceError, UnavailableError
from feedmesh.rpc.catalog import get_method, get_method_path, get_service_name, is_internal
from feedmesh.rpc.channels import open_channel
from feedmesh.rpc.settings import SERVICES, Settings
from feedmesh.telemetry import tracing
from feedmesh.v1 import operations_pb2

# The status codes that gRPC reports when a replica crashes during a call.
_CONNECTION_LOST_CODES = (grpc.StatusCode.UNAVAILABLE, grpc.StatusCode.CANCELLED)


class RpcRequest[R](Protocol):
    """The request message of an RPC whose response has the type `R`. `make protos` declares this in the stubs."""

    @property
    def _response_type(self) -> R: ...


class _Route(NamedTuple):
    service: str
    send: grpc.aio.UnaryUnaryMultiCallable[Any, Any]
    # Every internal RPC is idempotent. Only the caller knows whether a public one is safe to retry.
    is_retryable: bool


class Mesh:
    """Holds one channel per service. A call inherits the current deadline and trace context."""

    def __init__(self, settings: Settings, *, shed: bool = False) -> None:
        """With `shed`, a call that exceeds the connection's stream limit fails immediately instead of queueing."""
        self._settings = settings
        self._shed = shed
        self._credentials = _build_auth_metadata(settings.get_bearer_token())
        self._token_reload_at = 0 if settings.token_file else math.inf
        self._channels: dict[str, grpc.aio.Channel] = {}
        self._stream_channels = defaultdict[str, Counter[grpc.aio.Channel]](Counter)
        self._routes: dict[tuple[type, str], _Route] = {}
        self._channel_locks = defaultdict[str, asyncio.Lock](asyncio.Lock)

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        channels = chain(self._channels.values(), *self._stream_channels.values())
        await asyncio.gather(*(channel.close() for channel in channels))

    async def call[R](
        self,
        request: RpcRequest[R],
        *,
        timeout: float | None = None,
        metadata: Sequence[tuple[str, str]] = (),
        service: str = "",
    ) -> R:
        """Calls the RPC that the type of `request` identifies. `service` is required if all services implement the
        RPC.
        """
        service, send, is_retryable = self._routes.get((type(request), service)) or await self._create_route(
            cast(Message, request), service
        )
        now = time.monotonic()
        if now >= self._token_reload_at:
            self.load_token()
        if timeout is None:
            deadline = DEADLINE.get()
            timeout = deadline - now if deadline else self._settings.default_deadline_seconds
        metadata = (*self._credentials, *metadata)
        if traceparent := tracing.get_traceparent():
            metadata = (*metadata, ("traceparent", traceparent))
        call_deadline = now + timeout
        while True:
            try:
                # With `wait_for_ready`, the call waits for a restarting service instead of failing.
                response: R = await send(request, timeout=timeout, metadata=metadata or None, wait_for_ready=True)
                return response
            except grpc.aio.AioRpcError as error:
                if not (is_retryable and error.code() in _CONNECTION_LOST_CODES and not error.trailing_metadata()):
                    raise ServiceError.from_rpc_error(error, service) from None
            is_retryable, timeout = False, call_deadline - time.monotonic()

    async def stream[R](
        self, request: RpcRequest[R], *, timeout: float | None = None, metadata: Sequence[tuple[str, str]] = ()
    ) -> AsyncGenerator[R]:
        """Yields a server stream's messages. Closing the generator cancels the RPC.

        `timeout` applies only to the first message.
        """
        request_type = cast(type[Message], type(request))
        service, method = get_service_name(request_type.DESCRIPTOR.file), get_method(request_type.DESCRIPTOR)
        channel = await self._get_stream_channel(service)
        if time.monotonic() >= self._token_reload_at:
            self.load_token()
        send: grpc.aio.UnaryStreamMultiCallable[Any, Any] = channel.unary_stream(
            get_method_path(method), request_type.SerializeToString, GetMessageClass(method.output_type).FromString
        )
        call = send(request, metadata=(*self._credentials, *metadata) or None, wait_for_ready=True)
        self._stream_channels[service][channel] += 1
        try:
            async with asyncio.timeout(self._settings.default_deadline_seconds if timeout is None else timeout):
                message = await call.read()
            while message is not grpc.aio.EOF:
                yield cast(R, message)
                message = await call.read()
        except TimeoutError:
            raise UnavailableError(f"the {service} service before the deadline") from None
        except grpc.aio.AioRpcError as error:
            raise ServiceError.from_rpc_error(error, service) from None
        finally:
            call.cancel()
            self._stream_channels[service][channel] -= 1

    async def settle(self, timeout: float = 120) -> None:
        """Waits up to `timeout` seconds until all committed events are handled and all deleted accounts are erased."""
        deadline = time.monotonic() + timeout
        *event_stages, erased_stage = operations_pb2.SettleStage.values()[1:]

        async def settle_stages(*stages: operations_pb2.SettleStage.ValueType) -> bool:
            for stage in stages:
                request, remaining_seconds = operations_pb2.SettleRequest(stage=stage), deadline - time.monotonic()
                responses = await asyncio.gather(
                    *(self.call(request, timeout=remaining_seconds, service=name) for name in SERVICES)
                )
            return any(response.erasing for response in responses)

        if await settle_stages(*event_stages):
            await settle_stages(erased_stage, *event_stages, erased_stage)

    def load_token(self) -> None:
        """Reloads the token file immediately. Calls also reload it once per second."""
        self._token_reload_at = time.monotonic() + 1 if self._settings.token_file else math.inf
        try:
            self._credentials = _build_auth_metadata(self._settings.get_bearer_token())
        except (OSError, ValueError) as error:
            report_task_error("read the token", error)

    async def _get_stream_channel(self, service: str) -> grpc.aio.Channel:
        """Returns a dedicated channel to `service` with free capacity, because streams count towards the call limit."""
        async with self._channel_locks[service]:
            channels = self._stream_channels[service]
            for channel, stream_count in channels.items():
                if stream_count < self._settings.max_connection_calls // 2:
                    return channel
            channel = await open_channel(self._settings.address(service), self._settings, dedicated=True)
            channels[channel] = 0
            return channel

    async def _create_route(self, request: Message, requested_service: str) -> _Route:
        service = requested_service or get_service_name(request.DESCRIPTOR.file)
        async with self._channel_locks[service]:
            if service not in self._channels:
                address = self._settings.address(service)
                self._channels[service] = await open_channel(address, self._settings, shed=self._shed)
        method = get_method(request.DESCRIPTOR)
        send = self._channels[service].unary_unary(
            get_method_path(method), type(request).SerializeToString, GetMessageClass(method.output_type).FromString
        )
        route = self._routes[type(request), requested_service] = _Route(service, send, is_internal(method))
        return route


def _build_auth_metadata(token: str | None) -> tuple[tuple[str, str], ...]:
    return (("authorization", f"Bearer {token}"),) if token else ()
