"""Queries of post_posts and post_revisions. Each runs on the database or within a transaction."""

from collections.abc import Collection, Iterable
from typing import NamedTuple

from feedmesh.core.ids import get_now_ms
from feedmesh.storage.mysql import QueryExecutor, Row, Transaction
from feedmesh.storage.sql import format_int_list, parse_int_list
from feedmesh.v1.post_pb2 import StoredPost
from feedmesh.v1.resources_pb2 import Post


class RevisionKey(NamedTuple):
    post_id: int
    revision: int


async def load_serialized_posts(executor: QueryExecutor, post_ids: Collection[int]) -> list[bytes]:
    if not post_ids:
        return []
    rows = await executor.fetch_rows(f"SELECT record FROM post_posts WHERE id IN ({format_int_list(post_ids)})")
    return [record for (record,) in rows]


async def load_posts(executor: QueryExecutor, post_ids: Collection[int]) -> dict[int, StoredPost]:
    """Returns the posts and reposts by id, including deleted ones. Unknown ids are omitted."""
    records = await load_serialized_posts(executor, post_ids)
    return {stored.post.id: stored for stored in map(StoredPost.FromString, records)}


async def load_existing_post(executor: QueryExecutor, post_id: int) -> StoredPost:
    """Returns the stored post for `post_id`, which must exist. Rows of post_posts are never deleted."""
    return (await load_posts(executor, [post_id]))[post_id]


async def load_posts_with_shared_locks(transaction: Transaction, post_ids: Collection[int]) -> dict[int, StoredPost]:
    if not post_ids:
        return {}
    sql = f"SELECT id, record FROM post_posts WHERE id IN ({format_int_list(post_ids)}) LOCK IN SHARE MODE"
    return {post_id: StoredPost.FromString(record) for post_id, record in await transaction.fetch_rows(sql)}


async def find_used_ids(executor: QueryExecutor, post_ids: Iterable[int]) -> list[int]:
    sql = f"SELECT GROUP_CONCAT(id) FROM post_posts WHERE id IN ({format_int_list(post_ids)})"
    return parse_int_list(await executor.fetch_value(sql))


async def scan_posts(executor: QueryExecutor, after_id: int, limit: int) -> list[StoredPost]:
    sql = "SELECT record FROM post_posts WHERE id > %s ORDER BY id LIMIT %s"
    return _parse_records(await executor.fetch_rows(sql, after_id, limit))


async def load_due_posts(executor: QueryExecutor, limit: int) -> list[StoredPost]:
    """Returns up to `limit` posts whose `due_ms` has elapsed: expired posts, and deleted posts to purge."""
    sql = "SELECT record FROM post_posts WHERE due_ms <= %s ORDER BY due_ms LIMIT %s"
    return _parse_records(await executor.fetch_rows(sql, get_now_ms(), limit))


async def load_revisions(executor: QueryExecutor, post_id: int) -> list[StoredPost]:
    """Returns the previous revisions of a post, newest first."""
    sql = "SELECT record FROM post_revisions WHERE post_id = %s ORDER BY revision DESC"
    return _parse_records(await executor.fetch_rows(sql, post_id))


async def load_first_revision(executor: QueryExecutor, post_id: int) -> Post:
    sql = "SELECT record FROM post_revisions WHERE post_id = %s AND revision = 0"
    record = await executor.fetch_value(sql, post_id)
    return (StoredPost.FromString(record) if record else await load_existing_post(executor, post_id)).post


async def load_revision_keys(executor: QueryExecutor, post_ids: Iterable[int]) -> set[RevisionKey]:
    sql = f"SELECT post_id, revision FROM post_revisions WHERE post_id IN ({format_int_list(post_ids)})"
    return {RevisionKey(*row) for row in await executor.fetch_rows(sql)}


async def scan_revisions(
    executor: QueryExecutor, post_ids: Iterable[int], after_key: RevisionKey, limit: int
) -> list[StoredPost]:
    rows = await executor.fetch_rows(
        f"SELECT record FROM post_revisions WHERE post_id IN ({format_int_list(post_ids)})"
        f" AND (post_id, revision) > ({after_key.post_id}, {after_key.revision})"
        f" ORDER BY post_id, revision LIMIT {limit}"
    )
    return _parse_records(rows)


def _parse_records(rows: Iterable[Row]) -> list[StoredPost]:
    return [StoredPost.FromString(record) for (record,) in rows]
