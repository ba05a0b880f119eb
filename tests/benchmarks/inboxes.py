"""Writes many inboxes directly to Redis in the product's encoding, and reads their content back."""

import asyncio

from feedmesh.fanout.inbox_cache import get_inbox_keys
from feedmesh.fanout.inbox_format import InboxSnapshot, encode_block
from feedmesh.storage.mysql import Database
from feedmesh.v1.fanout_pb2 import InboxHeader
from tests.benchmarks.data import split_batches

_SEED_SCRIPT = "for _, key in ipairs(KEYS) do redis.call('RPUSH', key, ARGV[1]); redis.call('EXPIRE', key, 86400) end"


async def seed_inboxes(deployment, viewer_ids, entry_ids):
    run_id = str((await deployment.redis.info("replication"))["master_replid"])[:16]
    block = encode_block(InboxHeader(run_id=run_id, follows_version=1, policy=1), entry_ids, len(entry_ids) or 1)
    for keys in split_batches(get_inbox_keys(viewer_ids), 5000):
        await deployment.redis.eval(_SEED_SCRIPT, len(keys), *keys, block)


async def read_inboxes(deployment, viewer_ids):
    """Yields (Redis key, entry ids) for the inbox of each of `viewer_ids`."""
    for keys in split_batches(get_inbox_keys(viewer_ids), 1000):
        pipeline = deployment.redis.pipeline(transaction=False)
        for key in keys:
            pipeline.lrange(key, 0, -1)
        for key, elements in zip(keys, await pipeline.execute(), strict=True):
            snapshot = InboxSnapshot(key, b"".join(elements), "")
            yield key, [*snapshot.sorted_ids, *snapshot.appended]


class DeliveryConfirmations:
    """Polls `post_undelivered` for individual entries, which uses less server CPU than `settle`."""

    def __init__(self, deployment):
        self._database = Database(deployment.stack.settings.mysql_url, 2)

    async def __aenter__(self):
        return self

    async def __aexit__(self, *exception):
        await self._database.close()

    async def has_pending_entries(self, entry_id):
        return bool(await self._database.fetch_row("SELECT 1 FROM post_undelivered WHERE entry_id = %s", entry_id))

    async def wait_for_entry(self, entry_id, poll_interval=0.02):
        async with asyncio.timeout(300):
            await asyncio.sleep(poll_interval)
            while await self.has_pending_entries(entry_id):
                await asyncio.sleep(poll_interval)
