"""Stores engagements, and aggregates them into trends and interests."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from feedmesh.core.ids import get_now_ms
from feedmesh.storage.mysql import Database, Transaction
from feedmesh.storage.sql import format_int_rows, parse_int_list
from feedmesh.v1.discovery_pb2 import LoadTrendsResponse

ENGAGEMENT_RETENTION_MS = 30 * 86_400_000

_MAX_TRENDING_POSTS = 200
_MAX_TRENDING_TAGS = 50
_SAMPLE_POSTS_PER_TAG = 5
_TREND_WINDOW_HALF_LIVES = 8
_MAX_TREND_ENGAGEMENTS = 200_000
_MAX_CLOCK_SKEW_MS = 60_000


class Engagement(NamedTuple):
    user_id: int
    post_id: int
    # Distinguishes one account's engagements with one post; see feedmesh.discovery.engagements.
    entry_id: int
    created_ms: int
    # False if the engagement was undone or is no longer public.
    is_active: bool


class EngagementHistory(NamedTuple):
    """An account's latest engagements. `post_ids` and `author_ids` have one element per engagement."""

    post_ids: list[int]
    author_ids: list[int]
    # The most frequent tags of those posts, in descending order of frequency.
    tag_hashes: list[int]


class EngagementStore:
    def __init__(self, database: Database) -> None:
        self._database = database

    async def save_engagements(self, engagements: Sequence[Engagement], author_ids_by_post: Mapping[int, int]) -> None:
        """Deletes the inactive `engagements`, and inserts the active ones whose post is in `author_ids_by_post`."""
        inserted_rows = [
            (row.user_id, row.post_id, row.entry_id, row.created_ms, author_ids_by_post[row.post_id])
            for row in engagements
            if row.is_active and row.post_id in author_ids_by_post
        ]
        delete_condition = " OR ".join(
            f"(user_id={row.user_id} AND post_id={row.post_id} AND entry_id={row.entry_id})"
            for row in engagements
            if not row.is_active
        )

        async def write_rows(transaction: Transaction) -> None:
            if inserted_rows:
                transaction.queue_statement(
                    "INSERT INTO discovery_engagements (user_id, post_id, entry_id, at_ms, author_id)"
                    f" VALUES {format_int_rows(inserted_rows)}"
                    " ON DUPLICATE KEY UPDATE at_ms = LEAST(at_ms, VALUES(at_ms))"
                )
            if delete_condition:
                transaction.queue_statement(f"DELETE FROM discovery_engagements WHERE {delete_condition}")

        await self._database.run_transaction(write_rows)

    async def delete_expired_engagements(self) -> None:
        await self._database.delete_rows_in_batches(
            f"discovery_engagements WHERE at_ms < {get_now_ms() - ENGAGEMENT_RETENTION_MS}"
        )

    async def load_history(self, user_id: int, max_engagements: int, max_tags: int) -> EngagementHistory:
        latest = (
            f"(SELECT post_id, author_id FROM discovery_engagements WHERE user_id = {user_id}"
            f" ORDER BY at_ms DESC LIMIT {max_engagements}) AS latest"
        )
        ((post_ids, author_ids),), tag_rows = await self._database.fetch_result_sets(
            f"SELECT GROUP_CONCAT(post_id), GROUP_CONCAT(author_id) FROM {latest};"
            f"SELECT tag_hash FROM {latest} JOIN discovery_tags USING (post_id)"
            f" GROUP BY tag_hash ORDER BY COUNT(*) DESC, MAX(post_id) DESC LIMIT {max_tags}"
        )
        tag_hashes = [tag_hash for (tag_hash,) in tag_rows]
        return EngagementHistory(parse_int_list(post_ids), parse_int_list(author_ids), tag_hashes)

    async def compute_trends(self, half_life_ms: float, min_accounts: int) -> LoadTrendsResponse:
        """Ranks posts and tags. An account counts once per post or tag; its weight halves every `half_life_ms`."""
        now_ms = get_now_ms()
        start_ms = now_ms - int(_TREND_WINDOW_HALF_LIVES * half_life_ms)
        latest = (
            "(SELECT user_id, post_id, author_id, at_ms FROM discovery_engagements"
            f" WHERE at_ms BETWEEN {start_ms} AND {now_ms + _MAX_CLOCK_SKEW_MS}"
            " AND author_id NOT IN (SELECT user_id FROM discovery_closed)"
            " AND user_id NOT IN (SELECT user_id FROM discovery_closed WHERE suspended)"
            f" ORDER BY at_ms DESC LIMIT {_MAX_TREND_ENGAGEMENTS}) AS latest"
        )
        ranking = (
            f"HAVING COUNT(*) >= {min_accounts}"
            f" ORDER BY SUM(POW(2, (at_ms - {now_ms}) / {half_life_ms:e})) DESC, 1 DESC"
        )
        post_rows, tag_rows = await self._database.fetch_result_sets(
            f"SELECT post_id FROM (SELECT post_id, MAX(at_ms) AS at_ms FROM {latest} WHERE user_id <> author_id"
            f" GROUP BY post_id, user_id) AS accounts GROUP BY post_id {ranking} LIMIT {_MAX_TRENDING_POSTS};"
            "SELECT tag_hash, MIN(tag), COUNT(*),"
            f" SUBSTRING_INDEX(GROUP_CONCAT(DISTINCT post_id ORDER BY post_id DESC), ',', {_SAMPLE_POSTS_PER_TAG})"
            " FROM (SELECT tag_hash, MIN(tag) AS tag, MAX(post_id) AS post_id, MAX(at_ms) AS at_ms"
            f" FROM {latest} JOIN discovery_tags USING (post_id)"
            # Engagements before `added_ms` are excluded, or editing a tag into a popular post would make it trend.
            " WHERE at_ms >= added_ms OR user_id = author_id GROUP BY tag_hash, user_id) AS accounts"
            f" GROUP BY tag_hash {ranking} LIMIT {_MAX_TRENDING_TAGS}"
        )
        trends = LoadTrendsResponse(post_ids=[post_id for (post_id,) in post_rows])
        for tag_hash, tag, account_count, post_ids in tag_rows:
            trends.tags.add(key=tag_hash, tag=tag.decode(), accounts=account_count, post_ids=parse_int_list(post_ids))
        return trends
