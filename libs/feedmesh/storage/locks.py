"""Locks rows by id in a table of integer columns, and inserts the rows that are missing."""

from collections.abc import Collection, Sequence

from feedmesh.storage.mysql import Row, Transaction
from feedmesh.storage.sql import build_group_concat, format_int_list, format_int_rows, parse_int_list

# An upsert locks a row in one round trip whether or not it exists, but doubles the cost per row.
_MAX_UPSERT_ROWS = 500


async def lock_rows(
    transaction: Transaction, table: str, key_column: str, columns: Sequence[str], ids: Collection[int]
) -> list[tuple[int, ...]]:
    """Returns `(id, *columns)` for each of `ids`. The columns of a newly inserted row are 0."""
    return (await lock_rows_and_query(transaction, table, key_column, columns, ids))[0]


async def lock_rows_and_query(
    transaction: Transaction, table: str, key_column: str, columns: Sequence[str], ids: Collection[int], query: str = ""
) -> tuple[list[tuple[int, ...]], Sequence[Row]]:
    """Like `lock_rows`, and also return the rows of `query`, which runs after the lock in the same round trip."""
    suffix = f";{query}" if query else ""

    def queue_insert(missing_ids: Collection[int], on_duplicate: str = "") -> None:
        rows = format_int_rows((row_id, 0) for row_id in sorted(missing_ids))
        transaction.queue_statement(f"INSERT INTO {table} ({key_column}, {columns[0]}) VALUES {rows}{on_duplicate}")

    column_count = 1 + len(columns)
    select = (
        f"SELECT {build_group_concat(key_column, *columns)} FROM {table} WHERE {key_column} IN ({format_int_list(ids)})"
    )
    if len(ids) <= _MAX_UPSERT_ROWS:
        queue_insert(ids, f" ON DUPLICATE KEY UPDATE {columns[0]} = {columns[0]}")
        result_sets = await transaction.fetch_result_sets(select + suffix)
        values = parse_int_list(result_sets[0][0][0])
    else:
        result_sets = await transaction.fetch_result_sets(f"{select} FOR UPDATE{suffix}")
        values = parse_int_list(result_sets[0][0][0])
        # A concurrent insert of the same row causes a duplicate-key error, which retries the transaction.
        if missing_ids := set(ids).difference(values[::column_count]):
            queue_insert(missing_ids)
            await transaction.flush_statements()
            values += [value for row_id in missing_ids for value in (row_id, *[0] * len(columns))]
    return list(zip(*(values[index::column_count] for index in range(column_count)), strict=True)), result_sets[
        1
    ] if query else ()
