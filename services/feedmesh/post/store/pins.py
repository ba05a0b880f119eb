"""The post_pins table. Writes require the author's lock."""

from collections.abc import Collection, Sequence

from feedmesh.core.ids import MAX_INT64
from feedmesh.storage.mysql import QueryExecutor, Row, Transaction
from feedmesh.storage.sql import format_int_list


async def load_pins(executor: QueryExecutor, author_id: int, before_position: int = 0) -> Sequence[Row]:
    """Returns (post_id, position) rows, most recently pinned first. A `before_position` of 0 returns all."""
    sql = "SELECT post_id, position FROM post_pins WHERE author_id = %s AND position < %s ORDER BY position DESC"
    return await executor.fetch_rows(sql, author_id, before_position or MAX_INT64)


async def load_pin_keys(executor: QueryExecutor, author_ids: Collection[int]) -> set[Row]:
    """Returns the (author_id, post_id) of every pin of `author_ids`."""
    sql = f"SELECT author_id, post_id FROM post_pins WHERE author_id IN ({format_int_list(author_ids)})"
    return set(await executor.fetch_rows(sql))


def insert_pin(transaction: Transaction, author_id: int, post_id: int, position: int) -> None:
    transaction.queue_insert("post_pins (author_id, post_id, position)", [(author_id, post_id, position)])


def delete_pin(transaction: Transaction, author_id: int, post_id: int) -> None:
    transaction.queue_statement("DELETE FROM post_pins WHERE author_id = %s AND post_id = %s", author_id, post_id)
