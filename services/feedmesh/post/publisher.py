"""The final step of creating a post or repost: the rate limit, the entry id and the insert."""

import time
from collections.abc import Sequence

from feedmesh.core.errors import ServiceError
from feedmesh.core.ids import get_timestamp_ms
from feedmesh.post.store.authors import AuthorRow
from feedmesh.post.store.pending_deliveries import PendingDeliveryStore
from feedmesh.post.store.unit_of_work import PostUnitOfWork
from feedmesh.v1.post_pb2 import StoredPost

_MINUTE_US = 60_000_000


class EntryPublisher:
    def __init__(self, deliveries: PendingDeliveryStore, posts_per_minute: int) -> None:
        self._deliveries = deliveries
        self._posts_per_minute = posts_per_minute

    def acquire_rate_token(self, author: AuthorRow) -> None:
        """Consumes a token from `author`'s bucket of capacity `posts_per_minute`, or raises RATE_LIMITED."""
        if not self._posts_per_minute:
            return
        now_us = time.time_ns() // 1000
        full_at_us = max(author.allowance_us, now_us) + _MINUTE_US // self._posts_per_minute
        if (wait_us := full_at_us - now_us - _MINUTE_US) > 0:
            message = f"an author may post {self._posts_per_minute:,} times a minute"
            raise ServiceError("RATE_LIMITED", message, retry_after=wait_us / 1e6)
        author.allowance_us = full_at_us

    async def publish_entries(self, unit: PostUnitOfWork, entries: Sequence[StoredPost]) -> None:
        """Sets the id and creation time of each of `entries`, and adds it to `unit`.

        An entry's id exceeds the ids of its author's earlier entries, of its parent and of the post that it reposts.
        """
        author_ids = [stored.post.author_id for stored in entries]
        after_id = max(
            max(unit.authors[stored.post.author_id].newest_entry_id, stored.post.reply_to_id, stored.repost_of_id)
            for stored in entries
        )
        entry_ids = await self._deliveries.reserve_entry_ids(unit.transaction, author_ids, after_id)
        for stored, entry_id in zip(entries, entry_ids, strict=True):
            stored.post.id = entry_id
            stored.post.created_at.FromMilliseconds(get_timestamp_ms(entry_id))
            unit.add_post(stored)
