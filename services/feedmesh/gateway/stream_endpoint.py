"""Serves a server-streaming RPC as server-sent events. Each event's id is the resume token of its message."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import aclosing, suppress
from typing import Any

from aiohttp import web

from feedmesh.core.errors import ServiceError, SlowReaderError
from feedmesh.gateway.authentication import JwtAuthenticator
from feedmesh.gateway.endpoint import Endpoint
from feedmesh.gateway.envelope import RESPONSE_HEADERS, HttpError, build_error_response, encode_success_body
from feedmesh.gateway.exposure import ExposurePolicy
from feedmesh.gateway.parsing import populate_message
from feedmesh.gateway.request_builder import ParsedRequest
from feedmesh.gateway.route import Route
from feedmesh.gateway.settings import ServiceSettings
from feedmesh.rpc.mesh import Mesh

# Proxies commonly close a connection that is idle for 60 s.
_HEARTBEAT_INTERVAL_SECONDS = 15
# X-Accel-Buffering disables a proxy's response buffering, which would delay events.
_STREAM_HEADERS = RESPONSE_HEADERS | {"Content-Type": "text/event-stream", "X-Accel-Buffering": "no"}


class StreamEndpoint(Endpoint):
    def __init__(
        self,
        route: Route,
        mesh: Mesh,
        authenticator: JwtAuthenticator,
        policy: ExposurePolicy,
        settings: ServiceSettings,
        stream_semaphore: asyncio.Semaphore,
    ) -> None:
        """`stream_semaphore` limits the number of open streams across all routes."""
        super().__init__(route, mesh, authenticator, policy)
        self._authenticator = authenticator
        self._stream_semaphore = stream_semaphore
        self._write_timeout_seconds = settings.slow_reader_seconds
        self._relay_tasks: set[asyncio.Task[None]] = set()

    async def close_streams(self, _: web.Application) -> None:
        """Ends every open response without an error event, so that its client reconnects."""
        for relay_task in self._relay_tasks:
            relay_task.cancel()

    async def handle_request(self, http_request: web.Request) -> web.StreamResponse:
        request = await self._request_builder.build_request(http_request)
        # A reconnecting client repeats its original URL, so Last-Event-ID overrides the `resume_token` parameter.
        if resume_token := http_request.headers.get("Last-Event-ID"):
            populate_message(request.message, {"resume_token": resume_token}, self._route.request_fields)
        if self._stream_semaphore.locked():
            raise ServiceError("OVERLOADED", "the gateway has reached its limit of open streams", retry_after=1)
        response = web.StreamResponse(headers=_STREAM_HEADERS)
        async with (
            self._stream_semaphore,
            aclosing(self._mesh.stream(request.message, metadata=request.metadata)) as messages,
        ):
            # The headers are sent only after the first message, so an earlier error gets its own HTTP status.
            first_message = await anext(messages)
            if http_request.method == "HEAD":
                return response
            await response.prepare(http_request)
            relay_task = asyncio.create_task(
                self._relay_messages(http_request, response, request, first_message, messages)
            )
            self._relay_tasks.add(relay_task)
            try:
                await self._send_heartbeats(http_request, response, relay_task)
                return response
            except (ServiceError, HttpError) as error:
                error_event = b"event: failure\ndata: %s\n\n" % build_error_response(error).body
            except ConnectionError:
                return response
            finally:
                self._relay_tasks.remove(relay_task)
                relay_task.cancel()
                await asyncio.wait([relay_task])
        await self._write_final_event(http_request, response, error_event)
        return response

    async def _send_heartbeats(
        self, http_request: web.Request, response: web.StreamResponse, relay_task: asyncio.Task[None]
    ) -> None:
        """Writes a comment line at each interval until `relay_task` ends, then raises that task's error, if any."""
        while True:
            await asyncio.wait([relay_task], timeout=_HEARTBEAT_INTERVAL_SECONDS)
            if relay_task.done():
                break
            await self._write_event(http_request, response, b":\n\n")
        if not relay_task.cancelled():
            relay_task.result()

    async def _relay_messages(
        self,
        http_request: web.Request,
        response: web.StreamResponse,
        request: ParsedRequest,
        first_message: Any,
        messages: AsyncIterator[Any],
    ) -> None:
        message = first_message
        while message is not None:
            content = self._render_response(message, request)
            body = encode_success_body(content.data, content.meta)
            await self._write_event(
                http_request, response, b"id: %s\ndata: %s\n\n" % (message.resume_token.encode(), body)
            )
            message = await anext(messages, None)

    async def _write_event(self, http_request: web.Request, response: web.StreamResponse, event: bytes) -> None:
        # The JWT is verified before every write, so that the stream ends when it expires.
        await self._authenticator.authenticate_user(http_request.headers.get("Authorization"))
        try:
            async with asyncio.timeout(self._write_timeout_seconds):
                await response.write(event)
        except TimeoutError:
            raise SlowReaderError(self._write_timeout_seconds) from None

    async def _write_final_event(self, http_request: web.Request, response: web.StreamResponse, event: bytes) -> None:
        try:
            with suppress(ConnectionError):
                async with asyncio.timeout(self._write_timeout_seconds):
                    await response.write_eof(event)
        except TimeoutError:
            if http_request.transport:
                http_request.transport.abort()
