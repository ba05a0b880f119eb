"""Batched, resumable table scans for data migrations, which are Python files beside the SQL migrations."""

from collections.abc import Callable, Sequence
from typing import Any

import pymysql
from pymysql.cursors import Cursor

type MigrationConnection = pymysql.Connection[Any]
type BatchHandler = Callable[[Cursor, Sequence[tuple[Any, ...]]], None]

# This table exists only while a scan is incomplete. `feedmesh spider` does not shard tables with the yoyo prefix.
_CHECKPOINT_TABLE = "_yoyo_checkpoint"


def scan_table(
    connection: MigrationConnection,
    handle_batch: BatchHandler,
    *,
    table: str,
    key_columns: Sequence[str],
    value_columns: Sequence[str] = (),
    condition: str = "TRUE",
    batch_size: int = 500,
) -> None:
    """Call `handle_batch(cursor, rows)` for the rows of `table` that satisfy `condition`, in `key_columns` order.

    `key_columns` are the integer columns of the primary key, and each row is `(*key_columns, *value_columns)`. A batch
    commits together with a checkpoint, from which an interrupted scan resumes. `handle_batch` must be idempotent,
    because a completed scan is repeated if the process exits before yoyo records the migration. The migration file
    must set `__transactional__ = False`.
    """
    scan_name = f"{table} {handle_batch.__name__}"
    # The connection's default cursor ignores duplicate-key errors, which would discard rows here.
    with connection.cursor(Cursor) as cursor:
        cursor.execute(
            f"CREATE TABLE IF NOT EXISTS {_CHECKPOINT_TABLE}"
            " (scan_name VARBINARY(255) NOT NULL PRIMARY KEY, last_key VARBINARY(255) NOT NULL)"
        )
        cursor.execute(f"SELECT last_key FROM {_CHECKPOINT_TABLE} WHERE scan_name = %s", (scan_name,))
        last_key = [int(value) for (checkpoint,) in cursor.fetchall() for value in checkpoint.split()]
        while True:
            connection.begin()
            cursor.execute(
                f"SELECT {', '.join((*key_columns, *value_columns))} FROM {table}"
                f" WHERE ({condition}) AND ({_build_keyset_condition(key_columns, last_key)})"
                f" ORDER BY {', '.join(key_columns)} LIMIT {batch_size}"
            )
            if not (rows := cursor.fetchall()):
                break
            handle_batch(cursor, rows)
            last_key = list(rows[-1][: len(key_columns)])
            cursor.execute(
                f"REPLACE INTO {_CHECKPOINT_TABLE} VALUES (%s, %s)", (scan_name, " ".join(map(str, last_key)))
            )
            connection.commit()
        cursor.execute(f"DELETE FROM {_CHECKPOINT_TABLE} WHERE scan_name = %s", (scan_name,))
        connection.commit()
        if not cursor.execute(f"SELECT 1 FROM {_CHECKPOINT_TABLE} LIMIT 1"):
            cursor.execute(f"DROP TABLE {_CHECKPOINT_TABLE}")


def _build_keyset_condition(key_columns: Sequence[str], last_key: Sequence[int]) -> str:
    """Select the keys after `last_key`. MariaDB does not use an index range for a row constructor comparison."""
    if not last_key:
        return "TRUE"
    column, value = key_columns[0], last_key[0]
    if len(last_key) == 1:
        return f"{column} > {value}"
    return f"{column} > {value} OR ({column} = {value} AND ({_build_keyset_condition(key_columns[1:], last_key[1:])}))"
