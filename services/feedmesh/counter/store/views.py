"""The rows of counter_view_batches. A flush sets a row's `views` to NULL, and the row remains to reject duplicates."""

from collections import Counter
from collections.abc import Collection

from feedmesh.core.ids import get_now_ms
from feedmesh.storage.mysql import Database, QueryExecutor, Transaction
from feedmesh.storage.sql import format_int_list, parse_int_list
from feedmesh.v1.counter_pb2 import ViewBatch


async def insert_view_batch(transaction: Transaction, batch_id: int, batch: ViewBatch) -> bool:
    """Inserts `batch` and returns True, or returns False if `batch_id` is already stored."""
    if await transaction.fetch_row("SELECT id FROM counter_view_batches WHERE id = %s", batch_id):
        return False
    row = (batch_id, get_now_ms(), batch.SerializeToString())
    transaction.queue_insert("counter_view_batches (id, created_ms, views)", [row])
    return True


async def claim_view_batches(transaction: Transaction, batch_ids: Collection[int]) -> Counter[int]:
    """Records the unflushed batches among `batch_ids` as flushed, and returns their view counts by post id."""
    view_counts = Counter[int]()
    if batch_ids:
        condition = f"id IN ({format_int_list(batch_ids)}) AND views IS NOT NULL"
        sql = f"SELECT views FROM counter_view_batches WHERE {condition} FOR UPDATE"
        for (serialized,) in await transaction.fetch_rows(sql):
            view_counts.update(dict(ViewBatch.FromString(serialized).views))
        transaction.queue_statement(f"UPDATE counter_view_batches SET views = NULL WHERE {condition}")
    return view_counts


async def find_unflushed_batch_ids(executor: QueryExecutor) -> list[int]:
    sql = f"SELECT GROUP_CONCAT(id) FROM counter_view_batches WHERE created_ms < {get_now_ms()} AND views IS NOT NULL"
    return parse_int_list(await executor.fetch_value(sql))


async def delete_flushed_batches(database: Database, created_before_ms: int) -> None:
    await database.delete_rows_in_batches(
        f"counter_view_batches WHERE created_ms < {created_before_ms} AND views IS NULL"
    )
