"""Queries of post_children, the index of each post's replies and reposts."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from itertools import batched

from feedmesh.core.ids import MAX_INT64
from feedmesh.storage.mysql import QueryExecutor, Row
from feedmesh.storage.sql import format_int_list
from feedmesh.v1.events_pb2 import MARK_KIND_REPLY

# A deleted reply stays indexed, with author_id 0, because it links its descendants to the thread.
DELETED_REPLY_KIND = 105
REPLY_KINDS = (MARK_KIND_REPLY, DELETED_REPLY_KIND)
# The maximum number of reply levels that `load_descendant_ids` traverses. Each level requires a query.
MAX_DESCENDANT_DEPTH = 50
_SELECTS_PER_STATEMENT = 250
_IS_REPLY = f"kind IN ({format_int_list(REPLY_KINDS)})"


async def load_children(executor: QueryExecutor, post_id: int, kind: int, cursor: int, limit: int) -> Sequence[Row]:
    """Returns (id, position) rows after `cursor`: reply ids oldest first, or reposters' ids newest first."""
    source = "FROM post_children WHERE parent_id = %s AND kind = %s"
    if kind == MARK_KIND_REPLY:
        # One index range per kind, because MySQL would sort all replies of the post for `kind IN (...)`.
        select = f"(SELECT id {source} AND id > %s ORDER BY id LIMIT %s)"
        sql = f"SELECT id, id FROM ({' UNION ALL '.join([select] * len(REPLY_KINDS))}) AS replies ORDER BY id"
        arguments = [value for reply_kind in REPLY_KINDS for value in (post_id, reply_kind, cursor, limit)]
        return await executor.fetch_rows(f"{sql} LIMIT %s", *arguments, limit)
    sql = f"SELECT author_id, id {source} AND id < %s ORDER BY id DESC LIMIT %s"
    return await executor.fetch_rows(sql, post_id, kind, cursor or MAX_INT64, limit)


async def load_descendant_ids(executor: QueryExecutor, post_ids: Sequence[int], limit: int) -> list[list[int]]:
    """Returns the first `limit` descendants of each post in breadth-first order, including deleted replies."""
    descendant_ids: list[list[int]] = [[] for _ in post_ids]
    parent_ids = {index: [post_id] for index, post_id in enumerate(post_ids)}
    for _ in range(MAX_DESCENDANT_DEPTH):
        if not parent_ids:
            break
        selects = [
            f"(SELECT {index} AS post_index, id FROM post_children"
            f" WHERE parent_id IN ({format_int_list(level_ids)}) AND {_IS_REPLY}"
            f" ORDER BY parent_id, kind, id LIMIT {limit - len(descendant_ids[index])})"
            for index, level_ids in parent_ids.items()
        ]
        child_ids = defaultdict(list)
        for batch in batched(selects, _SELECTS_PER_STATEMENT, strict=False):
            for index, child_id in await executor.fetch_rows(" UNION ALL ".join(batch)):
                child_ids[index].append(child_id)
                descendant_ids[index].append(child_id)
        parent_ids = {index: ids for index, ids in child_ids.items() if len(descendant_ids[index]) < limit}
    return descendant_ids


async def find_posts_with_replies(executor: QueryExecutor, post_ids: Collection[int]) -> set[int]:
    rows = await executor.fetch_rows(
        f"SELECT DISTINCT parent_id FROM post_children WHERE parent_id IN ({format_int_list(post_ids)}) AND {_IS_REPLY}"
    )
    return {parent_id for (parent_id,) in rows}
