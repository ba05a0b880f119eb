"""A MySQL connection pool, with queries and transactions."""

import asyncio
import random
import ssl
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from contextlib import asynccontextmanager
from typing import Any

import pymysql
from pymysql.constants import CR, ER

from feedmesh.concurrency.batcher import mark_batch_committed
from feedmesh.concurrency.tasks import report_task_error
from feedmesh.core.errors import UnavailableError
from feedmesh.storage.connection import Connection, parse_connection_options
from feedmesh.storage.connection import Row as Row
from feedmesh.telemetry.redaction import summarize_error

_SESSION_INIT_SQL = (
    "SET SESSION group_concat_max_len=16777216, time_zone='+00:00', sql_mode='STRICT_ALL_TABLES'"
    # MariaDB would turn a long IN list into a join that scans the table.
    " /*M! , tx_isolation='READ-COMMITTED', in_predicate_conversion_threshold=0 */"
    " /*!80000 , transaction_isolation='READ-COMMITTED', range_optimizer_max_mem_size=0 */"
)
# Transactions check for a row before inserting it, so a duplicate key is a race that a retry resolves.
_CONFLICT_ERROR_CODES = {ER.LOCK_DEADLOCK, ER.LOCK_WAIT_TIMEOUT, ER.DUP_ENTRY, ER.DUP_KEY}
_MAX_TRANSACTION_ATTEMPTS = 8
# The driver raises OperationalError for every unknown error code. These codes are caused by a statement's values, so
# they are not outages.
_DATA_ERROR_CODES = {
    ER.TOO_BIG_ROWSIZE,
    ER.SUBQUERY_NO_1_ROW,
    ER.CUT_VALUE_GROUP_CONCAT,
    ER.TRUNCATED_WRONG_VALUE,
    ER.INVALID_CHARACTER_STRING,
    ER.NO_DEFAULT_FOR_FIELD,
    ER.DIVISION_BY_ZERO,
    ER.WRONG_VALUE_FOR_TYPE,
    1690,  # A result is out of range.
    3819,  # A constraint failed, on MySQL.
    4025,  # A constraint failed, on MariaDB.
}


class RetryTransaction(Exception):
    """Raised in a transaction to roll it back and retry it."""


class QueryExecutor:
    """The query methods of Database and Transaction. For several statements, they return the last one's rows."""

    async def fetch_rows(self, sql: str, *args: object) -> Sequence[Row]:
        return (await self.fetch_result_sets(sql, *args))[-1]

    async def fetch_row(self, sql: str, *args: object) -> Row | None:
        rows = await self.fetch_rows(sql, *args)
        return rows[0] if rows else None

    async def fetch_value(self, sql: str, *args: object) -> Any:
        rows = await self.fetch_rows(sql, *args)
        return rows[0][0] if rows else None

    async def fetch_result_sets(self, sql: str, *args: object) -> list[Sequence[Row]]:
        """Sends statements in one round trip, and returns the rows of each."""
        raise NotImplementedError


class Transaction(QueryExecutor):
    """A transaction that queues write statements, and sends them with the next read or the commit."""

    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self._queued_statements = ["BEGIN"]
        self.commit_callbacks: list[Callable[[], object]] = []

    def queue_statement(self, sql: str, *args: object) -> None:
        self._queued_statements.append(self._connection.bind_arguments(sql, args))

    def queue_insert(self, target: str, rows: Sequence[Row], on_duplicate: str = "") -> None:
        """Queues an INSERT of `rows`. `target` is "table (columns)"; `on_duplicate` is the ON DUPLICATE KEY UPDATE
        list.
        """
        if rows:
            update = f" ON DUPLICATE KEY UPDATE {on_duplicate}" if on_duplicate else ""
            self.queue_statement(f"INSERT INTO {target} VALUES {','.join(['%s'] * len(rows))}{update}", *rows)

    async def flush_statements(self) -> None:
        """Sends the queued statements."""
        await self.fetch_result_sets("DO 0")

    async def fetch_result_sets(self, sql: str, *args: object) -> list[Sequence[Row]]:
        queued_count = len(self._queued_statements)
        self.queue_statement(sql, *args)
        statements, self._queued_statements = self._queued_statements, []
        return (await self._connection.fetch_result_sets(";".join(statements)))[queued_count:]

    async def commit_writes(self) -> None:
        """Sends the queued statements and COMMIT. Raises UNAVAILABLE if the transaction may have committed anyway."""
        queued_count = len(self._queued_statements)
        try:
            await self.fetch_result_sets("COMMIT")
        except Exception as error:
            # The server stops at the first statement that fails, so in that case it never executed COMMIT.
            failed_before_commit = _is_server_error(error) and self._connection.completed_statement_count < queued_count
            if failed_before_commit or _is_conflict(error):
                raise
            self._connection.close()
            raise UnavailableError(f"MySQL ({summarize_error(error)} during COMMIT)") from error


class Database(QueryExecutor):
    def __init__(self, url: str, max_connections: int) -> None:
        self._options = parse_connection_options(url) | {"autocommit": True, "init_command": _SESSION_INIT_SQL}
        # aiomysql's pool never wakes its waiters after a query is cancelled, and cannot require TLS.
        self._connection_semaphore = asyncio.Semaphore(max_connections)
        # Transactions may use only half of the connections, so that contention on one row cannot starve reads.
        self._transaction_semaphore = asyncio.Semaphore(max(1, max_connections // 2))
        self._idle_connections: list[Connection] = []

    async def close(self) -> None:
        while self._idle_connections:
            self._idle_connections.pop().close()

    async def fetch_result_sets(self, sql: str, *args: object) -> list[Sequence[Row]]:
        async with self._acquire_connection() as connection:
            return await connection.fetch_result_sets(connection.bind_arguments(sql, args))

    async def delete_rows_in_batches(self, selection: str) -> None:
        """Deletes `selection`, which is "table WHERE condition", in batches, so that locks are held only briefly."""
        while await self.fetch_row(f"SELECT 1 FROM {selection} LIMIT 1"):
            await self.fetch_rows(f"DELETE FROM {selection} LIMIT 2000")

    async def run_transaction[T](
        self, operation: Callable[[Transaction], Awaitable[T]], *, is_repeatable: bool = False
    ) -> T:
        """Runs `operation` in a transaction and commits it, retrying after a conflict.

        A commit prevents a RequestBatcher from retrying the current batch, unless the transaction `is_repeatable`.
        """
        for attempt in range(_MAX_TRANSACTION_ATTEMPTS):
            async with self._transaction_semaphore, self._acquire_connection() as connection:
                transaction = Transaction(connection)
                try:
                    result = await operation(transaction)
                    await transaction.commit_writes()
                except Exception as error:
                    if not connection.closed:
                        await connection.fetch_result_sets("ROLLBACK")
                    if not _is_conflict(error):
                        raise
                else:
                    if not is_repeatable:
                        mark_batch_committed()
                    _run_commit_callbacks(transaction)
                    return result
            await asyncio.sleep(random.uniform(0, 0.002 * 2**attempt))
        raise UnavailableError(f"MySQL: the transaction conflicted in all {_MAX_TRANSACTION_ATTEMPTS} attempts")

    @asynccontextmanager
    async def _acquire_connection(self) -> AsyncIterator[Connection]:
        async with self._connection_semaphore:
            try:
                connection = await self._get_or_open_connection()
                try:
                    yield connection
                except asyncio.CancelledError:
                    # Responses may still be in flight, so the connection cannot be reused.
                    connection.close()
                    raise
                finally:
                    if connection.get_transaction_status():
                        connection.close()
                    self._idle_connections.append(connection)
            except (pymysql.OperationalError, pymysql.InterfaceError, OSError) as error:
                if error.args and error.args[0] in _DATA_ERROR_CODES:
                    raise
                raise UnavailableError(f"MySQL ({_describe_error(error)})") from error

    async def _get_or_open_connection(self) -> Connection:
        while self._idle_connections:
            if (connection := self._idle_connections.pop()).is_reusable():
                return connection
            connection.close()
        connection = Connection(**self._options)
        try:
            await connection.open()
        except BaseException:
            connection.close()
            raise
        return connection


def _run_commit_callbacks(transaction: Transaction) -> None:
    """Logs a callback's error instead of raising it, because the transaction has already succeeded."""
    for callback in transaction.commit_callbacks:
        try:
            callback()
        except Exception as error:
            report_task_error("commit callback", error)


def _is_server_error(error: Exception) -> bool:
    """Whether the server reported `error`, as opposed to the driver or the network."""
    code = error.args[0] if isinstance(error, pymysql.MySQLError) and error.args else None
    return isinstance(code, int) and code > 0 and not CR.CR_ERROR_FIRST <= code < 3000


def _describe_error(error: Exception) -> str:
    if isinstance(error.__cause__, ssl.SSLCertVerificationError):
        return f"certificate verification failed: {error.__cause__.verify_message}"
    return f"error {error.args[0] if error.args else 0}"


def _is_conflict(error: Exception) -> bool:
    return isinstance(error, RetryTransaction) or (
        isinstance(error, pymysql.MySQLError) and error.args[0] in _CONFLICT_ERROR_CODES
    )
