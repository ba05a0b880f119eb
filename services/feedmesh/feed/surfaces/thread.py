"""GetThread: a post, its ancestors, and a page of its direct replies.

A hidden reply is listed as a placeholder if it has a descendant that is visible to the viewer.
"""

import asyncio
from collections.abc import Iterable, Sequence
from itertools import islice
from typing import NamedTuple, override

from feedmesh.core.errors import PostNotFoundError
from feedmesh.core.paging import ResponseBudget
from feedmesh.core.tokens import encode_token
from feedmesh.core.validation import check_id, check_optional_id
from feedmesh.feed.hydration.hydrator import ViewerSnapshot
from feedmesh.feed.pipeline.cursors import ScrollCursor
from feedmesh.feed.pipeline.presentation import FeedPage
from feedmesh.feed.pipeline.request import FeedRequest, build_feed_request
from feedmesh.feed.pipeline.sources import EntryIdBatch, RemoteListSource, SourceQuery
from feedmesh.feed.surfaces import Surface
from feedmesh.feed.surfaces.post_lookup import build_lookup_request
from feedmesh.rpc.mesh import Mesh
from feedmesh.v1 import feed_pb2 as pb
from feedmesh.v1.events_pb2 import MARK_KIND_REPLY
from feedmesh.v1.post_pb2 import LoadChildrenRequest, LoadDescendantsRequest
from feedmesh.visibility.rules import VisibilityContext
from feedmesh.visibility.surfaces import may_have_visible_descendants

# The descendants examined for each hidden post, in breadth-first order. The post service also limits their depth.
_MAX_DESCENDANTS = 500
# The descendant limit of the first search, which resolves most hidden posts of a page in one call.
_INITIAL_DESCENDANTS = 3
_MAX_FULL_SEARCHES = 8


class ReplySource(RemoteListSource):
    """The direct replies of one post, oldest first, including deleted ones. A reply's position is its id."""

    def __init__(self, mesh: Mesh, post_id: int) -> None:
        super().__init__(
            mesh,
            lambda position, limit: LoadChildrenRequest(
                post_id=post_id, kind=MARK_KIND_REPLY, cursor=position, limit=limit
            ),
        )
        self.fetched_ids: set[int] = set()

    @override
    async def fetch_batch(self, query: SourceQuery) -> EntryIdBatch:
        batch = await super().fetch_batch(query)
        self.fetched_ids.update(batch.entry_ids)
        return batch


class PlaceholderSearch(NamedTuple):
    placeholder_ids: list[int]
    undecided_ids: list[int]
    """The ids of the hidden posts whose search reached a limit before it found a visible descendant."""


class ReplyPage(NamedTuple):
    items: dict[int, pb.FeedItem]
    """Replies and placeholders by id, in ascending order."""
    next_position: int | None
    """The position at which the next page starts; None for the last page."""


class ThreadSurface(Surface):
    async def get_thread(self, request: pb.GetThreadRequest) -> pb.GetThreadResponse:
        viewer_id, post_id = check_optional_id(request.viewer_id, "viewer_id"), check_id(request.post_id, "post_id")
        source, rule = ReplySource(self._mesh, post_id), VisibilityContext.get_lookup_exclusion
        reply_request = build_feed_request(request, source, rule, f"thread {post_id} {viewer_id}")
        viewer = await self._hydrator.load_viewer(viewer_id)
        context = await self._hydrator.load_visibility_context(viewer, [post_id])
        is_placeholder = not context.get_visible_post(post_id)
        if is_placeholder and not (await self._find_placeholders(viewer, [post_id])).placeholder_ids:
            raise PostNotFoundError()

        ancestor_ids = post.ancestor_ids if (post := context.posts[post_id]) else ()
        chain_ids = [] if request.page_token else [*ancestor_ids, post_id]
        chain, replies = await asyncio.gather(
            self._pipeline.load_page(build_lookup_request(viewer_id, chain_ids, reply_request.mask)),
            self._pipeline.load_page(reply_request),
        )
        reply_page = await self._merge_placeholders(viewer, source.fetched_ids, replies)
        response = pb.GetThreadResponse(degraded=chain.state.degraded or replies.state.degraded)
        if chain_ids:
            items = _parse_items(chain)
            if post_id not in items and not is_placeholder:
                raise PostNotFoundError()
            response.item.CopyFrom(items.get(post_id) or _build_placeholder(post_id))
            # The placeholder of an ancestor does not reveal its id.
            response.ancestors.extend(items.get(i) or _build_placeholder(0) for i in ancestor_ids)
        return _build_size_limited_response(response, reply_page, reply_request)

    async def _merge_placeholders(
        self, viewer: ViewerSnapshot, fetched_ids: Iterable[int], replies: FeedPage
    ) -> ReplyPage:
        """Merges placeholders into `replies`, up to `page_size` items and before the first of `undecided_ids`."""
        items, page_size = _parse_items(replies), replies.state.request.page_size
        next_position = replies.state.position if replies.state.has_more else None
        examined_ids = sorted(i for i in fetched_ids if next_position is None or i <= next_position)
        search = await self._find_placeholders(viewer, [i for i in examined_ids if i not in items])
        page_ids = sorted([*items, *search.placeholder_ids])
        if search.undecided_ids:
            next_position = search.undecided_ids[0] - 1
            page_ids = [reply_id for reply_id in page_ids if reply_id <= next_position]
        if len(page_ids) > page_size:
            del page_ids[page_size:]
            next_position = page_ids[-1]
        return ReplyPage({i: items.get(i) or _build_placeholder(i) for i in page_ids}, next_position)

    async def _find_placeholders(self, viewer: ViewerSnapshot, hidden_ids: Sequence[int]) -> PlaceholderSearch:
        """Finds the `hidden_ids` with a visible descendant. `undecided_ids` are those beyond _MAX_FULL_SEARCHES."""
        if hidden_ids:
            context = await self._hydrator.load_visibility_context(viewer, hidden_ids)
            hidden_ids = [post_id for post_id in hidden_ids if may_have_visible_descendants(context, post_id)]
        initial = await self._search_descendants(viewer, hidden_ids, _INITIAL_DESCENDANTS)
        full = await self._search_descendants(viewer, initial.undecided_ids[:_MAX_FULL_SEARCHES], _MAX_DESCENDANTS)
        return PlaceholderSearch(
            initial.placeholder_ids + full.placeholder_ids, initial.undecided_ids[_MAX_FULL_SEARCHES:]
        )

    async def _search_descendants(
        self, viewer: ViewerSnapshot, post_ids: Sequence[int], limit: int
    ) -> PlaceholderSearch:
        """Searches the first `limit` descendants of each of `post_ids` for a post that is visible to `viewer`."""
        search = PlaceholderSearch([], [])
        if not post_ids:
            return search
        descendant_lists = (await self._mesh.call(LoadDescendantsRequest(post_ids=post_ids, limit=limit))).lists
        context = await self._hydrator.load_visibility_context(
            viewer, {entry_id for descendants in descendant_lists for entry_id in descendants.entry_ids}
        )
        for post_id, descendants in zip(post_ids, descendant_lists, strict=True):
            if any(map(context.get_visible_post, descendants.entry_ids)):
                search.placeholder_ids.append(post_id)
            elif len(descendants.entry_ids) == limit:
                search.undecided_ids.append(post_id)
        return search


def _parse_items(page: FeedPage) -> dict[int, pb.FeedItem]:
    return dict(zip(page.state.entry_ids, map(pb.FeedItem.FromString, page.items), strict=True))


def _build_placeholder(entry_id: int) -> pb.FeedItem:
    return pb.FeedItem(entry_id=entry_id, unavailable=True)


def _build_size_limited_response(
    response: pb.GetThreadResponse, replies: ReplyPage, reply_request: FeedRequest
) -> pb.GetThreadResponse:
    """Adds `replies` and the page token to `response`, omitting the oldest ancestors and last replies over budget."""
    budget = ResponseBudget()
    if response.HasField("item"):
        budget.reserve_bytes(response.item.ByteSize())
    ancestor_count = budget.reserve_items(item.ByteSize() for item in reversed(response.ancestors))
    del response.ancestors[: len(response.ancestors) - ancestor_count]
    reply_count = budget.reserve_items(item.ByteSize() for item in replies.items.values())
    response.replies.extend(islice(replies.items.values(), reply_count))
    next_position = replies.next_position
    if reply_count < len(replies.items):
        next_position = list(replies.items)[reply_count - 1] if reply_count else reply_request.start.position
    if next_position is not None:
        response.next_page_token = encode_token(reply_request.token_scope, ScrollCursor(next_position).to_message())
    return response
