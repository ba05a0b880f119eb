"""Push, pull, caches and thresholds change the cost of a page, never its content."""

import asyncio
import random

import pytest

from feedmesh.v1.fanout_pb2 import GetStrategyRequest, SetStrategyRequest
from feedmesh.v1.feed_pb2 import OpenSessionRequest
from tests.harness.account import sort_newest_first
from tests.harness.waiting import wait_until

# The delivery routes of a normal author and of a pulled author to an active follower, by strategy.
ROUTES = {
    "hybrid": ["PUSHED", "PULLED"],
    "hybrid-active": ["PUSHED", "PUSHED"],
    "active": ["PUSHED", "PUSHED"],
    "push": ["PUSHED", "PUSHED"],
    "pull": ["PULLED", "PULLED"],
}


async def create_pulled_author(deployment, **fields):
    """Creates an account that is already in pull mode, with one post."""
    account = await deployment.create_account("celebrity", **fields)
    await deployment.import_accounts(10, following=account)
    post = await account.create_post()
    await deployment.settle()
    return account, [post.id]


async def test_first_read_after_inbox_expiry_returns_old_and_new_posts(tiny_deployment):
    a, b = await tiny_deployment.create_accounts("a b")
    await a.follow(b)
    old = await b.create_posts(3)
    await tiny_deployment.settle()
    await a.get_home_ids()
    assert await tiny_deployment.redis.pexpire(a.inbox_key, 1)
    await wait_until(lambda: tiny_deployment.redis.exists(a.inbox_key), lambda count: count == 0)

    new = await b.create_posts(1)
    await tiny_deployment.settle()

    assert not await tiny_deployment.redis.exists(a.inbox_key)
    assert await a.get_home_ids() == new + old


@pytest.mark.parametrize("posts_again", [False, True])
async def test_loss_of_a_recent_entry_list_does_not_change_the_feed(tiny_deployment, posts_again):
    a, c = await tiny_deployment.create_accounts("a c")
    b, posts = await create_pulled_author(tiny_deployment)
    await a.follow(b, c)
    await a.get_home_ids()
    for _ in range(3):
        posts = await c.create_posts(8) + posts
        posts = await b.create_posts(1) + posts
    await tiny_deployment.settle()
    assert await a.get_home_ids() == posts

    assert await tiny_deployment.redis.delete(b.recent_key)
    if posts_again:
        posts = await b.create_posts(1) + posts
        await tiny_deployment.settle()

    assert await a.get_home_ids() == posts


@pytest.mark.parametrize("reads_between", [False, True])
async def test_crossing_the_pull_threshold_in_both_directions_loses_and_duplicates_no_post(
    tiny_deployment, reads_between
):
    a, b = await tiny_deployment.create_accounts("a b")
    await a.follow(b)
    await a.get_home_ids()
    posts = []

    async def create_three_posts():
        posts[:0] = await b.create_posts(3)
        await tiny_deployment.settle()
        if reads_between:
            assert await a.get_home_ids() == posts

    await create_three_posts()
    imported_followers = await tiny_deployment.import_accounts(10, following=b)
    await create_three_posts()
    if reads_between:
        assert await a.get_delivery_route(posts[0]) == "PULLED"
    await asyncio.gather(*(fan.unfollow(b) for fan in imported_followers))
    await create_three_posts()

    assert await a.get_home_ids(page_size=2) == posts
    assert len(posts) == 9


async def test_delivery_mode_has_hysteresis_at_the_threshold(tiny_deployment):
    b = await tiny_deployment.create_account()
    a, waverer, *_ = await tiny_deployment.import_accounts(5, following=b)
    await a.get_home_ids()

    routes = []
    for change in (waverer.follow, waverer.unfollow) * 2:
        await change(b)
        post = await b.create_post()
        await tiny_deployment.settle()
        await a.get_home_ids()
        routes.append(await a.get_delivery_route(post))

    assert routes == ["PULLED"] * 4


@pytest.mark.parametrize(("strategy", "admitted_id"), [("hybrid-active", 6), ("active", 7)])
async def test_feed_includes_posts_published_during_and_after_viewer_inactivity(
    tuned_deployment, strategy, admitted_id
):
    async with tuned_deployment.use_strategy(strategy):
        a = await tuned_deployment.create_account()
        b, first = await create_pulled_author(tuned_deployment, user_id=admitted_id)
        await a.follow(b)
        await a.get_home_ids()
        await wait_until(lambda: a.get_delivery_route(first[0]), lambda route: route == "COLD")

        missed = await b.create_posts(1)
        await tuned_deployment.settle()
        assert await a.get_delivery_route(missed[0]) != "PUSHED"
        await tuned_deployment.call(OpenSessionRequest(viewer_id=a.id))
        later = await b.create_posts(1)
        await tuned_deployment.settle()

        assert await a.get_home_ids() == later + missed + first


@pytest.mark.parametrize("strategy", ROUTES)
async def test_each_strategy_uses_its_delivery_routes_and_returns_the_same_feed(tiny_deployment, strategy):
    async with tiny_deployment.use_strategy(strategy):
        a, b = await tiny_deployment.create_accounts("a b")
        star, old = await create_pulled_author(tiny_deployment)
        await a.follow(b, star)
        await a.get_home_ids()
        runs = await asyncio.gather(b.create_posts(30), star.create_posts(30), a.create_posts(2))
        latest = [await b.create_post(), await star.create_post()]
        await tiny_deployment.settle()

        assert await a.get_home_ids() == sort_newest_first(old, latest, *runs)
        assert [await a.get_delivery_route(post) for post in latest] == ROUTES[strategy]


async def test_strategy_changes_under_traffic_lose_no_post(tiny_deployment):
    reader, sleeper, b = await tiny_deployment.create_accounts("reader sleeper b")
    star, posts = await create_pulled_author(tiny_deployment)
    for viewer in (reader, sleeper):
        await viewer.follow(b, star)
        await viewer.get_home_ids()
    names = list(ROUTES)
    # Strides of 1 to 4 over the five strategies produce every ordered pair exactly once.
    tour = [names[stride * step % 5] for stride in range(1, 5) for step in range(1, 6)]

    async with tiny_deployment.use_strategy(names[0]):
        for strategy in tour:
            *made, _ = await asyncio.gather(
                b.create_post(), star.create_post(), tiny_deployment.call(SetStrategyRequest(strategy=strategy))
            )
            posts = sort_newest_first(posts, made, [await b.create_post(), await star.create_post()])
            await tiny_deployment.settle()
            assert await reader.get_home_ids() == posts, strategy
            assert (await tiny_deployment.call(GetStrategyRequest())).strategy == strategy

    restored = await tiny_deployment.call(GetStrategyRequest())
    assert (restored.strategy, restored.overridden) == ("hybrid", False)
    assert await reader.get_home_ids() == await sleeper.get_home_ids() == posts


async def test_viewer_of_many_pulled_authors_receives_all_their_posts_by_push(tiny_deployment):
    a = await tiny_deployment.create_account()
    stars, runs = zip(*[await create_pulled_author(tiny_deployment) for _ in range(5)], strict=True)
    await a.follow(*stars)
    await a.get_home_ids()
    posts = sort_newest_first(*runs, *await asyncio.gather(*(star.create_posts(12) for star in stars)))
    await tiny_deployment.settle()
    assert await a.get_home_ids() == posts

    await tiny_deployment.redis.delete(*(star.recent_key for star in stars))
    await a.get_home_page()
    assert await tiny_deployment.redis.exists(*(star.recent_key for star in stars)) == 0

    for star in stars[:3]:
        await a.unfollow(star)
    await stars[3].create_post()
    await tiny_deployment.settle()
    assert await a.get_home_ids() == sort_newest_first(
        await a.get_user_feed_ids(stars[3]), await a.get_user_feed_ids(stars[4])
    )


async def test_admission_pushes_only_mutual_and_listed_authors_and_changes_no_feed(tuned_deployment):
    a, mutual, other = await tuned_deployment.create_accounts("a mutual other")
    listed = await tuned_deployment.create_account(user_id=8)
    await a.follow(mutual, listed, other)
    await mutual.follow(a)
    await a.get_home_ids()
    posts = [await author.create_post() for author in (mutual, listed, other)]
    await tuned_deployment.settle()

    assert await a.get_home_ids() == sort_newest_first(posts)
    assert [await a.get_delivery_route(post) for post in posts] == ["PUSHED", "PUSHED", "PULLED"]

    await mutual.unfollow(a)
    await other.follow(a)
    posts += [await author.create_post() for author in (mutual, other)]
    await tuned_deployment.settle()
    assert await a.get_home_ids() == sort_newest_first(posts)


async def test_opening_a_session_builds_the_inbox_in_the_background(tiny_deployment):
    a, b = await tiny_deployment.create_accounts("a b")
    await a.follow(b)
    post = await b.create_post()
    await tiny_deployment.settle()
    assert await a.get_delivery_route(post) == "COLD"

    await tiny_deployment.call(OpenSessionRequest(viewer_id=a.id))

    await wait_until(lambda: a.get_delivery_route(post), lambda route: route == "PUSHED")


async def test_inbox_ttl_is_reset_by_reads_and_not_by_pushes(tiny_deployment):
    a, b = await tiny_deployment.create_accounts("a b")
    await a.follow(b)
    await a.get_home_ids()
    await tiny_deployment.redis.expire(a.inbox_key, 600)

    await b.create_posts(15)
    await tiny_deployment.settle()
    assert 0 < await tiny_deployment.redis.ttl(a.inbox_key) <= 600

    await a.get_home_page()
    assert round(await tiny_deployment.redis.ttl(a.inbox_key) / 86_400) == 7


async def test_read_removes_deleted_entry_ids_from_the_inbox(tiny_deployment):
    a, b = await tiny_deployment.create_accounts("a b")
    await a.follow(b)
    await a.get_home_ids()
    posts = await b.create_posts(30)
    await tiny_deployment.settle()
    full = len(await tiny_deployment.redis.dump(a.inbox_key))

    await asyncio.gather(*map(b.delete_post, posts[5:]))
    await tiny_deployment.settle()

    assert await a.get_home_ids() == posts[:5]
    await wait_until(lambda: tiny_deployment.redis.dump(a.inbox_key), lambda inbox: len(inbox) < full - 50)
    assert await a.get_home_ids() == posts[:5]


async def test_feeds_are_exact_after_repeated_redis_flushes_under_traffic(tiny_deployment):
    a, b = await tiny_deployment.create_accounts("a b")
    star, old = await create_pulled_author(tiny_deployment)
    await a.follow(b, star)
    chance = random.Random(1)

    traffic = asyncio.gather(b.create_posts(40), star.create_posts(40))
    while not traffic.done():
        await asyncio.gather(
            a.get_home_page(), tiny_deployment.redis.flushall() if chance.random() < 0.5 else a.get_home_page()
        )
    await tiny_deployment.settle()

    assert await a.get_home_ids() == sort_newest_first(old, *await traffic)


@pytest.mark.parametrize("strategy", ROUTES)
async def test_every_redis_key_expires(tiny_deployment, strategy):
    async with tiny_deployment.use_strategy(strategy):
        a, b = await tiny_deployment.create_accounts("a b")
        star, posts = await create_pulled_author(tiny_deployment)
        await a.follow(b, star)
        await a.get_home_ids()
        await a.like(posts[0])
        await a.repost(posts[0])
        await b.delete_post(await b.create_post())
        await tiny_deployment.settle()
        await a.get_home_ids()

        lifetimes = {key: await tiny_deployment.redis.ttl(key) async for key in tiny_deployment.redis.scan_iter()}

    assert lifetimes
    assert [key for key, seconds in lifetimes.items() if seconds == -1] == []
