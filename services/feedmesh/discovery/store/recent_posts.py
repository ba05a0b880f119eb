"""Stores the ids of the newest public top-level posts."""

from collections.abc import Sequence

from feedmesh.storage.mysql import Database
from feedmesh.storage.sql import format_int_rows
from feedmesh.v1.events_pb2 import PostChange

_MAX_RECENT_POSTS = 200


class RecentPostStore:
    def __init__(self, database: Database) -> None:
        self._database = database

    async def add_posts(self, changes: Sequence[PostChange]) -> None:
        post_ids = {
            change.id for change in changes if change.public and not (change.repost_of_id or change.reply_to_id)
        }
        if post_ids:
            rows = format_int_rows((0, post_id) for post_id in sorted(post_ids)[-_MAX_RECENT_POSTS:])
            await self._database.fetch_rows(
                f"INSERT INTO discovery_recent (list, post_id) VALUES {rows} ON DUPLICATE KEY UPDATE list = list"
            )

    async def load_post_ids(self) -> list[int]:
        sql = f"SELECT post_id FROM discovery_recent WHERE list = 0 ORDER BY post_id DESC LIMIT {_MAX_RECENT_POSTS}"
        return [post_id for (post_id,) in await self._database.fetch_rows(sql)]

    async def delete_excess_posts(self) -> None:
        min_post_id = min(await self.load_post_ids(), default=0)
        await self._database.delete_rows_in_batches(f"discovery_recent WHERE list = 0 AND post_id < {min_post_id}")
