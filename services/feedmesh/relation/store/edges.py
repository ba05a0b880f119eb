"""Queries on edges, and on the versions and counts of accounts."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from feedmesh.core.ids import MAX_INT64, get_now_ms
from feedmesh.relation.edges import (
    FOLLOWED_BY,
    FOLLOWING,
    MUTING,
    EdgeKey,
    build_edge_key,
)
from feedmesh.storage.changelog import build_viewer_versions
from feedmesh.storage.mysql import Database, QueryExecutor
from feedmesh.storage.sql import (
    FORCE_PRIMARY_INDEX,
    build_group_concat,
    build_pair_condition,
    format_int_list,
    parse_int_list,
)
from feedmesh.v1 import relation_pb2 as pb
from feedmesh.v1.sync_pb2 import Lookup


class EdgeTimes(NamedTuple):
    created_ms: int
    # The expiry time in Unix milliseconds, or 0 if the edge does not expire.
    expires_ms: int


class EdgeStore:
    def __init__(self, database: Database) -> None:
        self._database = database

    async def load_versions(self, user_ids: Iterable[int]) -> pb.SyncRelationsResponse:
        columns = build_group_concat("user_id", "version", "follows_version", "controls_version")
        sql = f"SELECT {columns} FROM relation_users WHERE user_id IN ({format_int_list(user_ids)})"
        values = parse_int_list(await self._database.fetch_value(sql))
        controls = {user_id: version for user_id, version in zip(values[::4], values[3::4], strict=True) if version}
        return pb.SyncRelationsResponse(viewers=build_viewer_versions(values, 4), controls=controls)

    async def load_follow_counts(self, user_id: int) -> pb.LoadFollowCountsResponse:
        sql = "SELECT followers, following FROM relation_users WHERE user_id = %s"
        follower_count, following_count = await self._database.fetch_row(sql, user_id) or (0, 0)
        return pb.LoadFollowCountsResponse(followers=follower_count, following=following_count)

    async def load_edges(self, lookups: Iterable[Lookup]) -> list[pb.Edge]:
        condition = build_pair_condition("user_id", "other_id", ((lookup.viewer_id, lookup.ids) for lookup in lookups))
        (row,) = await self._database.fetch_rows(
            "SELECT GROUP_CONCAT(user_id), GROUP_CONCAT(other_id), GROUP_CONCAT(kind), GROUP_CONCAT(list_id),"
            f" GROUP_CONCAT(expires_ms) FROM relation_edges {FORCE_PRIMARY_INDEX} WHERE {condition}"
        )
        return [
            pb.Edge(user_id=user_id, other_id=other_id, kind=kind, list_id=list_id, expires_ms=expires_ms)
            for user_id, other_id, kind, list_id, expires_ms in zip(*map(parse_int_list, row), strict=True)
        ]

    async def load_neighbours(
        self, user_id: int, kind: int, list_id: int, before: int, limit: int
    ) -> Sequence[tuple[int, int]]:
        """Returns (other_id, position) pairs, newest first, below the position `before` unless it is 0."""
        expiry_condition = f" AND (expires_ms = 0 OR expires_ms > {get_now_ms()})" if kind == MUTING else ""
        return await self._database.fetch_rows(
            "SELECT other_id, position FROM relation_edges WHERE user_id = %s AND kind = %s AND list_id = %s"
            f" AND position < %s{expiry_condition} ORDER BY position DESC LIMIT %s",
            *(user_id, kind, list_id, before or MAX_INT64, limit),
        )

    async def load_newest_follows(self, user_ids: Iterable[int], limit: int) -> list[Lookup]:
        union = " UNION ALL ".join(
            f"(SELECT user_id, other_id FROM relation_edges WHERE user_id = {user_id} AND kind = {FOLLOWING}"
            f" AND list_id = 0 ORDER BY position DESC LIMIT {limit})"
            for user_id in user_ids
        )
        sql = f"SELECT user_id, GROUP_CONCAT(other_id) FROM ({union}) AS newest GROUP BY user_id"
        rows = await self._database.fetch_rows(sql) if union else ()
        return [Lookup(viewer_id=user_id, ids=parse_int_list(joined_ids)) for user_id, joined_ids in rows]

    async def load_followees(self, user_id: int, with_mutuals: bool) -> pb.LoadFolloweesResponse:
        condition = f"user_id = {user_id} AND kind = {FOLLOWING} AND list_id = 0"
        version_rows, ((joined_ids,),) = await self._database.fetch_result_sets(
            f"SELECT follows_version FROM relation_users WHERE user_id = {user_id};"
            f"SELECT GROUP_CONCAT(other_id) FROM relation_edges WHERE {condition}"
        )
        followee_ids = parse_int_list(joined_ids)
        joined_mutual_ids = with_mutuals and await self._database.fetch_value(
            f"SELECT GROUP_CONCAT(other_id) FROM relation_edges WHERE user_id = {user_id}"
            f" AND other_id IN ({format_int_list(followee_ids)}) AND kind = {FOLLOWED_BY}"
        )
        return pb.LoadFolloweesResponse(
            follows_version=version_rows[0][0] if version_rows else 0,
            followee_ids=followee_ids,
            mutual_ids=parse_int_list(joined_mutual_ids or ""),
        )

    async def load_audiences(self, author_ids: Iterable[int], max_followers: int) -> list[pb.Audience]:
        rows = await self._database.fetch_rows(
            "SELECT user_id, followers FROM relation_users"
            f" WHERE user_id IN ({format_int_list(author_ids)}) AND followers > 0"
        )
        small_author_ids = [user_id for user_id, followers in rows if followers <= max_followers]
        joined_ids_by_author: dict[int, str] = {}
        if small_author_ids:
            joined_ids_by_author.update(
                await self._database.fetch_rows(
                    "SELECT user_id, GROUP_CONCAT(other_id) FROM relation_edges"
                    f" WHERE user_id IN ({format_int_list(small_author_ids)})"
                    f" AND kind = {FOLLOWED_BY} AND list_id = 0 GROUP BY user_id"
                )
            )
        return [
            pb.Audience(
                author_id=author_id,
                followers=follower_count,
                loaded=follower_count <= max_followers,
                follower_ids=parse_int_list(joined_ids_by_author.get(author_id)),
            )
            for author_id, follower_count in rows
        ]

    async def scan_followers(self, author_id: int, after: int, limit: int) -> pb.ScanFollowersResponse:
        source = (
            "FROM relation_edges FORCE INDEX (in_order)"
            f" WHERE user_id = {author_id} AND kind = {FOLLOWED_BY} AND list_id = 0"
        )
        # Most positions belong to followers, and a range query avoids the temporary table that a LIMIT requires.
        cursor = min(after + limit, MAX_INT64)
        sql = f"SELECT GROUP_CONCAT(other_id) {source} AND position > {after} AND position <= {cursor}"
        follower_ids = parse_int_list(await self._database.fetch_value(sql))
        if (remaining_count := limit - len(follower_ids)) > 0:
            ((joined_ids, last_position),) = await self._database.fetch_rows(
                "SELECT GROUP_CONCAT(other_id), MAX(position)"
                f" FROM (SELECT other_id, position {source} AND position > {cursor}"
                f" ORDER BY position LIMIT {remaining_count}) AS page"
            )
            follower_ids, cursor = follower_ids + parse_int_list(joined_ids), last_position or cursor
        return pb.ScanFollowersResponse(follower_ids=follower_ids, cursor=cursor)


async def load_expiry_times(executor: QueryExecutor, user_id: int, other_id: int) -> dict[int, int]:
    """Returns `expires_ms` by kind for the edges of `user_id` with `other_id`, other than list memberships."""
    sql = "SELECT kind, expires_ms FROM relation_edges WHERE user_id = %s AND other_id = %s AND list_id = 0"
    return dict(await executor.fetch_rows(sql, user_id, other_id))


async def load_pair_edges(executor: QueryExecutor, pairs: Iterable[tuple[int, int]]) -> dict[EdgeKey, EdgeTimes]:
    """For each (user_id, other_id) in `pairs`, returns all edges of `user_id` with `other_id`, in both directions."""
    other_ids = defaultdict(list)
    for user_id, other_id in pairs:
        other_ids[user_id].append(other_id)
    columns = ("user_id", "other_id", "kind", "list_id", "created_ms", "expires_ms")
    (joined_columns,) = await executor.fetch_rows(
        f"SELECT {', '.join(f'GROUP_CONCAT({column})' for column in columns)} FROM relation_edges {FORCE_PRIMARY_INDEX}"
        f" WHERE {build_pair_condition('user_id', 'other_id', other_ids.items())}"
    )
    rows = zip(*map(parse_int_list, joined_columns), strict=True)
    return {
        build_edge_key(user_id, other_id, kind, list_id): EdgeTimes(created_ms, expires_ms)
        for user_id, other_id, kind, list_id, created_ms, expires_ms in rows
    }
