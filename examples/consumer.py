"""A consumer of Feedmesh's events, which stores each account's public posts in a SQLite database.

    python examples/consumer.py nats://USER:PASSWORD@HOST:4222 posts.sqlite

docs/reference/events.md specifies the event contract.
"""

import asyncio
import sqlite3
import sys
from contextlib import suppress

import nats
from google.protobuf.message import DecodeError

from feedmesh.v1.events_pb2 import Event

SCHEMA = """
CREATE TABLE IF NOT EXISTS posts (id INTEGER PRIMARY KEY, author_id INTEGER, version INTEGER, public INTEGER);
CREATE INDEX IF NOT EXISTS by_author ON posts (author_id);
CREATE TABLE IF NOT EXISTS deleted_accounts (id INTEGER PRIMARY KEY);
"""


def apply(database: sqlite3.Connection, event: Event) -> None:
    """Applies `event` idempotently and in any order: the highest version wins; deleted accounts get tombstones."""
    for user_id in event.deleted_user_ids:
        database.execute("INSERT OR IGNORE INTO deleted_accounts VALUES (?)", [user_id])
        database.execute("DELETE FROM posts WHERE author_id = ?", [user_id])
    for change in event.posts:
        is_author_deleted = database.execute(
            "SELECT 1 FROM deleted_accounts WHERE id = ?", [change.author_id]
        ).fetchone()
        if not (is_author_deleted or change.repost_of_id):
            database.execute(
                "INSERT INTO posts VALUES (?, ?, ?, ?) ON CONFLICT (id) DO UPDATE"
                " SET version = excluded.version, public = excluded.public WHERE excluded.version > version",
                [change.id, change.author_id, change.version, change.public],
            )


async def consume_events(url: str, database_path: str, durable_name: str = "example-posts") -> None:
    """Consumes events until cancelled. Processes with the same `durable_name` share one consumer and its offset."""
    database = sqlite3.connect(database_path)
    database.executescript(SCHEMA)
    client = await nats.connect(url, max_reconnect_attempts=-1)
    try:
        while True:
            # A fetch timeout can mean that the stream was recreated without this consumer. Subscribing recreates it.
            with suppress(nats.errors.Error, TimeoutError):
                subscription = await client.jetstream().pull_subscribe("feedmesh.events.v1.>", durable_name, "FEEDMESH")
                try:
                    while True:
                        await handle_messages(database, await subscription.fetch(100, timeout=5))
                finally:
                    await subscription.unsubscribe()
            await asyncio.sleep(0.5)
    finally:
        await client.close()
        database.close()


async def handle_messages(database: sqlite3.Connection, messages: list) -> None:
    with database:
        for message in messages:
            try:
                apply(database, Event.FromString(message.data))
            except DecodeError:
                print(f"message {message.metadata.sequence.stream} is not a valid Event; skipped", file=sys.stderr)
    # Acknowledge only after the commit, so that NATS redelivers the messages after a crash.
    for message in messages:
        await message.ack()


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    with suppress(KeyboardInterrupt):
        asyncio.run(consume_events(*sys.argv[1:]))
