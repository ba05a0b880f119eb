"""The posts that the viewer has reacted to: ListLikedPosts and ListBookmarks."""

from feedmesh.core.validation import check_id
from feedmesh.feed.pipeline.request import FeedRpcRequest, build_feed_request
from feedmesh.feed.pipeline.sources import RemoteListSource
from feedmesh.feed.surfaces import Surface
from feedmesh.v1 import feed_pb2 as pb
from feedmesh.v1.counter_pb2 import LoadReactionsRequest
from feedmesh.v1.encoded_pb2 import EncodedPage
from feedmesh.v1.events_pb2 import MARK_KIND_BOOKMARK, MARK_KIND_LIKE, MarkKind
from feedmesh.visibility.rules import VisibilityContext


class ReactedPostsSurface(Surface):
    async def list_liked_posts(self, request: pb.ListLikedPostsRequest) -> EncodedPage:
        return await self._list_reacted_posts(request, MARK_KIND_LIKE)

    async def list_bookmarks(self, request: pb.ListBookmarksRequest) -> EncodedPage:
        return await self._list_reacted_posts(request, MARK_KIND_BOOKMARK)

    async def _list_reacted_posts(self, request: FeedRpcRequest, kind: MarkKind.ValueType) -> EncodedPage:
        viewer_id = check_id(request.viewer_id, "viewer_id")
        source = RemoteListSource(
            self._mesh,
            lambda position, limit: LoadReactionsRequest(kind=kind, user_id=viewer_id, before=position, limit=limit),
        )
        rule = VisibilityContext.get_lookup_exclusion
        feed_request = build_feed_request(request, source, rule, f"marked {viewer_id} {kind}")
        return (await self._pipeline.load_page(feed_request)).to_message()
