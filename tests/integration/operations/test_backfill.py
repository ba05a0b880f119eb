import asyncio

import pytest

from feedmesh.storage.connection import connect_blocking
from tests.harness.database import DatabaseInspector


async def test_interrupted_table_scan_resumes_after_its_last_committed_batch(deployment):
    from feedmesh.storage.backfill import scan_table

    keys = [(major, minor) for major in (-1, 0, 1) for minor in (1, 2, 3)]
    batch_count = 0

    def increment_visits(cursor, rows):
        nonlocal batch_count
        cursor.executemany("UPDATE scanned SET visits = visits + 1 WHERE major = %s AND minor = %s", rows)
        batch_count += 1
        if batch_count == 3:
            raise InterruptedError

    def run_scan():
        with connect_blocking(url) as connection:
            scan_table(connection, increment_visits, table="scanned", key_columns=["major", "minor"], batch_size=2)

    url = deployment.stack.settings.mysql_url.removesuffix("feedmesh") + "backfill"
    await deployment.record.query("CREATE DATABASE backfill")
    inspector = DatabaseInspector(url)
    await inspector.query(
        "CREATE TABLE scanned (major INT, minor INT, visits INT DEFAULT 0, PRIMARY KEY (major, minor))"
    )
    await inspector.query(f"INSERT INTO scanned (major, minor) VALUES {', '.join(map(str, keys))}")

    with pytest.raises(InterruptedError):
        await asyncio.to_thread(run_scan)
    await asyncio.to_thread(run_scan)

    assert await inspector.query("SELECT visits FROM scanned") == [(1,)] * len(keys)
    assert await inspector.query("SHOW TABLES") == [("scanned",)]
    await deployment.record.query("DROP DATABASE backfill")
