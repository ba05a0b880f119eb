"""Loads the newest entries of a set of authors or topics, at a cost that does not grow with their older entries."""

import heapq
from collections.abc import Collection, Sequence
from itertools import batched

from feedmesh.core.ids import MAX_INT64
from feedmesh.storage.mysql import QueryExecutor
from feedmesh.storage.sql import format_int_list, parse_int_list
from feedmesh.v1.post_pb2 import EntryRange

# (newest entry id, author id). It is a plain tuple for speed, because a page request builds one per followee.
type _Head = tuple[int, int]

# Up to this many authors, entries are queried directly, without first loading each author's newest entry id.
_MAX_DIRECT_AUTHOR_COUNT = 8
_SELECTS_PER_STATEMENT = 250


async def load_newest_entry_ids(executor: QueryExecutor, ranges: Sequence[EntryRange]) -> list[list[int]]:
    """Returns the entry ids of each of `ranges`, newest first."""
    id_lists: list[list[int]] = [[] for _ in ranges]
    selects = []
    for index, entry_range in enumerate(ranges):
        before_id, subject_ids = entry_range.before or MAX_INT64, set(entry_range.subject_ids)
        if entry_range.topics:
            sources = [
                f"post_topics WHERE subject_id = {subject_id} AND topic = {topic}"
                for subject_id in subject_ids
                for topic in entry_range.topics
            ]
        elif len(subject_ids) <= _MAX_DIRECT_AUTHOR_COUNT:
            sources = [_build_author_source(author_id) for author_id in subject_ids]
        else:
            id_lists[index] = await _load_entries_by_heads(executor, subject_ids, before_id, entry_range.limit)
            continue
        selects += [_build_select(index, source, 0, before_id - 1, entry_range.limit) for source in sources]
    await _append_selected_ids(executor, selects, id_lists)
    return [
        sorted(set(entry_ids), reverse=True)[: entry_range.limit]
        for entry_ids, entry_range in zip(id_lists, ranges, strict=True)
    ]


async def _load_entries_by_heads(
    executor: QueryExecutor, author_ids: Collection[int], before_id: int, limit: int
) -> list[int]:
    """Returns entry ids that include the newest `limit` below `before_id`, querying at most `limit` authors."""
    while True:
        heads = heapq.nlargest(limit, await _load_heads(executor, author_ids, before_id))
        min_id = heads[-1][0] if len(heads) == limit else 0
        # If `rank` other authors have a newer head, an author has at most `limit - rank` of the newest entries.
        selects = [
            _build_select(0, _build_author_source(author_id), min_id, head_id, limit - rank)
            for rank, (head_id, author_id) in enumerate(heads)
        ]
        entry_ids: list[int] = []
        await _append_selected_ids(executor, selects, [entry_ids])
        # The `limit - rank` bound is invalid if a head was deleted between the two queries, so both are then retried.
        if {head_id for head_id, _ in heads}.issubset(entry_ids):
            return entry_ids


async def _load_heads(executor: QueryExecutor, author_ids: Collection[int], before_id: int) -> list[_Head]:
    """Returns (entry id, author id) for the newest entry below `before_id` of each of `author_ids`."""
    heads = await _fetch_heads(
        executor,
        "SELECT GROUP_CONCAT(newest_entry_id), GROUP_CONCAT(author_id) FROM post_authors"
        f" WHERE author_id IN ({format_int_list(author_ids)}) AND newest_entry_id > 0",
    )
    if newer_author_ids := [author_id for head_id, author_id in heads if head_id >= before_id]:
        heads = [head for head in heads if head[0] < before_id]
        heads += await _fetch_heads(
            executor,
            "SELECT GROUP_CONCAT(head), GROUP_CONCAT(author_id) FROM (SELECT author_id, MAX(entry_id) AS head"
            f" FROM post_entries WHERE author_id IN ({format_int_list(newer_author_ids)}) AND entry_id < {before_id}"
            " GROUP BY author_id) AS heads",
        )
    return heads


async def _fetch_heads(executor: QueryExecutor, sql: str) -> list[_Head]:
    ((entry_ids, author_ids),) = await executor.fetch_rows(sql)
    return list(zip(parse_int_list(entry_ids), parse_int_list(author_ids), strict=True))


async def _append_selected_ids(executor: QueryExecutor, selects: Sequence[str], id_lists: list[list[int]]) -> None:
    """Executes `selects`, and appends each one's entry ids to `id_lists[range_index]`."""
    for batch in batched(selects, _SELECTS_PER_STATEMENT, strict=False):
        union = " UNION ALL ".join(batch)
        sql = f"SELECT range_index, GROUP_CONCAT(entry_id) FROM ({union}) AS entries GROUP BY range_index"
        for index, entry_ids in await executor.fetch_rows(sql):
            id_lists[index] += parse_int_list(entry_ids)


def _build_author_source(author_id: int) -> str:
    return f"post_entries WHERE author_id = {author_id}"


def _build_select(range_index: int, source: str, min_id: int, max_id: int, limit: int) -> str:
    return (
        f"(SELECT {range_index} AS range_index, entry_id FROM {source}"
        f" AND entry_id BETWEEN {min_id} AND {max_id} ORDER BY entry_id DESC LIMIT {limit})"
    )
