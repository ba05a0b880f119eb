"""A service's log of moderation decisions."""

import time
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Protocol

from feedmesh.core.ids import MAX_INT64
from feedmesh.core.validation import check_count, check_text, check_time
from feedmesh.storage.mysql import Database, QueryExecutor, Transaction
from feedmesh.storage.sql import format_int_list
from feedmesh.v1.resources_pb2 import ModerationRecord


class ModerationRequest(Protocol):
    actor: str
    reason: str


def build_moderation_record(request: ModerationRequest, *, hidden: bool) -> ModerationRecord:
    check_text(request.actor, "actor", 200, required=True)
    check_text(request.reason, "reason", 2000, required=True)
    record = ModerationRecord(hidden=hidden, actor=request.actor, reason=request.reason)
    record.decided_at.FromNanoseconds(time.time_ns())
    return record


def check_moderation_history(records: Sequence[ModerationRecord]) -> None:
    check_count(records, "moderation", 1000)
    for record in records:
        build_moderation_record(record, hidden=record.hidden)
        check_time(record.decided_at, "moderation.decided_at")


def is_reinstated_after(history: Sequence[ModerationRecord], time_us: int) -> bool:
    """Whether the last decision in `history` has `hidden` set to false and is later than `time_us`."""
    return bool(history) and not history[-1].hidden and history[-1].decided_at.ToMicroseconds() > time_us


class ModerationLog:
    def __init__(self, service: str, database: Database) -> None:
        self._database = database
        self._table = f"{service}_moderation"

    def append_record(self, transaction: Transaction, subject_id: int, version: int, record: ModerationRecord) -> None:
        """Queues the insert of `record`. `version` is the subject's version after the decision."""
        row = (subject_id, version, record.SerializeToString())
        transaction.queue_insert(f"{self._table} (subject_id, version, record)", [row])

    def restore_history(self, transaction: Transaction, subject_id: int, records: Sequence[ModerationRecord]) -> int:
        """Appends an imported subject's `records`. Returns the version increment that avoids key collisions."""
        for version, record in enumerate(records, 1):
            self.append_record(transaction, subject_id, version, record)
        return len(records)

    async def extend_history(
        self, transaction: Transaction, subject_id: int, records: Sequence[ModerationRecord]
    ) -> None:
        """Appends `records` for a deleted subject, which has no version of its own."""
        sql = f"SELECT MAX(version) FROM {self._table} WHERE subject_id = %s"
        for version, record in enumerate(records, (await transaction.fetch_value(sql, subject_id) or 0) + 1):
            self.append_record(transaction, subject_id, version, record)

    async def load_histories(
        self, subject_ids: Iterable[int], executor: QueryExecutor | None = None
    ) -> defaultdict[int, list[ModerationRecord]]:
        """Returns each subject's records, oldest first. Within a transaction, pass the transaction as `executor`."""
        histories = defaultdict(list)
        sql = f"SELECT subject_id, record FROM {self._table} WHERE subject_id IN ({format_int_list(subject_ids)})"
        for subject_id, record in await (executor or self._database).fetch_rows(f"{sql} ORDER BY subject_id, version"):
            histories[subject_id].append(ModerationRecord.FromString(record))
        return histories

    async def load_records(
        self, subject_id: int, before_version: int, limit: int
    ) -> Sequence[tuple[ModerationRecord, int]]:
        rows = await self._database.fetch_rows(
            f"SELECT record, version FROM {self._table} WHERE subject_id = %s AND version < %s"
            " ORDER BY version DESC LIMIT %s",
            *(subject_id, before_version or MAX_INT64, limit),
        )
        return [(ModerationRecord.FromString(record), version) for record, version in rows]
