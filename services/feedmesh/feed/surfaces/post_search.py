"""SearchPosts: the search service's hits, filtered by the visibility rules."""

import asyncio
from typing import override

from feedmesh.core.paging import get_page_size
from feedmesh.core.tokens import decode_token, encode_token
from feedmesh.core.validation import check_optional_id
from feedmesh.feed.hydration.entities import CachedPost, FeedContext
from feedmesh.feed.pipeline.cursors import ScrollCursor
from feedmesh.feed.pipeline.pagination import build_initial_state
from feedmesh.feed.pipeline.read_mask import ENTRY_ID_MASK, parse_read_mask
from feedmesh.feed.pipeline.request import FeedRequest
from feedmesh.feed.pipeline.sources import EntryIdBatch, Source, SourceQuery
from feedmesh.feed.surfaces import Surface
from feedmesh.rpc.mesh import Mesh
from feedmesh.v1 import feed_pb2 as pb
from feedmesh.v1.cursors_pb2 import SearchCursor
from feedmesh.v1.search_pb2 import SEARCH_ORDER_LATEST, FindPostsRequest, Hit
from feedmesh.visibility.rules import ExclusionReason
from feedmesh.visibility.surfaces import get_search_exclusion

_MAX_TOTAL_COUNT = 100
# The maximum length of a token's `shown_post_ids`, which excludes returned posts whose rank has since decreased.
_MAX_SHOWN_POST_IDS = 128
# A hit's position is `rank * _RANK_MULTIPLIER + id`.
_RANK_MULTIPLIER = 2**63


class PostSearchSource(Source):
    """The source for one search. It is not batched, so that a slow or failed search affects no other request."""

    def __init__(self, mesh: Mesh, request: pb.SearchPostsRequest) -> None:
        self._mesh = mesh
        self._request = request
        self.has_author_filter = bool(request.filter.author_id)
        # By post id, the indexed revision of each hit of the latest batch that the page does not already have.
        self._hit_revisions: dict[int, int] = {}

    @override
    async def fetch_batch(self, query: SourceQuery) -> EntryIdBatch:
        rank, post_id = divmod(query.position, _RANK_MULTIPLIER)
        request = FindPostsRequest(
            query=self._request.query,
            order=self._request.order,
            filter=self._request.filter,
            after=Hit(id=post_id, rank=rank),
            limit=query.limit,
        )
        hits = (await self._mesh.call(request)).hits
        # The search service returns a post twice if its rank decreased between two batches of one page.
        page_ids = {item.selected.entry_id for item in query.page_items}
        self._hit_revisions = {hit.id: hit.revision for hit in hits if hit.id not in page_ids}
        positions = [hit.rank * _RANK_MULTIPLIER + hit.id for hit in hits]
        return EntryIdBatch([hit.id for hit in hits], positions, len(hits) < query.limit)

    def get_hit_exclusion(self, context: FeedContext, post: CachedPost) -> ExclusionReason:
        is_current = post.revision == self._hit_revisions.get(post.id)
        return get_search_exclusion(context, post, is_hit_current=is_current, has_author_filter=self.has_author_filter)


class PostSearchSurface(Surface):
    async def search_posts(self, request: pb.SearchPostsRequest) -> pb.SearchPostsResponse:
        viewer_id = check_optional_id(request.viewer_id, "viewer_id")
        mask, page_size = parse_read_mask(request.read_mask), get_page_size(request)
        search = FindPostsRequest(query=request.query, order=request.order, filter=request.filter)
        token_scope = f"search {search.SerializeToString(deterministic=True).hex()} for {viewer_id}"
        start = decode_token(token_scope, request.page_token, SearchCursor)
        source = PostSearchSource(self._mesh, request)
        feed_request = FeedRequest(
            source,
            source.get_hit_exclusion,
            viewer_id,
            page_size,
            mask,
            start=ScrollCursor(start.rank * _RANK_MULTIPLIER + start.hit_id),
            excluded_post_ids=frozenset(start.shown_post_ids),
            rule_excludes_muted=not source.has_author_filter,
        )
        (items, state), total = await asyncio.gather(self._pipeline.load_page(feed_request), self._count_hits(request))
        response = pb.SearchPostsResponse(
            items=map(pb.FeedItem.FromString, items), degraded=state.degraded, total=total
        )
        if state.has_more:
            rank, hit_id = divmod(state.position, _RANK_MULTIPLIER)
            shown_ids = () if request.order == SEARCH_ORDER_LATEST else (*start.shown_post_ids, *state.entry_ids)
            cursor = SearchCursor(rank=rank, hit_id=hit_id, shown_post_ids=shown_ids[-_MAX_SHOWN_POST_IDS:])
            response.next_page_token = encode_token(token_scope, cursor)
        return response

    async def _count_hits(self, request: pb.SearchPostsRequest) -> pb.SearchTotal | None:
        """Counts visible hits up to _MAX_TOTAL_COUNT. Returns None with `page_token` or without `count_total`."""
        if request.page_token or not request.count_total:
            return None
        source = PostSearchSource(self._mesh, request)
        count_request = FeedRequest(
            source, source.get_hit_exclusion, request.viewer_id, _MAX_TOTAL_COUNT, ENTRY_ID_MASK
        )
        state = await self._pipeline.fill_page(build_initial_state(count_request))
        return pb.SearchTotal(count=len(state.items), capped=state.has_more)
