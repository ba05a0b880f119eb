"""GetMentionsFeed: the posts that are addressed to the viewer, and the viewer's own direct posts."""

from functools import partial

from feedmesh.core.validation import check_id
from feedmesh.feed.pipeline.request import build_feed_request
from feedmesh.feed.pipeline.sources import PostIndexSource
from feedmesh.feed.surfaces import Surface, SurfaceDependencies
from feedmesh.v1.encoded_pb2 import EncodedPage
from feedmesh.v1.feed_controls_pb2 import GetMentionsFeedRequest
from feedmesh.v1.post_pb2 import TOPIC_DIRECT, TOPIC_MENTION
from feedmesh.visibility.surfaces import get_mentions_exclusion


class MentionsSurface(Surface):
    def __init__(self, dependencies: SurfaceDependencies) -> None:
        super().__init__(dependencies)
        self._mention_source = PostIndexSource(dependencies.mesh, [TOPIC_MENTION, TOPIC_DIRECT])
        self._direct_source = PostIndexSource(dependencies.mesh, [TOPIC_DIRECT])

    async def get_mentions_feed(self, request: GetMentionsFeedRequest) -> EncodedPage:
        viewer_id, direct_only = check_id(request.viewer_id, "viewer_id"), request.direct_only
        feed_request = build_feed_request(
            request,
            self._direct_source if direct_only else self._mention_source,
            partial(get_mentions_exclusion, direct_only=direct_only),
            f"mentions {viewer_id} {direct_only}",
            subject_id=viewer_id,
            rule_excludes_muted=True,
        )
        return (await self._pipeline.load_page(feed_request)).to_message()
