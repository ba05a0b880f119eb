"""Injects Redis, NATS and fan-out strategy perturbations that must not change any response.

They require exclusive use of a stack.
"""

from collections import deque
from urllib.parse import urlsplit

import nats

from feedmesh.core.ids import get_first_id_at, get_now_ms
from feedmesh.events.bus import STREAM_NAME, get_event_subject, get_lane
from feedmesh.v1.fanout_pb2 import SetStrategyRequest

STRATEGIES = ("hybrid", "hybrid-active", "active", "push", "pull")
_HELD_SERVICES = ("post", "counter")
# While `model_switch.stream` equals the stream generation, new outbox rows are marked as published, so the relay skips
# them.
_SWITCH = "CREATE TABLE model_switch (stream BIGINT NOT NULL) SELECT 0 AS stream"
_TRIGGER = (
    "CREATE TRIGGER model_{0} BEFORE INSERT ON {0}_outbox FOR EACH ROW"
    " SET NEW.stream = (SELECT stream FROM model_switch LOCK IN SHARE MODE)"
)


class PerturbationInjector:
    def __init__(self, deployment):
        self._deployment = deployment
        self._redis = deployment.redis
        self._snapshot = {}
        self._first_held_id = None
        # The most recent events and fan-out chunks received from NATS.
        self._recorded_messages = deque(maxlen=60)

    async def __aenter__(self):
        self.nats = await nats.connect(str(self._deployment.stack.settings.nats_url))
        await self.nats.subscribe("feedmesh.>", cb=self._record_message)
        self._jetstream = self.nats.jetstream(timeout=30)
        await self._deployment.settle()
        self._stream = int((await self._jetstream.stream_info(STREAM_NAME)).config.description)
        for statement in (_SWITCH, *map(_TRIGGER.format, _HELD_SERVICES)):
            await self._deployment.record.query(statement)
        return self

    async def __aexit__(self, *exception):
        await self.nats.close()

    async def reset_state(self):
        """Releases held events and clears Redis, the snapshot and the recorded messages, to isolate the next
        example.
        """
        await self.release_events()
        await self.flush_redis()
        self._snapshot = {}
        self._recorded_messages.clear()

    async def set_strategy(self, strategy):
        await self._deployment.call(SetStrategyRequest(strategy=strategy))

    async def flush_redis(self):
        await self._redis.flushall()

    async def evict_key(self, key):
        await self._redis.delete(key)

    async def expire_key(self, key):
        """Sets a 3 ms TTL, so that `key` may expire during a read or a push unless a read renews it."""
        await self._redis.pexpire(key, 3)

    async def save_snapshot(self):
        keys = await self._redis.keys()
        dumps = {key: await self._redis.dump(key) for key in keys}
        self._snapshot = {key: dump for key, dump in dumps.items() if dump}

    async def fail_over(self):
        """Restores the saved Redis snapshot under a new replication id, as when a lagging replica is promoted."""
        redis_url = urlsplit(str(self._deployment.stack.settings.redis_url))
        previous_id = await self._get_replication_id()
        async with self._redis.pipeline(transaction=True) as pipeline:
            pipeline.execute_command("REPLICAOF", redis_url.hostname, redis_url.port).execute_command(
                "REPLICAOF", "NO", "ONE"
            )
            pipeline.flushall()
            for key, dump in self._snapshot.items():
                pipeline.restore(key, 60_000, dump)
            await pipeline.execute()
        assert await self._get_replication_id() != previous_id

    async def repeat_events(self, offsets):
        """Republishes the recorded events and chunks at `offsets` from the newest message."""
        messages = list(self._recorded_messages)[::-1]
        for index in offsets if messages else ():
            message = messages[index % len(messages)]
            await self._jetstream.publish(message.subject, message.data)

    async def hold_events(self):
        """Withholds post and reaction events until `release_events`, which must be called before `settle`."""
        if self._first_held_id is None:
            self._first_held_id = get_first_id_at(get_now_ms())
            await self._deployment.record.query("UPDATE model_switch SET stream = %s", self._stream)

    async def release_events(self):
        """Publishes the held events, newest first, and returns their count."""
        if self._first_held_id is None:
            return 0
        query, count = self._deployment.record.query, 0
        await query("UPDATE model_switch SET stream = 0")
        for service in _HELD_SERVICES:
            select_held_sql = (
                f"SELECT bulk, event FROM {service}_outbox WHERE stream = %s AND id >= %s ORDER BY id DESC"
            )
            for bulk, event in await query(select_held_sql, self._stream, self._first_held_id):
                await self._jetstream.publish(get_event_subject(service, get_lane(bulk)), event)
                count += 1
        self._first_held_id = None
        return count

    async def _record_message(self, message):
        self._recorded_messages.append(message)

    async def _get_replication_id(self):
        return (await self._redis.info("replication"))["master_replid"]
