"""Finds the reposts that earlier pages returned, for a cursor whose `reposted_post_ids` is truncated."""

import random
from collections.abc import Awaitable, Callable, Collection, Sequence
from itertools import batched

from feedmesh.feed.pipeline.request import FeedRequest
from feedmesh.rpc.mesh import Mesh
from feedmesh.v1.post_reposts_pb2 import FindRepostEntriesRequest

# Below this total repost count, hydrating every repost costs less than loading the feed's author ids.
_MAX_UNFILTERED_REPOSTS = 200
_MAX_LISTED_REPOSTS = 100_000
_SAMPLE_SIZE = 250

# Takes the entry ids of reposts, and returns the post ids of those that pass the feed's visibility rule.
type RepostFilter = Callable[[Sequence[int]], Awaitable[Collection[int]]]


async def find_reposted_post_ids(
    mesh: Mesh, request: FeedRequest, post_ids: Collection[int], filter_reposts: RepostFilter
) -> set[int]:
    """Returns those of `post_ids` that have a visible repost on the pages before `request.start`.

    One visible repost is sufficient to include a post. Random sampling tends to resolve the most reposted posts
    first, and later queries omit the resolved posts.
    """
    search = FindRepostEntriesRequest(
        post_ids=post_ids,
        min_entry_id=request.start.position,
        max_entry_id=request.start.first_repost_id,
        author_ids=[request.subject_id] if request.subject_id else (),
        limit=_MAX_UNFILTERED_REPOSTS,
    )
    entry_ids = set((await mesh.call(search)).entry_ids)
    if len(entry_ids) == _MAX_UNFILTERED_REPOSTS:
        search.author_ids.extend(await request.source.load_author_ids(request.viewer_id))
        search.limit = _MAX_LISTED_REPOSTS
        entry_ids = set((await mesh.call(search)).entry_ids)

    reposted_ids: set[int] = set()
    examined_ids: set[int] = set()
    while entry_ids:
        for sample_ids in batched(random.sample(list(entry_ids), len(entry_ids)), _SAMPLE_SIZE, strict=False):
            examined_ids.update(sample_ids)
            entry_ids.difference_update(sample_ids)
            resolved_ids = set(await filter_reposts(sample_ids)) - reposted_ids
            reposted_ids |= resolved_ids
            if resolved_ids and entry_ids:
                search.post_ids[:] = [post_id for post_id in post_ids if post_id not in reposted_ids]
                entry_ids = set((await mesh.call(search)).entry_ids) - examined_ids if search.post_ids else set()
                break
    return reposted_ids
