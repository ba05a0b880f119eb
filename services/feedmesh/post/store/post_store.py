"""Runs the transactions that change posts, and maintains the change log that invalidates caches."""

from collections.abc import Awaitable, Callable, Collection, Iterable

from feedmesh.events.outbox import Outbox
from feedmesh.post.store.posts import load_posts
from feedmesh.post.store.unit_of_work import PostUnitOfWork
from feedmesh.storage.changelog import ChangeLog
from feedmesh.storage.moderation import ModerationLog
from feedmesh.storage.mysql import Database, Transaction
from feedmesh.storage.sql import build_group_concat, format_int_list
from feedmesh.v1.events_pb2 import POST_CHANGE_KIND_CREATED, Event
from feedmesh.v1.post_pb2 import StoredPost
from feedmesh.v1.sync_pb2 import Changes, ViewerVersions


class PostStore:
    def __init__(self, database: Database, outbox: Outbox, purge_after_seconds: int) -> None:
        self.database = database
        self.moderation = ModerationLog("post", database)
        self._change_log = ChangeLog("post", database)
        self._outbox = outbox
        self._purge_after_ms = purge_after_seconds * 1000

    async def run_unit_of_work[T](
        self, author_ids: Collection[int], apply_changes: Callable[[PostUnitOfWork], Awaitable[T]], bulk: bool = False
    ) -> T:
        """Calls `apply_changes` under the locks of `author_ids`, and commits the changes with their event.

        `apply_changes` is called again if the transaction is retried. `bulk` selects the event's lane.
        """

        async def write_changes(transaction: Transaction) -> T:
            unit = await PostUnitOfWork.lock_authors(transaction, author_ids, self._purge_after_ms)
            result = await apply_changes(unit)
            await unit.save_changes()
            changes = unit.changes
            if bulk:
                # Bulk changes create no notifications, and `newly_mentioned_ids` could exceed the NATS message size
                # limit and block the outbox relay.
                for change in changes:
                    change.ClearField("newly_mentioned_ids")
            if changes:
                self._outbox.add_event(transaction, changes[0].author_id, Event(posts=changes), bulk=bulk)
            versions = {change.id: change.version for change in changes if change.kind != POST_CHANGE_KIND_CREATED}
            await self._change_log.append_changes(transaction, versions | unit.invalidated_versions)
            return result

        return await self.database.run_transaction(write_changes)

    async def load_changes(self, cursor: int, viewer_ids: Iterable[int]) -> tuple[Changes, ViewerVersions]:
        """Returns the change log after `cursor`, and each viewer's version and highest reposted id."""
        columns = build_group_concat("author_id", "version", "highest_reposted_id")
        return await self._change_log.load_changes(
            cursor, f"{columns} FROM post_authors WHERE author_id IN ({format_int_list(viewer_ids)})"
        )

    async def load_posts(self, post_ids: Collection[int]) -> dict[int, StoredPost]:
        return await load_posts(self.database, post_ids)
