"""Locks, updates and scans the rows of counter_totals."""

from collections.abc import Collection, Mapping
from typing import NamedTuple

from feedmesh.storage.changelog import ChangeLog
from feedmesh.storage.mysql import QueryExecutor, Transaction
from feedmesh.storage.sql import format_int_list, format_int_rows
from feedmesh.v1.resources_pb2 import Counters


class LockedCounters(NamedTuple):
    """A locked row. The caller modifies `counters`; `version` and `serialized` keep the stored state."""

    version: int
    serialized: bytes
    counters: Counters


async def lock_counters(transaction: Transaction, post_ids: Collection[int]) -> dict[int, LockedCounters]:
    """Locks the row of each of `post_ids` in id order, and creates the missing ones."""
    if not post_ids:
        return {}
    new_rows = format_int_rows((post_id, 0) for post_id in sorted(post_ids))
    transaction.queue_statement(
        f"INSERT INTO counter_totals (post_id, version) VALUES {new_rows} ON DUPLICATE KEY UPDATE version=version"
    )
    sql = f"SELECT post_id, version, counters FROM counter_totals WHERE post_id IN ({format_int_list(post_ids)})"
    return {
        post_id: LockedCounters(version, serialized, Counters.FromString(serialized))
        for post_id, version, serialized in await transaction.fetch_rows(sql)
    }


async def save_counters(transaction: Transaction, change_log: ChangeLog, locked: Mapping[int, LockedCounters]) -> int:
    """Writes the rows of `locked` whose counters were modified since `lock_counters`, and returns the row count."""
    rows = [
        (post_id, row.version + 1, serialized)
        for post_id, row in locked.items()
        if (serialized := row.counters.SerializeToString()) != row.serialized
    ]
    update = "version = VALUES(version), counters = VALUES(counters)"
    transaction.queue_insert("counter_totals (post_id, version, counters)", rows, update)
    await change_log.append_changes(transaction, {post_id: version for post_id, version, _ in rows})
    return len(rows)


async def load_view_counts(executor: QueryExecutor, post_ids: Collection[int]) -> dict[int, int]:
    return await _query_view_counts(executor, f"post_id IN ({format_int_list(post_ids)})")


async def scan_view_counts(executor: QueryExecutor, after_id: int, limit: int) -> dict[int, int]:
    """Returns the view counts of the `limit` posts that follow `after_id`, in id order."""
    return await _query_view_counts(executor, f"post_id > {after_id} ORDER BY post_id LIMIT {limit}")


async def _query_view_counts(executor: QueryExecutor, condition: str) -> dict[int, int]:
    rows = await executor.fetch_rows(f"SELECT post_id, counters FROM counter_totals WHERE {condition}")
    return {post_id: Counters.FromString(serialized).views for post_id, serialized in rows}
