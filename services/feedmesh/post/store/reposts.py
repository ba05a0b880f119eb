"""Queries for the entry ids of undeleted reposts."""

from collections.abc import Collection, Iterable

from feedmesh.storage.mysql import QueryExecutor
from feedmesh.storage.sql import build_pair_condition, format_int_list, parse_int_list
from feedmesh.v1.events_pb2 import MARK_KIND_REPOST

# The reposter's user id and the post id. It is a plain tuple, because its value is hashed in post_stamps.
type RepostKey = tuple[int, int]

# Up to this many (author, post) pairs are read by primary key, at a cost independent of the posts' repost counts.
_MAX_PAIR_LOOKUPS = 20_000


async def load_repost_entry_id(executor: QueryExecutor, user_id: int, post_id: int) -> int:
    """Returns the entry id of the repost of `post_id` by `user_id`, or 0 if there is none."""
    sql = "SELECT entry_id FROM post_reposts WHERE user_id = %s AND post_id = %s"
    return await executor.fetch_value(sql, user_id, post_id) or 0


async def load_repost_entry_ids(
    executor: QueryExecutor, post_ids_by_user: Iterable[tuple[int, Collection[int]]]
) -> dict[RepostKey, int]:
    condition = build_pair_condition("user_id", "post_id", post_ids_by_user)
    rows = await executor.fetch_rows(f"SELECT user_id, post_id, entry_id FROM post_reposts WHERE {condition}")
    return {(user_id, post_id): entry_id for user_id, post_id, entry_id in rows}


async def find_repost_entry_ids(
    executor: QueryExecutor,
    post_ids: Collection[int],
    author_ids: Collection[int],
    *,
    min_entry_id: int,
    max_entry_id: int,
    limit: int,
) -> list[int]:
    """Returns reposts of `post_ids` by `author_ids`, or by any account if that is empty, in no particular order."""
    post_id_list, author_id_list = format_int_list(post_ids), format_int_list(author_ids)
    id_range = f"BETWEEN {min_entry_id} AND {max_entry_id}"
    if 0 < len(author_ids) * len(post_ids) <= _MAX_PAIR_LOOKUPS:
        select = (
            f"SELECT entry_id FROM post_reposts WHERE user_id IN ({author_id_list}) AND post_id IN ({post_id_list})"
            f" AND entry_id {id_range}"
        )
    else:
        select = (
            f"SELECT id AS entry_id FROM post_children WHERE parent_id IN ({post_id_list})"
            f" AND kind = {MARK_KIND_REPOST} AND id {id_range}"
        )
        if author_ids:
            select += f" AND author_id IN ({author_id_list})"
    sql = f"SELECT GROUP_CONCAT(entry_id) FROM ({select} LIMIT {limit}) AS reposts"
    return parse_int_list(await executor.fetch_value(sql))
