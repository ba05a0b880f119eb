import asyncio
from pathlib import Path
from types import SimpleNamespace

import pytest

from feedmesh.v1 import discovery_pb2 as discovery
from feedmesh.v1 import feed_pb2 as pb
from tests.harness.account import build_mask, get_post_ids
from tests.harness.deployment import Deployment
from tests.harness.discovery import generate_word, get_for_you_page, list_for_you_items, promote_post
from tests.harness.errors import expect_error
from tests.harness.proxy import FaultInjectionProxy
from tests.harness.waiting import get_future_time, wait_until

ORIGIN_LETTERS = {pb.ORIGIN_TIMELINE: ".", pb.ORIGIN_TRENDING: "T", pb.ORIGIN_INTEREST: "I", pb.ORIGIN_PROMOTED: "P"}


def format_origins(items):
    return "".join(ORIGIN_LETTERS.get(item.origin, "e") for item in items)


def score_oldest_first(candidate):
    return -candidate.item.entry_id


@pytest.fixture(scope="module")
async def scenario(deployment):
    """A follows B, and has liked a post of C's. D's posts are trending."""
    a, b, c, d, advertiser, *likers = await deployment.create_accounts("a b c d seller fan fan fan")
    await a.follow(b)
    timeline, trending_posts, promoted_posts = (
        await b.create_posts(45),
        await d.create_posts(8),
        await advertiser.create_posts(3),
    )
    await a.like((await c.create_posts(8))[0])
    await asyncio.gather(*(liker.like(post) for liker in likers for post in (*trending_posts, timeline[30])))
    await b.repost(trending_posts[0])
    await deployment.settle()
    async with promote_post(deployment, *promoted_posts[:2], max_impressions=1000):
        await wait_until(
            lambda: get_for_you_page(deployment, a), lambda page: format_origins(page.items)[4:10] == "T..I.P"
        )
        yield SimpleNamespace(
            a=a, b=b, likers=likers, timeline=[trending_posts[0], *timeline], promoted_posts=promoted_posts
        )


async def test_slot_positions_continue_across_pages_and_respect_page_limits(deployment, scenario):
    first = await get_for_you_page(deployment, scenario.a, page_size=7, read_mask=build_mask("post.id"))
    second = await get_for_you_page(deployment, scenario.a, page_size=13, page_token=first.next_page_token)
    assert format_origins([*first.items, *second.items]) == "....T..I.P....TI...T"
    assert not any(item.HasField("author") for item in first.items)
    origins = format_origins((await get_for_you_page(deployment, scenario.a, page_size=50)).items)
    assert [origins.count(letter) for letter in "PTI"] == [1, 5, 3]


@pytest.mark.parametrize("page_size", [3, 10, 100])
async def test_paging_returns_every_timeline_post_without_duplicates(deployment, scenario, page_size):
    pages = await deployment.fetch_pages(pb.GetForYouFeedRequest(viewer_id=scenario.a.id, page_size=page_size))
    post_ids = [post_id for page in pages for post_id in get_post_ids(page.items)]
    assert len(post_ids) == len(set(post_ids))
    assert set(scenario.timeline) <= set(post_ids)
    assert all(len(page.items) == page_size for page in pages[:-1])


async def test_cursor_is_unaffected_by_new_likes_and_a_trailing_promotion(deployment, scenario):
    first = await get_for_you_page(deployment, scenario.a, page_size=10)
    assert first.items[-1].origin == pb.ORIGIN_PROMOTED
    boosted = scenario.timeline[11]
    await asyncio.gather(*(liker.like(boosted) for liker in scenario.likers))
    await deployment.settle()
    second = await get_for_you_page(deployment, scenario.a, page_size=10, page_token=first.next_page_token)
    organic = [item.post.id for page in (first, second) for item in page.items if item.origin == pb.ORIGIN_TIMELINE]
    assert sorted(organic) == sorted(scenario.timeline[: len(organic)])
    assert second.items[0].post.id == boosted


async def test_viewer_without_follows_gets_a_full_page_with_posts_of_a_liked_tag(deployment, scenario):
    tag = generate_word()
    a, b, c = await deployment.create_accounts("a b c")
    await a.like(await b.create_post(f"#{tag}"))
    same_tag_post = await c.create_post(f"#{tag}")
    await deployment.settle()
    items = (await get_for_you_page(deployment, a)).items
    assert len(items) == 20
    assert (items[7].post.id, items[7].origin) == (same_tag_post.id, pb.ORIGIN_INTEREST)


async def test_promotion_respects_its_schedule_and_impression_limit_under_concurrency(deployment, scenario):
    a, other_viewer, advertiser = await deployment.create_accounts("a probe seller")
    capped, future = await advertiser.create_posts(2)

    async def get_promoted_ids(viewer):
        page = await deployment.call(pb.GetForYouFeedRequest(viewer_id=viewer.id))
        return [item.post.id for item in page.items if item.origin == pb.ORIGIN_PROMOTED]

    async with (
        promote_post(deployment, future, starts_at=get_future_time(minutes=5)),
        promote_post(deployment, capped, max_impressions=2),
    ):
        await wait_until(lambda: get_promoted_ids(other_viewer), lambda post_ids: capped in post_ids)
        request = discovery.ClaimImpressionsRequest(viewer_id=a.id, post_ids=[future, capped], count=2)
        claims = await asyncio.gather(*(deployment.call(request) for _ in range(6)))
        assert [post_id for claim in claims for post_id in claim.post_ids] == [capped, capped]
        origins = {item.post.id: item.origin for item in await list_for_you_items(deployment, a, page_size=100)}
        assert capped not in origins
        # Before `starts_at` it is an ordinary post, which may appear with ORIGIN_EXPLORE.
        assert origins.get(future, pb.ORIGIN_EXPLORE) == pb.ORIGIN_EXPLORE
        assert capped in [
            promotion.post_id
            for promotion in await deployment.fetch_all(discovery.ListPromotionsRequest(), "promotions")
        ]


async def test_promotion_requires_a_public_post_and_an_end_time(deployment):
    post = await (await deployment.create_account()).create_post(visibility="VISIBILITY_FOLLOWERS")
    with expect_error("INVALID_FIELD", "ends_at"):
        await deployment.call(discovery.SetPromotionRequest(promotion={"post_id": post.id}))
    with expect_error("POST_NOT_FOUND"):
        await deployment.call(
            discovery.SetPromotionRequest(promotion={"post_id": post.id, "ends_at": get_future_time(hours=1)})
        )


async def test_page_is_full_when_an_optional_source_times_out_and_uses_the_custom_scorer(deployment, scenario):
    env = deployment.env | {
        "FEEDMESH_SCORER": f"{__name__}:score_oldest_first",
        "PYTHONPATH": str(Path(__file__).parents[3]),
    }
    request = pb.GetForYouFeedRequest(viewer_id=scenario.a.id)
    async with (
        FaultInjectionProxy(deployment.stack.settings) as proxy,
        Deployment(deployment.stack, deployment.mesh, env | proxy.env) as proxied,
        proxied.run_replica("feed") as replica,
    ):
        for kind, source, letter in (
            (discovery.LoadTrendsRequest, pb.SOURCE_TRENDING, "T"),
            (discovery.LoadInterestsRequest, pb.SOURCE_INTEREST, "I"),
            (discovery.LoadPromotedRequest, pb.SOURCE_PROMOTED, "P"),
            (discovery.ClaimImpressionsRequest, pb.SOURCE_PROMOTED, "P"),
        ):
            with proxy.hold_responses(kind):
                page = await wait_until(lambda: replica.call(request), lambda page, s=source: page.degraded == [s])
            assert len(page.items) == 20
            assert set(format_origins(page.items)) == set(".TIP") - {letter}
        organic = [item.entry_id for item in page.items if item.origin == pb.ORIGIN_TIMELINE]
        assert organic == sorted(organic)
