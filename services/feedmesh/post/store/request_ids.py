"""The post_requests table, which maps each request_id of CreatePost to its post."""

from collections.abc import Collection
from typing import NamedTuple

from feedmesh.storage.mysql import QueryExecutor


class RequestKey(NamedTuple):
    author_id: int
    request_id_hash: bytes


class RequestRecord(NamedTuple):
    content_hash: bytes
    post_id: int


async def load_request_records(
    executor: QueryExecutor, keys: Collection[RequestKey]
) -> dict[RequestKey, RequestRecord]:
    if not keys:
        return {}
    sql = "SELECT author_id, request, content, post_id FROM post_requests WHERE (author_id, request) IN %s"
    # The driver escapes a tuple as a row constructor, but not a subclass of tuple.
    rows = await executor.fetch_rows(sql, [tuple(key) for key in keys])
    return {
        RequestKey(author_id, request_id_hash): RequestRecord(content_hash, post_id)
        for author_id, request_id_hash, content_hash, post_id in rows
    }
