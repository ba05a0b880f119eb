"""Resolves the references of imported rows: an external id, or a Feedmesh id with or without the prefix `feedmesh:`."""

import re
from collections.abc import Collection
from typing import NamedTuple

from feedmesh.core.ids import MAX_INT64
from feedmesh.post.store.import_keys import find_external_ids
from feedmesh.post.store.posts import load_posts
from feedmesh.storage.mysql import QueryExecutor
from feedmesh.transfer.batch import ImportBatch, build_reference_error
from feedmesh.v1.post_pb2 import StoredPost
from feedmesh.v1.resources_pb2 import Post
from feedmesh.v1.transfer_pb2 import Row

_POST_ID = re.compile(r"(?P<prefix>feedmesh:)?(?P<id>[0-9]{1,19})")


class ResolvedReferences(NamedTuple):
    posts: dict[str, StoredPost]
    # External ids that more than one author has used.
    ambiguous_references: set[str]


class ResolvedRow(NamedTuple):
    row_index: int
    row: Row
    target: StoredPost


def parse_post_id(reference: str, *, require_prefix: bool = False) -> int:
    """Returns the Feedmesh id in `reference`, or 0 if it has none."""
    match = _POST_ID.fullmatch(reference)
    if not match or (require_prefix and not match["prefix"]):
        return 0
    post_id = int(match["id"])
    return post_id if post_id <= MAX_INT64 else 0


def build_references(post: Post) -> list[str]:
    """Returns the references by which other rows of the same batch can refer to `post`."""
    return [f"feedmesh:{post.id}", *([post.external_id] if post.external_id else [])]


async def resolve_references(executor: QueryExecutor, references: Collection[str]) -> ResolvedReferences:
    """Returns the posts that `references` identify, excluding reposts, and the ambiguous references.

    An external id takes precedence over a Feedmesh id without the prefix.
    """
    post_ids = {reference: post_id for reference in references if (post_id := parse_post_id(reference))}
    external_ids = [
        reference for reference in references if reference and not parse_post_id(reference, require_prefix=True)
    ]
    ambiguous_references = set()
    for reference, match in (await find_external_ids(executor, external_ids)).items():
        if match.author_count > 1:
            ambiguous_references.add(reference)
            post_ids.pop(reference, None)
        else:
            post_ids[reference] = match.newest_post_id
    posts_by_id = await load_posts(executor, set(post_ids.values()))
    posts = {
        reference: stored
        for reference, post_id in post_ids.items()
        if (stored := posts_by_id.get(post_id)) and not stored.repost_of_id
    }
    return ResolvedReferences(posts, ambiguous_references)


async def resolve_latest_rows(executor: QueryExecutor, batch: ImportBatch) -> dict[tuple[int, int], ResolvedRow]:
    """Returns the latest row for each (user_id, post_id), and rejects the rows whose post_reference is unresolved."""
    references = {row.post_reference for row in batch.rows.values()}
    posts, ambiguous_references = await resolve_references(executor, references)
    for index, row in batch.rows.items():
        if row.post_reference not in posts:
            batch.reject_row(index, build_reference_error(row.post_reference, ambiguous_references))
    post_ids = {reference: stored.post.id for reference, stored in posts.items()}
    latest_rows = batch.get_latest_rows(lambda row: (row.user_id, post_ids.get(row.post_reference, 0)))
    return {
        key: ResolvedRow(index, row, posts[row.post_reference])
        for key, (index, row) in latest_rows.items()
        if row.post_reference in posts
    }
