"""ListTrendingPosts and ListTrendingTags."""

from collections.abc import Iterable

from feedmesh.core.validation import check_optional_id
from feedmesh.feed.hydration.entities import FeedContext
from feedmesh.feed.pipeline.cursors import RankedListPager
from feedmesh.feed.pipeline.read_mask import parse_read_mask
from feedmesh.feed.pipeline.request import FeedRequest
from feedmesh.feed.pipeline.sources import InMemoryListSource
from feedmesh.feed.surfaces import Surface
from feedmesh.feed.surfaces.tag_feed import build_tag_rule
from feedmesh.v1 import feed_pb2 as pb
from feedmesh.v1.discovery_pb2 import LoadTrendsRequest
from feedmesh.v1.encoded_pb2 import EncodedPage
from feedmesh.visibility.surfaces import get_discovery_exclusion


class TrendsSurface(Surface):
    async def list_trending_posts(self, request: pb.ListTrendingPostsRequest) -> EncodedPage:
        viewer_id, mask = check_optional_id(request.viewer_id, "viewer_id"), parse_read_mask(request.read_mask)
        pager = RankedListPager(request, f"trending posts for {viewer_id}")
        trends = await self._mesh.call(LoadTrendsRequest())
        source = InMemoryListSource([post_id for post_id in trends.post_ids if post_id not in pager.shown_ids])
        items, state = await self._pipeline.load_page(
            FeedRequest(source, get_discovery_exclusion, viewer_id, pager.page_size, mask, rule_excludes_muted=True)
        )
        token = pager.encode_next_token(state.entry_ids, has_more=state.has_more)
        return EncodedPage(items=items, next_page_token=token, degraded=state.degraded)

    async def list_trending_tags(self, request: pb.ListTrendingTagsRequest) -> pb.ListTrendingTagsResponse:
        """Returns a page of the trending tags that have at least one sample post visible to `request.viewer_id`."""
        viewer_id = check_optional_id(request.viewer_id, "viewer_id")
        pager = RankedListPager(request, f"trending tags for {viewer_id}")
        response = await self._mesh.call(LoadTrendsRequest())
        trends = [trend for trend in response.tags if trend.key not in pager.shown_ids]
        context = await self._hydrator.load_visibility_context(
            await self._hydrator.load_viewer(viewer_id), {post_id for trend in trends for post_id in trend.post_ids}
        )
        visible_trends = [trend for trend in trends if _has_visible_post(context, trend.tag, trend.post_ids)]
        page = visible_trends[: pager.page_size]
        token = pager.encode_next_token([trend.key for trend in page], has_more=len(visible_trends) > len(page))
        return pb.ListTrendingTagsResponse(
            tags=[pb.TrendingTag(tag=trend.tag, accounts=trend.accounts) for trend in page], next_page_token=token
        )


def _has_visible_post(context: FeedContext, tag: str, post_ids: Iterable[int]) -> bool:
    rule = build_tag_rule(tag)
    return any((post := context.posts[post_id]) and not rule(context, post) for post_id in post_ids)
