"""A batch is retried after an error only if its transaction cannot have committed."""

import asyncio

import pymysql
import pytest

from feedmesh.concurrency.batcher import RequestBatcher
from feedmesh.storage.connection import Connection
from feedmesh.storage.id_generator import IdGenerator
from feedmesh.storage.mysql import Database


@pytest.fixture
async def database(deployment):
    database = Database(deployment.stack.settings.mysql_url, 4)
    await database.fetch_rows("CREATE DATABASE commit_errors; CREATE TABLE commit_errors.items (value TINYINT)")
    yield database
    await database.fetch_rows("DROP DATABASE commit_errors")
    await database.close()


def raise_error():
    raise ValueError


async def submit_batch(database, values, *, commit_callback=None, after_transaction=None):
    """Inserts `values` as one batch. Returns each caller's result or error type, and the stored values."""

    async def insert_values(batch):
        async def queue_writes(transaction):
            transaction.queue_insert("commit_errors.items (value)", [(value,) for value in batch])
            transaction.commit_callbacks += [commit_callback] if commit_callback else []

        # This commits an id lease, which must not prevent a retry.
        await IdGenerator(database).generate_id()
        await database.run_transaction(queue_writes)
        if after_transaction:
            after_transaction()
        return batch

    batcher = RequestBatcher("test", insert_values)
    results = await asyncio.gather(*map(batcher.submit_request, values), return_exceptions=True)
    rows = await database.fetch_rows("SELECT value FROM commit_errors.items ORDER BY value")
    return [result if isinstance(result, int) else type(result).__name__ for result in results], [v for (v,) in rows]


async def test_statement_error_before_commit_fails_only_its_own_request(database):
    assert await submit_batch(database, [1, 1000, 2]) == ([1, "DataError", 2], [1, 2])


async def test_commit_callback_error_does_not_fail_or_repeat_the_batch(database):
    assert await submit_batch(database, [1, 2], commit_callback=raise_error) == ([1, 2], [1, 2])


async def test_handler_error_after_commit_does_not_repeat_the_batch(database):
    assert await submit_batch(database, [1, 2], after_transaction=raise_error) == (["UnavailableError"] * 2, [1, 2])


@pytest.mark.parametrize("error", [pymysql.InternalError(1180, "error during COMMIT"), ValueError()])
async def test_error_in_commit_response_does_not_repeat_the_batch(database, monkeypatch, error):
    send_query = Connection.fetch_result_sets

    async def fail_after_commit(connection, sql):
        result_sets = await send_query(connection, sql)
        if "INSERT INTO commit_errors" in sql:
            connection.completed_statement_count -= 1
            raise error
        return result_sets

    monkeypatch.setattr(Connection, "fetch_result_sets", fail_after_commit)
    assert await submit_batch(database, [1, 2]) == (["UnavailableError"] * 2, [1, 2])
