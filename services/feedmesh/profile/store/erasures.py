"""The schedule on which the other services erase the data of deleted accounts."""

from collections.abc import Iterable

from feedmesh.core.ids import get_now_ms
from feedmesh.core.services import SERVICES
from feedmesh.storage.mysql import Database, Transaction
from feedmesh.storage.sql import format_int_list
from feedmesh.v1.profile_deletion_pb2 import LoadErasuresResponse

# The feed service stores nothing, and the profile service deletes its rows in the deletion's transaction.
ERASING_SERVICES = tuple(name for name in SERVICES if name not in ("profile", "feed"))
ERASURE_BATCH_SIZE = 100
_MIN_INTERVAL_MS = 2000
_RECENT_WINDOW_MS = 30_000


def schedule_erasures(transaction: Transaction, user_id: int) -> None:
    rows = [(user_id, service, get_now_ms(), 0) for service in ERASING_SERVICES]
    transaction.queue_insert("profile_erasures (user_id, service, deleted_ms, due_ms)", rows)


class ErasureSchedule:
    def __init__(self, database: Database, event_retention_seconds: int) -> None:
        self._database = database
        self._retention_ms = event_retention_seconds * 1000

    async def has_pending_erasures(self) -> bool:
        condition = _build_due_condition(get_now_ms(), include_recent=True)
        return bool(await self._database.fetch_row(f"SELECT 1 FROM profile_erasures WHERE {condition} LIMIT 1"))

    async def load_due_erasures(
        self, service: str, after_user_id: int, *, include_recent: bool
    ) -> LoadErasuresResponse:
        now_ms = get_now_ms()
        rows = await self._database.fetch_rows(
            f"SELECT user_id FROM profile_erasures WHERE {_build_due_condition(now_ms, include_recent=include_recent)}"
            f" AND service = %s AND user_id > %s ORDER BY user_id LIMIT {ERASURE_BATCH_SIZE}",
            service,
            after_user_id,
        )
        return LoadErasuresResponse(user_ids=[user_id for (user_id,) in rows], loaded_ms=now_ms)

    async def confirm_erasures(self, service: str, user_ids: Iterable[int], loaded_ms: int) -> None:
        """Schedules the next erasure of `user_ids` by `service`, after four times the deletion's age.

        The last erasure starts after the event retention period, when no earlier event can be replayed.
        """
        start_ms = max(0, min(loaded_ms, get_now_ms()))
        condition = f"user_id IN ({format_int_list(user_ids)}) AND service = %s AND deleted_ms <= {start_ms}"
        await self._database.fetch_rows(
            f"DELETE FROM profile_erasures WHERE {condition} AND deleted_ms < {start_ms - self._retention_ms};"
            f"UPDATE profile_erasures SET due_ms = {start_ms} + GREATEST({_MIN_INTERVAL_MS},"
            f" LEAST(4 * ({start_ms} - deleted_ms), deleted_ms + {self._retention_ms + 1 - start_ms}))"
            f" WHERE {condition}",
            service,
            service,
        )


def _build_due_condition(now_ms: int, *, include_recent: bool) -> str:
    condition = f"due_ms <= {now_ms}"
    return f"({condition} OR deleted_ms > {now_ms - _RECENT_WINDOW_MS})" if include_recent else condition
