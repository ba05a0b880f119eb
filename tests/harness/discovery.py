"""Helpers that call the search and discovery RPCs."""

import secrets
from contextlib import asynccontextmanager

from feedmesh.v1 import feed_pb2 as pb
from feedmesh.v1.discovery_pb2 import DeletePromotionRequest, Promotion, SetPromotionRequest
from tests.harness.account import get_id, get_post_ids
from tests.harness.waiting import get_future_time, wait_until


def generate_word():
    """Returns a unique word, which isolates a test's posts from all others on a shared stack."""
    return f"w{secrets.token_hex(6)}"


async def search_posts(deployment, query, viewer=0, **fields):
    return get_post_ids(
        await deployment.fetch_all(pb.SearchPostsRequest(viewer_id=get_id(viewer), query=query, **fields))
    )


async def search_people(deployment, query, viewer=0, **fields):
    people = await deployment.fetch_all(
        pb.SearchPeopleRequest(viewer_id=get_id(viewer), query=query, **fields), "people"
    )
    return [person.profile.user_id for person in people]


async def get_tag_feed(deployment, tag, viewer=0, **fields):
    return get_post_ids(await deployment.fetch_all(pb.GetTagFeedRequest(viewer_id=get_id(viewer), tag=tag, **fields)))


async def list_trending_post_ids(deployment, viewer=0, **fields):
    return get_post_ids(await deployment.fetch_all(pb.ListTrendingPostsRequest(viewer_id=get_id(viewer), **fields)))


async def list_trending_tags(deployment, viewer=0, **fields):
    tags = await deployment.fetch_all(pb.ListTrendingTagsRequest(viewer_id=get_id(viewer), **fields), "tags")
    return {trend.tag: trend.accounts for trend in tags}


async def get_for_you_page(deployment, viewer, **fields):
    """Retries until `degraded` is empty, because an optional source may time out on a loaded machine."""
    request = pb.GetForYouFeedRequest(viewer_id=viewer.id, **fields)
    return await wait_until(lambda: deployment.call(request), lambda page: not page.degraded)


async def list_for_you_items(deployment, viewer, **fields):
    return await deployment.fetch_all(pb.GetForYouFeedRequest(viewer_id=viewer.id, **fields))


@asynccontextmanager
async def promote_post(deployment, *posts, **fields):
    try:
        for post in posts:
            promotion = Promotion(post_id=get_id(post), **{"ends_at": get_future_time(hours=1)} | fields)
            await deployment.call(SetPromotionRequest(promotion=promotion))
        yield
    finally:
        for post in posts:
            await deployment.call(DeletePromotionRequest(post_id=get_id(post)))
