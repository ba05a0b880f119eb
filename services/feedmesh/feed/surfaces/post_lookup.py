"""Posts by id: GetPost, BatchGetPosts and ListPostRevisions."""

from collections.abc import Sequence

from feedmesh.core.errors import PostNotFoundError
from feedmesh.core.paging import Pager, count_fitting_items
from feedmesh.core.validation import check_id, check_ids, check_optional_id
from feedmesh.feed.hydration.entities import CachedPost, FeedContext
from feedmesh.feed.pipeline.read_mask import ReadMask, parse_read_mask
from feedmesh.feed.pipeline.request import FeedRequest
from feedmesh.feed.pipeline.sources import FixedIdSource
from feedmesh.feed.surfaces import Surface
from feedmesh.v1 import feed_pb2 as pb
from feedmesh.v1.post_pb2 import LoadRevisionsRequest
from feedmesh.v1.resources_pb2 import Post
from feedmesh.visibility.entities import PostState
from feedmesh.visibility.rules import VisibilityContext

_MAX_POST_IDS = 100


class PostLookupSurface(Surface):
    async def get_post(self, request: pb.GetPostRequest) -> pb.GetPostResponse:
        viewer_id, post_id = check_optional_id(request.viewer_id, "viewer_id"), check_id(request.post_id, "post_id")
        mask = parse_read_mask(request.read_mask)
        items, state = await self._pipeline.load_page(build_lookup_request(viewer_id, [post_id], mask))
        if not items:
            raise PostNotFoundError()
        return pb.GetPostResponse(item=pb.FeedItem.FromString(items[0]), degraded=state.degraded)

    async def batch_get_posts(self, request: pb.BatchGetPostsRequest) -> pb.BatchGetPostsResponse:
        viewer_id = check_optional_id(request.viewer_id, "viewer_id")
        check_ids(request.post_ids, "post_ids", _MAX_POST_IDS)
        mask = parse_read_mask(request.read_mask)
        items, state = await self._pipeline.load_page(build_lookup_request(viewer_id, request.post_ids[:], mask))
        item_count = count_fitting_items(map(len, items))
        return pb.BatchGetPostsResponse(
            items=map(pb.FeedItem.FromString, items[:item_count]),
            degraded=state.degraded,
            remaining_post_ids=state.entry_ids[item_count:],
        )

    async def list_post_revisions(self, request: pb.ListPostRevisionsRequest) -> pb.ListPostRevisionsResponse:
        viewer_id, post_id = check_optional_id(request.viewer_id, "viewer_id"), check_id(request.post_id, "post_id")
        pager = Pager(request, f"revisions {post_id} {viewer_id}")
        # The revisions are read first, so that the post whose visibility authorises them is at least as recent.
        revisions = (await self._mesh.call(LoadRevisionsRequest(post_id=post_id))).revisions
        context = await self._hydrator.load_visibility_context(await self._hydrator.load_viewer(viewer_id), [post_id])
        current_post = require_visible_post(context, post_id)
        for stored in revisions:
            # Expiry and takedown are not part of a revision: only their current values apply.
            stored.post.ClearField("expires_at")
            stored.post.taken_down = current_post.taken_down
        visible_revisions = [stored for stored in revisions if not context.get_post_exclusion(PostState(stored))]

        async def load_rows(before: int, limit: int) -> list[tuple[Post, int]]:
            # A position is the revision number plus one, because position 0 is the start of the list.
            rows = [(stored.post, stored.revision + 1) for stored in visible_revisions]
            return [(post, position) for post, position in rows if not before or position < before][:limit]

        posts, token = await pager.load_page(load_rows)
        return pb.ListPostRevisionsResponse(revisions=posts, next_page_token=token)


def build_lookup_request(viewer_id: int, post_ids: Sequence[int], mask: ReadMask) -> FeedRequest:
    """Returns a FeedRequest for the visible posts of `post_ids`, in that order and without a size limit."""
    rule = VisibilityContext.get_lookup_exclusion
    return FeedRequest(FixedIdSource(post_ids), rule, viewer_id, len(post_ids), mask, is_size_limited=False)


def require_visible_post(context: FeedContext, post_id: int) -> CachedPost:
    if (post := context.get_visible_post(post_id)) is None:
        raise PostNotFoundError()
    return post
