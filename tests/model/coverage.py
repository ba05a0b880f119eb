"""Counts the boundary conditions that a run reaches, so that a run can fail if it misses one of COVERAGE_TARGETS."""

from collections import Counter

from feedmesh.fanout.inbox_format import InboxSnapshot
from feedmesh.v1.fanout_pb2 import Delivery

COVERAGE_TARGETS = (
    "trimmed inbox",
    "trimmed author's cache",
    "inbox with pulled authors",
    "inbox with subscriptions",
    "inbox from before a failover",
    "chunk of a push",
    "chunk of a handover",
    "late event",
    "route PUSHED",
    "route PULLED",
    "route COLD",
    "refused write",
    "route TAG",
    "deleted account",
    "inherited audience",
    "thread placeholder",
    *(f"{kind} notification" for kind in ("LIKE", "REPOST", "REPLY", "QUOTE", "MENTION", "FOLLOW")),
)


class CoverageCounter(Counter):
    def get_unreached_targets(self):
        return [target for target in COVERAGE_TARGETS if not self[target]]

    async def subscribe_to_chunks(self, nats):
        async def count_chunk(message):
            chunk = Delivery.FromString(message.data)
            kind = "a handover" if chunk.handover else "a push to subscribers" if chunk.subscribers else "a push"
            self[f"chunk of {kind}"] += 1

        await nats.subscribe("feedmesh.work.fanout.*", cb=count_chunk)

    async def inspect_lists(self, redis, accounts):
        """Records the state of the Redis lists that the next reads will use."""
        keys = [key for account in accounts for key in (account.inbox_key, account.recent_key)]
        async with redis.pipeline() as pipeline:
            pipeline.info("replication")
            for key in keys:
                pipeline.lrange(key, 0, -1).ttl(key)
            replication_info, *replies = await pipeline.execute()
        for key, elements, ttl in zip(keys, replies[::2], replies[1::2], strict=True):
            assert ttl != -1, f"{key} never expires"
            if not elements:
                continue
            snapshot = InboxSnapshot(key, b"".join(elements), str(replication_info["master_replid"])[:16])
            header = snapshot.header
            if key.startswith("recent"):
                self["trimmed author's cache"] += bool(header.floor)
            elif snapshot.has_current_replication_id:
                self["trimmed inbox"] += bool(header.floor)
                self["inbox with pulled authors"] += bool(header.pulled_ids)
                self["inbox with subscriptions"] += bool(header.lease_end)
                self["inbox with a handover marker"] += bool(snapshot.get_newly_pulled_authors())
            else:
                self["inbox from before a failover"] += bool(header.run_id)
