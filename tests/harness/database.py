"""Inspects a stack's MySQL database, and forces the order of a race by holding locks."""

import re
from contextlib import asynccontextmanager
from urllib.parse import urlsplit

from feedmesh.storage.connection import Connection
from tests.harness.waiting import wait_until


class DatabaseInspector:
    def __init__(self, url):
        self._url = urlsplit(str(url))

    async def query(self, statement, *arguments):
        async with self._open_cursor() as cursor:
            await cursor.execute(statement, arguments or None)
            return list(await cursor.fetchall())

    @asynccontextmanager
    async def hold_locks(self, statement, *arguments):
        """Holds the locks that `statement` acquires for the duration of the block."""
        async with self._open_cursor() as cursor:
            await cursor.execute("BEGIN")
            await cursor.execute(statement, arguments or None)
            yield

    async def find_waiting_connections(self, word):
        """Returns the connections that wait for a table lock in a statement containing `word`, such as an id."""
        # Reads bytes, because a statement can contain a serialized message that cannot be decoded as text.
        async with self._open_cursor(use_unicode=False) as cursor:
            await cursor.execute("SHOW FULL PROCESSLIST")
            return {
                connection
                for connection, _, _, _, _, _, state, statement, *_ in await cursor.fetchall()
                if re.fullmatch(b"Waiting for.*lock", state or b"") and str(word).encode() in (statement or b"")
            }

    async def wait_until_blocked(self, word, count=1, besides=frozenset()):
        """Waits until `count` connections not in `besides` are blocked on a lock in a statement containing `word`."""
        await wait_until(
            lambda: self.find_waiting_connections(word), lambda connections: len(connections - besides) >= count
        )

    async def find_tables_containing(self, text):
        tables = [table for (table,) in await self.query("SHOW TABLES")]
        return [table for table in tables if text in repr(await self.query(f"SELECT * FROM {table}"))]

    @asynccontextmanager
    async def _open_cursor(self, **options):
        url = self._url
        connection = Connection(
            host=url.hostname,
            port=url.port,
            user=url.username,
            password=url.password,
            db=url.path[1:],
            autocommit=True,
            **options,
        )
        try:
            await connection.open()
            yield await connection.cursor()
        finally:
            connection.close()
