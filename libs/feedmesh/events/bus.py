"""The NATS connection and Feedmesh's JetStream stream."""

import asyncio
import secrets
from collections.abc import AsyncIterator, Callable, Iterable
from contextlib import asynccontextmanager, suppress
from typing import Any, NamedTuple

import nats.errors
import structlog
from nats.aio.client import Client
from nats.aio.msg import Msg
from nats.js import JetStreamContext
from nats.js.api import StreamConfig, StreamInfo
from nats.js.errors import APIError, BadRequestError, NotFoundError

from feedmesh.concurrency.tasks import report_task_error
from feedmesh.core.errors import ServiceError, UnavailableError
from feedmesh.storage.urls import StoreUrl, StoreUrlError, parse_url

STREAM_NAME = "FEEDMESH"
_TIMEOUT_SECONDS = 2
_STREAM_DELETION_SECONDS = 0.25
_MESSAGE_ID_HEADER = "Nats-Msg-Id"
_RESERVED_HEADER_BYTES = 200


class PublishAck(NamedTuple):
    """The sequence number that JetStream assigned to a published message."""

    sequence: int
    message_id: str


def get_event_subject(service: str, lane: str = "*") -> str:
    """Returns the NATS subject of `service`. `lane` is "live", or "bulk" so that imports do not delay live events."""
    return f"feedmesh.events.v1.{service}.{lane}"


def get_lane(bulk: bool) -> str:
    return "bulk" if bulk else "live"


def _build_connection_options(url: StoreUrl) -> dict[str, Any]:
    tls = url.create_tls_context()
    hosts = ((f"[{host}]" if ":" in host else host, port or 4222) for host, port in url.servers)
    servers = [f"{'tls' if tls else 'nats'}://{host}:{port}" for host, port in hosts]
    # A user name without a password is a NATS token.
    credentials = {"user": url.user, "password": url.password} if url.password else {"token": url.user or None}
    return {"servers": servers, "tls": tls, "reconnect_time_wait": 0.25, **credentials}


class EventBus:
    def __init__(self, url: str, retention_seconds: int) -> None:
        self._retention_seconds = retention_seconds
        self._client = Client()
        self._deletion_lock = asyncio.Lock()
        self._jetstream = self._client.jetstream(timeout=_TIMEOUT_SECONDS)
        store_url = parse_url("NATS", url, ["nats", "tls"], ["replicas"])
        replicas = store_url.options.get("replicas", "1")
        if replicas not in ("1", "2", "3", "4", "5"):
            raise StoreUrlError("NATS", "needs replicas to be from 1 to 5")
        self.replicas = int(replicas)
        self._connect_task = asyncio.create_task(
            self._client.connect(
                max_reconnect_attempts=-1,
                error_cb=self._report_connection_error,
                **_build_connection_options(store_url),
            )
        )

    @property
    def reconnect_count(self) -> int:
        """The number of reconnections. An ephemeral subscriber may have missed messages whenever it increases."""
        return int(self._client.stats["reconnects"])

    async def close(self) -> None:
        self._connect_task.cancel()
        with suppress(Exception):
            await asyncio.wait_for(self._client.close(), 1)

    @asynccontextmanager
    async def open_jetstream(self) -> AsyncIterator[JetStreamContext]:
        """Converts a NATS error or timeout in the block to UNAVAILABLE."""
        try:
            if not self._connect_task.done():
                await asyncio.wait_for(asyncio.shield(self._connect_task), _TIMEOUT_SECONDS)
            if not self._client.is_connected:
                raise nats.errors.ConnectionClosedError
            yield self._jetstream
        except (nats.errors.Error, TimeoutError) as error:
            raise UnavailableError(f"NATS ({type(error).__name__})") from error

    async def get_stream_generation(self) -> int:
        """Returns a number that changes whenever the stream is recreated. Creates the stream if it is missing."""
        async with self.open_jetstream() as jetstream:
            try:
                info = await jetstream.stream_info(STREAM_NAME)
            except NotFoundError:
                # NATS removes a deleted stream's files asynchronously, and would also remove those of a new stream with
                # the same name.
                await asyncio.sleep(_STREAM_DELETION_SECONDS)
                config = StreamConfig(
                    name=STREAM_NAME,
                    description=str(secrets.randbits(62) + 1),
                    subjects=["feedmesh.>"],
                    max_age=self._retention_seconds,
                    duplicate_window=120,
                    num_replicas=self.replicas,
                    # Messages are then removed only by expiry, so any other missing message indicates data loss.
                    deny_purge=True,
                    deny_delete=True,
                )
                with suppress(BadRequestError):  # Another process created the stream concurrently.
                    await jetstream.add_stream(config)
                info = await jetstream.stream_info(STREAM_NAME)
        return _get_generation(info)

    async def verify_acks(self, generation: int, acks: Iterable[PublishAck]) -> bool:
        """Returns whether the stream has `generation`, has no gaps, and contains every unexpired message of `acks`.

        A stream that has lost messages is deleted, so that every outbox republishes its events. It cannot be repaired,
        because its consumers may already have passed the sequence numbers that it would reuse.
        """
        async with self.open_jetstream() as jetstream:
            missing_sequences = [ack.sequence for ack in acks if not await _is_message_stored(jetstream, ack)]
            with suppress(NotFoundError):
                info = await jetstream.stream_info(STREAM_NAME)
                if _get_generation(info) == generation:
                    if not info.state.num_deleted and max(missing_sequences, default=-1) < info.state.first_seq:
                        return True
                    await self._delete_stream("events")
        return False

    async def publish_message(self, subject: str, payload: bytes, message_id: str) -> PublishAck:
        """Publishes `payload`, and returns the ack once it is stored. NATS deduplicates by `message_id` for two
        minutes.
        """
        async with self.open_jetstream() as jetstream:
            if len(payload) > (max_bytes := self._client.max_payload - _RESERVED_HEADER_BYTES):
                raise ServiceError("LIMIT_REACHED", f"NATS accepts events of at most {max_bytes:,} bytes")
            try:
                ack = await jetstream.publish(subject, payload, headers={_MESSAGE_ID_HEADER: message_id})
            except APIError as error:
                # A stream whose files were deleted while the server was running rejects every message until it is
                # recreated.
                if "no such file" in (error.description or ""):
                    await self._delete_stream("files")
                raise
        return PublishAck(ack.seq, message_id)

    @asynccontextmanager
    async def subscribe_ephemeral(self, subject: str, on_message: Callable[[bytes], object]) -> AsyncIterator[None]:
        """Calls `on_message` for each message published during the block. Messages are missed while disconnected."""

        async def handle_message(message: Msg) -> None:
            on_message(message.data)

        async with self.open_jetstream():
            subscription = await self._client.subscribe(subject, cb=handle_message)
        try:
            async with self.open_jetstream():
                await self._client.flush(_TIMEOUT_SECONDS)
            yield
        finally:
            with suppress(nats.errors.Error):
                await subscription.unsubscribe()

    async def _delete_stream(self, lost_data: str) -> None:
        if not self._deletion_lock.locked():
            async with self._deletion_lock:
                structlog.get_logger().error("the stream has lost data and is being recreated", lost=lost_data)
                await self._jetstream.delete_stream(STREAM_NAME)

    async def _report_connection_error(self, error: Exception) -> None:
        report_task_error("connect to NATS", error)


def _get_generation(info: StreamInfo) -> int:
    return int(info.config.description or 1)


async def _is_message_stored(jetstream: JetStreamContext, ack: PublishAck) -> bool:
    try:
        message = await jetstream.get_msg(STREAM_NAME, ack.sequence)
    except NotFoundError:
        return False
    return (message.headers or {}).get(_MESSAGE_ID_HEADER) == ack.message_id
