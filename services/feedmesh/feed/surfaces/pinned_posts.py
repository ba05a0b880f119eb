"""ListPinnedPosts: the posts that an account has pinned."""

from feedmesh.core.validation import check_id, check_optional_id
from feedmesh.feed.pipeline.request import build_feed_request
from feedmesh.feed.pipeline.sources import RemoteListSource
from feedmesh.feed.surfaces import Surface
from feedmesh.v1.encoded_pb2 import EncodedPage
from feedmesh.v1.feed_controls_pb2 import ListPinnedPostsRequest
from feedmesh.v1.post_controls_pb2 import LoadPinsRequest
from feedmesh.visibility.rules import VisibilityContext


class PinnedPostsSurface(Surface):
    async def list_pinned_posts(self, request: ListPinnedPostsRequest) -> EncodedPage:
        viewer_id, user_id = check_optional_id(request.viewer_id, "viewer_id"), check_id(request.user_id, "user_id")
        source = RemoteListSource(self._mesh, lambda position, _: LoadPinsRequest(author_id=user_id, before=position))
        rule = VisibilityContext.get_lookup_exclusion
        feed_request = build_feed_request(request, source, rule, f"pins {user_id} {viewer_id}", subject_id=user_id)
        return (await self._pipeline.load_page(feed_request)).to_message()
