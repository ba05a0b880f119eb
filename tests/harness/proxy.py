"""A proxy between real services that records their calls, and can delay or drop responses."""

import asyncio
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial

import grpc
from google.protobuf.message_factory import GetMessageClass

from feedmesh.rpc.catalog import get_grpc_services, get_method_path
from feedmesh.rpc.settings import SERVICES
from feedmesh.v1.profile_deletion_pb2 import ConfirmErasuresRequest, LoadErasuresRequest
from tests.harness.replica import get_addresses
from tests.harness.waiting import wait_until

# Services send these periodically and during `settle`, independently of the requests and events under test.
_ERASURE_POLL_TYPES = (LoadErasuresRequest, ConfirmErasuresRequest)
_OPTIONS = (
    ("grpc.max_receive_message_length", -1),
    ("grpc.max_reconnect_backoff_ms", 200),
    ("grpc.enable_http_proxy", 0),
)


@dataclass
class ResponseInterceptor:
    request_type: type
    matches: object
    drops_response: bool = False
    intercepted_requests: list = field(default_factory=list)
    released: asyncio.Event = field(default_factory=asyncio.Event)

    async def wait_until_reached(self):
        await wait_until(lambda: self.intercepted_requests)


class FaultInjectionProxy:
    def __init__(self, settings):
        self._channels = {
            name: grpc.aio.insecure_channel(get_addresses(settings, name)[0], _OPTIONS) for name in SERVICES
        }
        self._server = grpc.aio.server(options=_OPTIONS)
        for name, channel in self._channels.items():
            for service in get_grpc_services(name):
                handlers = {method.name: self._build_handler(channel, method) for method in service.methods}
                self._server.add_generic_rpc_handlers(
                    [grpc.method_handlers_generic_handler(service.full_name, handlers)]
                )
        address = f"127.0.0.1:{self._server.add_insecure_port('127.0.0.1:0')}"
        self.env = {f"FEEDMESH_{name.upper()}_ADDRESS": address for name in SERVICES}
        self._interceptors = []
        self._recordings = []

    async def __aenter__(self):
        await self._server.start()
        return self

    async def __aexit__(self, *exception):
        await self._server.stop(None)
        await asyncio.gather(*(channel.close() for channel in self._channels.values()))

    @contextmanager
    def record_requests(self):
        """Yields a list that collects the requests that the proxy receives within the block, except erasure polls."""
        self._recordings.append(requests := [])
        try:
            yield requests
        finally:
            self._recordings.pop()

    def hold_responses(self, request_type, matches=lambda request: True):
        """Forwards requests of type `request_type`, but delays their responses until the block exits."""
        return self._intercept_responses(ResponseInterceptor(request_type, matches))

    def drop_responses(self, request_type, matches=lambda request: True):
        """Replaces the responses to requests of type `request_type` with UNAVAILABLE."""
        return self._intercept_responses(ResponseInterceptor(request_type, matches, drops_response=True))

    @contextmanager
    def _intercept_responses(self, interceptor):
        self._interceptors.append(interceptor)
        try:
            yield interceptor
        finally:
            self._interceptors.remove(interceptor)
            interceptor.released.set()

    def _build_handler(self, channel, method):
        relay = partial(
            self._forward_call, GetMessageClass(method.input_type), channel.unary_unary(get_method_path(method))
        )
        return grpc.unary_unary_rpc_method_handler(relay)

    async def _forward_call(self, request_type, send, raw, context):
        request = request_type.FromString(raw)
        if request_type not in _ERASURE_POLL_TYPES:
            for recording in self._recordings:
                recording.append(request)
        try:
            response = await send(raw, timeout=context.time_remaining(), wait_for_ready=True)
        except grpc.aio.AioRpcError as error:
            await context.abort(error.code(), error.details(), tuple(error.trailing_metadata() or ()))
        for interceptor in [
            interceptor
            for interceptor in self._interceptors
            if interceptor.request_type is request_type and interceptor.matches(request)
        ]:
            interceptor.intercepted_requests.append(request)
            if interceptor.drops_response:
                await context.abort(grpc.StatusCode.UNAVAILABLE, "the proxy dropped the response")
            await interceptor.released.wait()
        return response
