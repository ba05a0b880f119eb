"""The dead-letter store, for events that failed permanently. It uses MySQL, because NATS data may be lost."""

from collections.abc import Awaitable, Callable
from hashlib import blake2b

from feedmesh.core.errors import ServiceError
from feedmesh.core.ids import get_now_ms
from feedmesh.storage.mysql import Database
from feedmesh.telemetry.redaction import summarize_error
from feedmesh.v1.operations_pb2 import ParkedEvent


class DeadLetterStore:
    def __init__(self, service: str, database: Database) -> None:
        self._service = service
        self._database = database
        # Maps a consumer's name to the function that replays a payload.
        self.handlers: dict[str, Callable[[bytes], Awaitable[None]]] = {}

    async def park_event(self, consumer: str, payload: bytes, error: Exception) -> None:
        """Stores a failed event. Its id is a hash of `consumer` and `payload`, so a redelivery is stored only once."""
        event_id = int.from_bytes(blake2b(consumer.encode() + b"\0" + payload, digest_size=8).digest()) >> 1 or 1
        await self._database.fetch_rows(
            "INSERT INTO events_parked (id, service, consumer, cause, parked_ms, payload) VALUES %s"
            " ON DUPLICATE KEY UPDATE cause = VALUES(cause)",
            (event_id, self._service, consumer, summarize_error(error)[:200], get_now_ms(), payload),
        )

    async def count_events(self) -> int:
        return int(
            await self._database.fetch_value("SELECT COUNT(*) FROM events_parked WHERE service = %s", self._service)
        )

    async def load_events(self, after_id: int, limit: int) -> list[tuple[ParkedEvent, int]]:
        rows = await self._database.fetch_rows(
            "SELECT id, consumer, cause, parked_ms, LENGTH(payload) FROM events_parked"
            " WHERE service = %s AND id > %s ORDER BY id LIMIT %s",
            *(self._service, after_id, limit),
        )
        events = []
        for event_id, consumer, cause, parked_ms, size in rows:
            event = ParkedEvent(id=event_id, consumer=consumer, cause=cause, size=size)
            event.parked_at.FromMilliseconds(parked_ms)
            events.append((event, event_id))
        return events

    async def replay_event(self, event_id: int) -> str:
        """Replays the event `event_id` and deletes it on success. Returns the error summary, or an empty string."""
        sql = "SELECT consumer, payload FROM events_parked WHERE id = %s AND service = %s"
        if not (row := await self._database.fetch_row(sql, event_id, self._service)):
            return ""
        consumer, payload = row
        if consumer not in self.handlers:
            return f"this replica has no consumer {consumer}"
        try:
            await self.handlers[consumer](payload)
        except Exception as error:
            if is_outage(error):
                raise
            await self.park_event(consumer, payload, error)
            return summarize_error(error)
        await self.discard_event(event_id)
        return ""

    async def discard_event(self, event_id: int) -> None:
        await self._database.fetch_rows(
            "DELETE FROM events_parked WHERE id = %s AND service = %s", event_id, self._service
        )


def is_outage(error: Exception) -> bool:
    """Returns whether `error` is caused by an unavailable dependency rather than by the event."""
    if isinstance(error, ServiceError):
        return error.reason in ("SOURCE_UNAVAILABLE", "OVERLOADED", "UNAUTHENTICATED", "CALLER_NOT_ALLOWED")
    return isinstance(error, OSError)
