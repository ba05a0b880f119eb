"""Regression tests for the aiomysql pitfalls that feedmesh.storage.mysql works around."""

import asyncio

import pymysql
import pytest

from feedmesh.storage.mysql import Database
from tests.harness.waiting import TIMEOUT_SECONDS


@pytest.fixture
async def database(deployment):
    database = Database(deployment.stack.settings.mysql_url, max_connections=2)
    await database.fetch_rows("CREATE TABLE scratch (id INT PRIMARY KEY CHECK (id > 0), body BLOB)")
    yield database
    await database.close()
    await deployment.record.query("DROP TABLE scratch")


@pytest.mark.parametrize("times", [1, 20])
async def test_bytes_parameter_round_trips_unchanged(database, times):
    every_byte = bytes(range(256)) * times + b"%s\\'"

    async def store_value(transaction):
        transaction.queue_insert("scratch (id, body)", [(1, every_byte)])

    await database.run_transaction(store_value)

    assert await database.fetch_value("SELECT body FROM scratch WHERE body = %s", every_byte) == every_byte


async def test_cancelled_queries_do_not_block_waiters_for_a_connection(deployment, database):
    async with deployment.record.hold_locks("LOCK TABLES scratch WRITE"):
        stuck = [asyncio.ensure_future(database.fetch_rows("SELECT id FROM scratch")) for _ in range(2)]
        await deployment.record.wait_until_blocked("scratch", count=2)
        waiting = asyncio.gather(*(database.fetch_value("SELECT %s", number) for number in range(6)))
        await deployment.record.find_waiting_connections("scratch")
        assert not waiting.done()

        for query in stuck:
            query.cancel()

        assert await asyncio.wait_for(waiting, TIMEOUT_SECONDS) == list(range(6))


async def test_contention_on_one_row_leaves_a_connection_for_reads(deployment, database):
    await database.fetch_rows("INSERT INTO scratch (id, body) VALUES (1, '')")

    async def append_change(transaction):
        await transaction.fetch_rows("UPDATE scratch SET body = CONCAT(body, 'x') WHERE id = 1")

    async with deployment.record.hold_locks("SELECT id FROM scratch WHERE id = 1 FOR UPDATE"):
        rush = asyncio.gather(*(database.run_transaction(append_change) for _ in range(10)))
        await deployment.record.find_waiting_connections("scratch")
        assert await asyncio.wait_for(database.fetch_value("SELECT body FROM scratch"), TIMEOUT_SECONDS) == b""
    await rush

    assert await database.fetch_value("SELECT body FROM scratch") == b"x" * 10


@pytest.mark.parametrize("sql", ["SELECT 9223372036854775807 + 1", "INSERT INTO scratch (id) VALUES (0)"])
async def test_rejected_value_is_not_reported_as_an_outage(database, sql):
    with pytest.raises(pymysql.MySQLError, match=r"out of range|(?i:constraint)"):
        await database.fetch_rows(sql)


async def test_a_cancelled_transaction_commits_nothing_and_keeps_no_lock(database):
    written = asyncio.Event()

    async def stall_transaction(transaction):
        await transaction.fetch_rows("INSERT INTO scratch (id) VALUES (1)")
        written.set()
        await asyncio.Event().wait()

    writing = asyncio.ensure_future(database.run_transaction(stall_transaction))
    await written.wait()
    writing.cancel()

    assert list(await database.fetch_rows("SELECT id FROM scratch FOR UPDATE")) == []
