"""Consumes a subject's messages in batches, and acknowledges them after handling. Handlers must be idempotent."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import NamedTuple

import nats.errors
import structlog
from cachetools import LRUCache
from google.protobuf.message import DecodeError
from nats.aio.msg import Msg
from nats.js import JetStreamContext
from nats.js.api import ConsumerConfig
from nats.js.errors import NotFoundError

from feedmesh.concurrency.tasks import report_task_error, wait_until
from feedmesh.core.errors import ServiceError
from feedmesh.events.bus import STREAM_NAME, EventBus
from feedmesh.events.dead_letters import DeadLetterStore, is_outage
from feedmesh.telemetry import tracing
from feedmesh.v1.events_pb2 import Event
from feedmesh.v1.fanout_pb2 import Delivery
from feedmesh.v1.operations_pb2 import GetStatusResponse

PullSubscription = JetStreamContext.PullSubscription

_ACK_WAIT_SECONDS = 5
_IDLE_TIMEOUT_SECONDS = 10
# A fetch costs far more than one additional message, so fetches during `linger_seconds` are limited to this interval.
_LINGER_FETCH_INTERVAL_SECONDS = 1
_FETCH_TIMEOUT_SECONDS = 0.1
_HANDLER_TIMEOUT_SECONDS = 60
_MAX_UNACKNOWLEDGED = 10_000
# A message is dead-lettered after _MAX_FAILURES failures in single-message batches. Outages are not counted.
_MAX_FAILURES = 5


@dataclass(frozen=True)
class Subscription[M: (Event, Delivery)]:
    # The durable consumer's name. Replicas with the same name share its messages.
    name: str
    subject: str
    message_type: type[M]
    handler: Callable[[Sequence[M]], Awaitable[None]]
    # A batch is handled once its total weight reaches `max_batch_weight`, or `linger_seconds` has elapsed.
    max_batch_weight: int = 1
    linger_seconds: float = 0
    get_weight: Callable[[M], int] = lambda _: 1
    # If set, NATS deletes the consumer after this many seconds without a fetch. It is for per-replica consumers; a
    # replica that reconnects after the deletion receives every retained message again.
    inactive_timeout_seconds: float | None = None


class _ReceivedMessage[M](NamedTuple):
    raw: Msg
    message: M


class Consumer[M: (Event, Delivery)]:
    def __init__(self, bus: EventBus, subscription: Subscription[M], dead_letters: DeadLetterStore) -> None:
        self._bus = bus
        self._dead_letters = dead_letters
        dead_letters.handlers[subscription.name] = self._replay_payload
        self._failure_counts = LRUCache[int, int](_MAX_UNACKNOWLEDGED)
        self._subscription: Subscription[M] = subscription
        self._pull_subscription: PullSubscription | None = None
        self._flush_requested = asyncio.Event()

    async def consume_batch(self) -> None:
        """Collects one batch and passes it to the handler, extending its ack deadlines while the handler runs."""
        if batch := await self._collect_batch():
            heartbeat_task = asyncio.create_task(self._extend_ack_deadlines(batch))
            try:
                await self._handle_batch(batch)
            finally:
                heartbeat_task.cancel()

    async def wait_until_consumed(self) -> None:
        """Waits until each message published before this call is acknowledged, ignoring `linger_seconds`."""
        last_sequence = 0

        async def is_backlog_acknowledged() -> bool:
            nonlocal last_sequence
            # `_flush_requested` is set on every poll, because a concurrent call clears it on return.
            self._flush_requested.set()
            async with self._bus.open_jetstream() as jetstream:
                try:
                    last_sequence = (
                        last_sequence
                        or (await jetstream.get_last_msg(STREAM_NAME, self._subscription.subject)).seq
                        or 0
                    )
                except NotFoundError:
                    return True
                ack_floor = (await jetstream.consumer_info(STREAM_NAME, self._subscription.name)).ack_floor
                return ack_floor is not None and ack_floor.stream_seq >= last_sequence

        try:
            await wait_until(is_backlog_acknowledged)
        finally:
            self._flush_requested.clear()

    async def report_backlog(self, status: GetStatusResponse) -> None:
        name, subject = self._subscription.name, self._subscription.subject
        async with self._bus.open_jetstream() as jetstream:
            with suppress(NotFoundError):
                info = await jetstream.consumer_info(STREAM_NAME, name)
                backlog = status.consumers.add(name=name, events=(info.num_pending or 0) + (info.num_ack_pending or 0))
                if backlog.events:
                    ack_floor = info.ack_floor.stream_seq if info.ack_floor else 0
                    if published_at := (await jetstream.get_msg(STREAM_NAME, ack_floor + 1, subject, next=True)).time:
                        backlog.oldest_seconds = max(0, time.time() - published_at.timestamp())

    async def _collect_batch(self) -> list[_ReceivedMessage[M]]:
        pull_subscription, self._pull_subscription = self._pull_subscription or await self._open_subscription(), None
        batch: list[_ReceivedMessage[M]] = []
        if (unfetched_count := await self._fetch_messages(pull_subscription, batch, _IDLE_TIMEOUT_SECONDS)) is None:
            # A fetch timeout may mean that the stream was deleted, so the next call subscribes again.
            with suppress(nats.errors.Error):
                await pull_subscription.unsubscribe()
            await asyncio.sleep(0.02)
            return batch
        self._pull_subscription = pull_subscription
        linger_deadline = time.monotonic() + self._subscription.linger_seconds
        while batch and not unfetched_count and (remaining_seconds := linger_deadline - time.monotonic()) > 0.01:
            if self._compute_weight(batch) >= self._subscription.max_batch_weight:
                break
            with suppress(TimeoutError):
                async with asyncio.timeout(min(remaining_seconds, _LINGER_FETCH_INTERVAL_SECONDS)):
                    await self._flush_requested.wait()
                    break
            unfetched_count = await self._fetch_messages(pull_subscription, batch, _FETCH_TIMEOUT_SECONDS)
        return batch

    async def _fetch_messages(
        self, pull_subscription: PullSubscription, batch: list[_ReceivedMessage[M]], timeout: float
    ) -> int | None:
        """Appends available messages to `batch`. Returns the number of unfetched messages, or None if none arrived."""
        try:
            # A fetch of several messages waits for all of them, so one message is fetched first to read `num_pending`.
            (first_message,) = await pull_subscription.fetch(1, timeout=timeout)
        except nats.errors.Error, TimeoutError:
            return None
        batch += (received := await self._parse_messages([first_message]))
        remaining_count = (self._subscription.max_batch_weight - self._compute_weight(batch)) // max(
            1, self._compute_weight(received)
        )
        if (fetch_count := min(first_message.metadata.num_pending, remaining_count)) > 0:
            with suppress(nats.errors.Error, TimeoutError):
                batch += await self._parse_messages(
                    await pull_subscription.fetch(fetch_count, timeout=_FETCH_TIMEOUT_SECONDS)
                )
        return int(first_message.metadata.num_pending - max(0, fetch_count))

    def _compute_weight(self, batch: Sequence[_ReceivedMessage[M]]) -> int:
        return sum(self._subscription.get_weight(message) or 1 for _, message in batch)

    async def _parse_messages(self, received: Sequence[Msg]) -> list[_ReceivedMessage[M]]:
        parsed = []
        for raw in received:
            try:
                parsed.append(_ReceivedMessage(raw, self._subscription.message_type.FromString(raw.data)))
            except DecodeError as error:
                await self._dead_letter_message(raw, error)
        return parsed

    async def _dead_letter_message(self, raw: Msg, error: Exception) -> None:
        """Moves `raw` to the dead-letter store. If the store is unavailable, `raw` is redelivered."""
        try:
            await self._dead_letters.park_event(self._subscription.name, raw.data, error)
        except ServiceError as store_error:
            report_task_error("park", store_error)
        else:
            structlog.get_logger().error("event parked", consumer=self._subscription.name)
            await raw.ack()

    async def _replay_payload(self, payload: bytes) -> None:
        await self._subscription.handler([self._subscription.message_type.FromString(payload)])

    def _record_failure(self, raw: Msg) -> bool:
        """Counts a failure of `raw`, and returns whether _MAX_FAILURES is reached. `num_delivered` includes outages."""
        sequence = raw.metadata.sequence.stream
        failure_count = self._failure_counts[sequence] = self._failure_counts.get(sequence, 0) + 1
        return failure_count >= _MAX_FAILURES

    async def _open_subscription(self) -> PullSubscription:
        await self._bus.get_stream_generation()
        name, subject = self._subscription.name, self._subscription.subject
        config = ConsumerConfig(
            ack_wait=_ACK_WAIT_SECONDS,
            max_ack_pending=_MAX_UNACKNOWLEDGED,
            inactive_threshold=self._subscription.inactive_timeout_seconds,
        )
        async with self._bus.open_jetstream() as jetstream:
            return await jetstream.pull_subscribe(subject, name, STREAM_NAME, config)

    async def _handle_batch(self, batch: list[_ReceivedMessage[M]]) -> None:
        name, messages = self._subscription.name, [message for _, message in batch]
        try:
            with tracing.start_batch_span(
                f"consume {name}", (message.traceparent for message in messages), kind=tracing.CONSUMER
            ):
                async with asyncio.timeout(_HANDLER_TIMEOUT_SECONDS):
                    await self._subscription.handler(messages)
        except Exception as error:
            report_task_error(name, error)
            if len(batch) > 1 and not is_outage(error):
                # A message caused the error, so the batch is bisected to let the other messages succeed.
                await self._handle_batch(batch[: len(batch) // 2])
                await self._handle_batch(batch[len(batch) // 2 :])
            elif not is_outage(error) and self._record_failure(batch[0].raw):
                await self._dead_letter_message(batch[0].raw, error)
            else:
                for raw, _ in batch:
                    await raw.nak(delay=min(0.2 * raw.metadata.num_delivered, _ACK_WAIT_SECONDS))
        else:
            for raw, _ in batch:
                await raw.ack()

    async def _extend_ack_deadlines(self, batch: list[_ReceivedMessage[M]]) -> None:
        """Prevents NATS from redelivering the messages of a slow batch to another replica."""
        with suppress(nats.errors.Error):
            while True:
                await asyncio.sleep(_ACK_WAIT_SECONDS / 3)
                for raw, _ in batch:
                    await raw.in_progress()
