"""The transactional outbox: events are stored in the transaction of their change, and then relayed to NATS."""

import asyncio
import random
import time
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from typing import NamedTuple

from feedmesh.concurrency.tasks import wait_until
from feedmesh.core.errors import ServiceError
from feedmesh.core.ids import get_first_id_at, get_now_ms, get_timestamp_ms
from feedmesh.events.bus import EventBus, PublishAck, get_event_subject, get_lane
from feedmesh.events.dead_letters import DeadLetterStore, is_outage
from feedmesh.storage.mysql import Database, Transaction
from feedmesh.storage.sql import build_pair_condition, format_int_list
from feedmesh.telemetry import tracing
from feedmesh.v1.events_pb2 import Event
from feedmesh.v1.operations_pb2 import Backlog, GetStatusResponse

_BATCH_SIZE = 200
_MAX_BACKLOG_COUNT = 100_000
# An event is published immediately after its commit. Within _MARK_PUBLISHED_DELAY_SECONDS, a table scan marks all
# published rows in one transaction. A NATS cluster cannot lose an event and accept later ones within that delay, so
# unless the connection was lost, verifying the latest ack also verifies the earlier ones.
_MARK_PUBLISHED_DELAY_SECONDS = 1
# The periodic scan also publishes the rows of a crashed replica, and detects data loss in the stream.
_POLL_INTERVAL_SECONDS = 2


class _OutboxRow(NamedTuple):
    shard_key: int
    event_id: int
    bulk: bool
    payload: bytes

    @property
    def key(self) -> tuple[int, int]:
        return self.shard_key, self.event_id


class Outbox:
    """A service's outbox table. The `stream` column is the generation of the event's stream, or 0 if unpublished."""

    def __init__(
        self, service: str, database: Database, bus: EventBus, dead_letters: DeadLetterStore, retention_seconds: int
    ) -> None:
        self._service = service
        self._table = f"{service}_outbox"
        self._database = database
        self._bus = bus
        self._dead_letters = dead_letters
        for lane in map(get_lane, (False, True)):
            dead_letters.handlers[self._get_relay_name(lane)] = partial(self._replay_payload, lane)
        self._retention_ms = retention_seconds * 1000
        self._rows_committed = asyncio.Event()
        self._relay_lock = asyncio.Lock()
        self._generation = 0
        self._next_scan_at = 0.0
        self._committed_rows: list[_OutboxRow] = []
        # The acks of rows published since the last scan, by row key, and the bus's reconnect count at that scan.
        self._unmarked_acks: dict[tuple[int, int], PublishAck | None] = {}
        self._reconnect_count = 0

    def add_event(self, transaction: Transaction, shard_key: int, event: Event, *, bulk: bool = False) -> None:
        event.id = get_first_id_at(get_now_ms()) | random.getrandbits(22)
        event.traceparent = tracing.get_traceparent()
        row = _OutboxRow(shard_key, event.id, bulk, event.SerializeToString())
        transaction.queue_insert(f"{self._table} (shard_key, id, bulk, event)", [row])
        transaction.commit_callbacks.append(partial(self._enqueue_row, row))

    async def relay_events(self) -> None:
        """Publishes the newly committed rows or scans the table, and then waits for a commit or the next scan."""
        self._rows_committed.clear()
        async with self._relay_lock:
            committed_rows, self._committed_rows = self._committed_rows, []
            next_scan_at, self._next_scan_at = self._next_scan_at, 0  # After an error, the next call scans.
            unmarked_count = len(self._unmarked_acks) + len(committed_rows)
            if (now := time.monotonic()) < next_scan_at and unmarked_count < _BATCH_SIZE:
                acks = await asyncio.gather(*map(self._publish_row, committed_rows))
                self._unmarked_acks.update(zip((row.key for row in committed_rows), acks, strict=True))
                self._next_scan_at = min(next_scan_at, now + _MARK_PUBLISHED_DELAY_SECONDS)
            elif await self._scan_table() < _BATCH_SIZE:
                self._next_scan_at = time.monotonic() + _POLL_INTERVAL_SECONDS
        with suppress(TimeoutError):
            async with asyncio.timeout(self._next_scan_at - time.monotonic()):
                await self._rows_committed.wait()

    async def wait_until_published(self) -> None:
        """Waits until every event committed so far is published."""
        id_bound = get_first_id_at(get_now_ms() + 1)

        async def is_drained() -> bool:
            async with self._relay_lock:
                return await self._scan_table(below_id=id_bound) < _BATCH_SIZE

        await wait_until(is_drained)

    async def report_backlog(self, status: GetStatusResponse) -> None:
        unpublished = (
            f"stream = 0 AND id NOT IN ({format_int_list([0, *(event_id for _, event_id in self._unmarked_acks)])})"
        )
        backlog_query = f"SELECT id FROM {self._table} WHERE {unpublished} ORDER BY id LIMIT {_MAX_BACKLOG_COUNT}"
        ((count, oldest_id),) = await self._database.fetch_rows(
            f"SELECT COUNT(*), MIN(id) FROM ({backlog_query}) AS waiting"
        )
        age = max(0, get_now_ms() - get_timestamp_ms(oldest_id)) / 1000 if count else 0
        status.outbox.CopyFrom(Backlog(name=self._service, events=count, oldest_seconds=age))

    async def delete_expired_rows(self) -> None:
        expired_condition = (
            f"stream = {self._generation} AND stream > 0 AND id < {get_first_id_at(get_now_ms() - self._retention_ms)}"
        )
        await self._database.delete_rows_in_batches(f"{self._table} WHERE {expired_condition}")
        service_acks = "FROM events_receipts WHERE service = %s"
        generations = {
            generation
            for (generation,) in await self._database.fetch_rows(f"SELECT stream {service_acks}", self._service)
        }
        if len(generations) > 1:
            lost_generations = format_int_list(generations - {await self._bus.get_stream_generation()})
            await self._database.fetch_rows(f"DELETE {service_acks} AND stream IN ({lost_generations})", self._service)

    def _enqueue_row(self, row: _OutboxRow) -> None:
        if len(self._committed_rows) < _BATCH_SIZE:
            self._committed_rows.append(row)
        self._rows_committed.set()

    async def _scan_table(self, below_id: int = 0) -> int:
        """Publishes a batch of unpublished rows, marks them as published, and returns their count."""
        while (count := await self._scan_batch(below_id)) is None:
            pass
        return count

    async def _scan_batch(self, below_id: int) -> int | None:
        """Publishes one batch of rows. Returns the row count, or None if the stream has lost messages."""
        if (generation := await self._bus.get_stream_generation()) != self._generation:
            self._generation, self._unmarked_acks = generation, {}
        unmarked_acks, reconnect_count = self._unmarked_acks, self._bus.reconnect_count
        # Rows of an earlier generation are republished after new rows. Replicas may race, as NATS drops duplicates.
        outbox_rows, ack_rows = await self._database.fetch_result_sets(
            f"SELECT shard_key, id, bulk, event FROM {self._table} WHERE stream <> {self._generation}"
            f"{f' AND id < {below_id}' if below_id else ''} ORDER BY stream, id LIMIT {_BATCH_SIZE};"
            f"SELECT seq, message_id FROM events_receipts WHERE stream = {self._generation} AND service = %s",
            self._service,
        )
        rows = [_OutboxRow(*row) for row in outbox_rows]
        scanned_keys = {row.key for row in rows}
        self._committed_rows = [row for row in self._committed_rows if row.key not in scanned_keys]
        stored_acks = [PublishAck(*row) for row in ack_rows]
        recent_acks = sorted(filter(None, unmarked_acks.values()))
        acks = await asyncio.gather(*(self._publish_row(row) for row in rows if row.key not in unmarked_acks))
        # The earlier acks are verified after publishing, so that the new ack can replace them.
        acks_to_verify = recent_acks[-1:] if reconnect_count == self._reconnect_count else recent_acks
        if not await self._bus.verify_acks(generation, stored_acks + acks_to_verify):
            return None
        if rows:
            latest_ack = max(filter(None, (*acks, *recent_acks)), default=None)
            await self._database.run_transaction(partial(self._mark_published, rows, latest_ack, stored_acks))
        self._unmarked_acks, self._reconnect_count = {}, reconnect_count
        return len(rows)

    async def _mark_published(
        self,
        rows: Sequence[_OutboxRow],
        latest_ack: PublishAck | None,
        stored_acks: Sequence[PublishAck],
        transaction: Transaction,
    ) -> None:
        ids_by_shard = defaultdict(list)
        for row in rows:
            ids_by_shard[row.shard_key].append(row.event_id)
        condition = build_pair_condition("shard_key", "id", ids_by_shard.items())
        transaction.queue_statement(f"UPDATE {self._table} SET stream = {self._generation} WHERE {condition}")
        if not latest_ack:
            return
        if superseded_sequences := [ack.sequence for ack in stored_acks if ack < latest_ack]:
            transaction.queue_statement(
                f"DELETE FROM events_receipts WHERE stream = {self._generation} AND service = %s"
                f" AND seq IN ({format_int_list(superseded_sequences)})",
                self._service,
            )
        ack_row = (self._generation, self._service, *latest_ack)
        transaction.queue_insert("events_receipts (stream, service, seq, message_id)", [ack_row], "seq = seq")

    async def _publish_row(self, row: _OutboxRow) -> PublishAck | None:
        """Publishes `row` and returns its ack. If NATS rejects the event, dead-letters it and returns None."""
        lane = get_lane(row.bulk)
        try:
            return await self._publish_payload(lane, row.payload, str(row.shard_key), row.event_id)
        except ServiceError as error:
            if is_outage(error):
                raise
            await self._dead_letters.park_event(self._get_relay_name(lane), row.payload, error)
            return None

    async def _replay_payload(self, lane: str, payload: bytes) -> None:
        await self._publish_payload(lane, payload, "parked", Event.FromString(payload).id)

    async def _publish_payload(self, lane: str, payload: bytes, id_scope: str, event_id: int) -> PublishAck:
        """Publishes `payload` to `lane`. NATS deduplicates by (service, `id_scope`, `event_id`)."""
        subject = get_event_subject(self._service, lane)
        with tracing.start_span(f"publish {subject}", Event.FromString(payload).traceparent, kind=tracing.PRODUCER):
            return await self._bus.publish_message(subject, payload, f"{self._service}.{id_scope}.{event_id}")

    def _get_relay_name(self, lane: str) -> str:
        """Returns the consumer name under which the dead-letter store holds the rejected events of `lane`."""
        return f"{self._service}-relay-{lane}"
