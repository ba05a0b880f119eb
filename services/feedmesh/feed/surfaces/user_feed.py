"""GetUserFeed: the posts and reposts of one account."""

from feedmesh.core.validation import check_id, check_optional_id
from feedmesh.feed.pipeline.request import VisibilityRule, build_feed_request
from feedmesh.feed.pipeline.sources import PostIndexSource
from feedmesh.feed.surfaces import Surface, SurfaceDependencies
from feedmesh.v1 import feed_pb2 as pb
from feedmesh.v1.encoded_pb2 import EncodedPage
from feedmesh.v1.post_pb2 import TOPIC_MEDIA
from feedmesh.visibility.rules import VisibilityContext
from feedmesh.visibility.surfaces import get_non_reply_exclusion


class UserFeedSurface(Surface):
    def __init__(self, dependencies: SurfaceDependencies) -> None:
        super().__init__(dependencies)
        self._entry_source = PostIndexSource(dependencies.mesh)
        self._media_source = PostIndexSource(dependencies.mesh, [TOPIC_MEDIA])

    async def get_user_feed(self, request: pb.GetUserFeedRequest) -> EncodedPage:
        viewer_id, user_id = check_optional_id(request.viewer_id, "viewer_id"), check_id(request.user_id, "user_id")
        token_scope = f"user {user_id} for {viewer_id} {request.exclude_replies} {request.only_media}"
        source = self._media_source if request.only_media else self._entry_source
        rule: VisibilityRule = VisibilityContext.get_entry_exclusion
        if request.exclude_replies:
            rule = get_non_reply_exclusion
        feed_request = build_feed_request(request, source, rule, token_scope, subject_id=user_id)
        return (await self._pipeline.load_page(feed_request)).to_message()
