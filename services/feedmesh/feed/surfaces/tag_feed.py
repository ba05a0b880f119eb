"""GetTagFeed: the public posts with one hashtag."""

from feedmesh.core.validation import check_optional_id, check_tag
from feedmesh.feed.pipeline.request import VisibilityRule, build_feed_request
from feedmesh.feed.pipeline.sources import PostIndexSource
from feedmesh.feed.surfaces import Surface, SurfaceDependencies
from feedmesh.text.entities import get_tag_id, normalize_tag
from feedmesh.v1 import feed_pb2 as pb
from feedmesh.v1.encoded_pb2 import EncodedPage
from feedmesh.v1.post_pb2 import TOPIC_TAG
from feedmesh.visibility.surfaces import get_tag_feed_exclusion


class TagFeedSurface(Surface):
    def __init__(self, dependencies: SurfaceDependencies) -> None:
        super().__init__(dependencies)
        self._source = PostIndexSource(dependencies.mesh, [TOPIC_TAG])

    async def get_tag_feed(self, request: pb.GetTagFeedRequest) -> EncodedPage:
        viewer_id, tag = check_optional_id(request.viewer_id, "viewer_id"), check_tag(request.tag)
        feed_request = build_feed_request(
            request,
            self._source,
            build_tag_rule(tag),
            f"tag {normalize_tag(tag)} for {viewer_id}",
            topic_id=get_tag_id(tag),
            rule_excludes_muted=True,
        )
        return (await self._pipeline.load_page(feed_request)).to_message()


def build_tag_rule(tag: str) -> VisibilityRule:
    normalized_tag = normalize_tag(tag)
    return lambda context, post: get_tag_feed_exclusion(
        context, post, normalized_tag, post.get_tags() if post.revision else None
    )
