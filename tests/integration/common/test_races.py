"""Races in delivery and caching. Each is forced by delaying one response between two real services."""

import asyncio
from datetime import UTC

import pytest

from feedmesh.v1.fanout_pb2 import DropEntriesRequest, ReadTimelineRequest
from feedmesh.v1.post_pb2 import (
    CreatePostRequest,
    ImportedPost,
    ImportPostsRequest,
    LoadEntriesRequest,
    LoadPostsRequest,
    SyncPostsRequest,
)
from feedmesh.v1.relation_pb2 import LoadAudiencesRequest, LoadEdgesRequest, LoadFolloweesRequest, ScanFollowersRequest
from tests.harness.account import build_mask, get_post_ids, sort_newest_first
from tests.harness.errors import expect_error
from tests.harness.waiting import get_future_time, wait_until


@pytest.fixture(scope="module")
async def proxy(tiny_deployment):
    async with tiny_deployment.proxy_services("fanout", "feed") as proxy:
        yield proxy


def match_entry_request(author):
    return LoadEntriesRequest, lambda request: any(author.id in lookup.subject_ids for lookup in request.ranges)


def match_later_follower_scan(author):
    return ScanFollowersRequest, lambda request: request.author_id == author.id and request.after > 0


async def refresh_past_marker(viewer, token, marker):
    """Refreshes at a time when a purely clock-based watermark would be above the posts that follow `marker`.

    The watermark lags the clock. The lag has elapsed once a token from a page that did not reach `marker` no
    longer returns it.
    """

    async def is_marker_returned():
        page = await viewer.get_home_page(page_size=1)
        return marker.id in (await viewer.get_refreshed_ids(page.refresh_token))[0]

    await wait_until(is_marker_returned, lambda new: not new)
    end = get_future_time() + 2 * (get_future_time() - marker.created_at.ToDatetime(UTC))
    await wait_until(viewer.get_home_page, lambda _: get_future_time() > end)
    return await viewer.get_refreshed_ids(token)


async def warm_caches(*viewers):
    await asyncio.gather(*(viewer.get_home_ids() for viewer in viewers))


@pytest.mark.parametrize("followers", [0, 10], ids=["inbox", "recent_posts"])
@pytest.mark.parametrize("flushed", [False, True], ids=["kept", "flushed"])
async def test_post_created_during_a_rebuild_is_included(tiny_deployment, proxy, followers, flushed):
    a, b = await tiny_deployment.create_accounts("a b")
    await tiny_deployment.import_accounts(followers, following=b)
    await a.follow(b)
    old = await b.create_post()
    await tiny_deployment.settle()
    await tiny_deployment.redis.delete(b.recent_key)

    with proxy.hold_responses(*match_entry_request(b)) as stale_index:
        reading = asyncio.ensure_future(a.get_home_ids())
        await stale_index.wait_until_reached()
        new = await b.create_post()
        await tiny_deployment.settle()
        if flushed:
            await tiny_deployment.redis.flushall()
    await reading

    assert await a.get_home_ids() == [new.id, old.id]


async def test_follow_created_during_a_rebuild_applies_on_the_next_read(tiny_deployment, proxy):
    a, b = await tiny_deployment.create_accounts("a b")
    post = await b.create_post()
    await tiny_deployment.settle()

    with proxy.hold_responses(LoadFolloweesRequest, lambda request: request.viewer_id == a.id) as stale_follows:
        earlier = asyncio.ensure_future(a.get_home_ids())
        await stale_follows.wait_until_reached()
        await a.follow(b)
        later = asyncio.ensure_future(a.get_home_ids())
    await earlier

    assert await later == await a.get_home_ids() == [post.id]


async def test_author_who_switches_to_pull_mode_during_a_rebuild_is_still_read(tiny_deployment, proxy):
    a, b = await tiny_deployment.create_accounts("a b")
    await a.follow(b)
    posts = await b.create_posts(1)
    await tiny_deployment.settle()

    with proxy.hold_responses(*match_entry_request(b)) as stale_index:
        reading = asyncio.ensure_future(a.get_home_ids())
        await stale_index.wait_until_reached()
        await tiny_deployment.import_accounts(10, following=b)
        posts = await b.create_posts(1) + posts
        await tiny_deployment.settle()
    await reading
    posts = await b.create_posts(1) + posts
    await tiny_deployment.settle()

    assert await a.get_home_ids() == posts


async def test_many_simultaneous_readers_share_one_rebuild(tiny_deployment, proxy):
    a, b = await tiny_deployment.create_accounts("a b")
    await a.follow(b)
    posts = await b.create_posts(3)
    await tiny_deployment.settle()

    with proxy.record_requests() as requests:
        with proxy.hold_responses(*match_entry_request(b)) as index:
            readers = asyncio.gather(*(a.get_home_ids() for _ in range(30)))
            await index.wait_until_reached()
            # Batches run in order, so every earlier read has started once a later call returns.
            await a.get_item(posts[0])
        assert await readers == [posts] * 30

    assert len([request for request in requests if isinstance(request, LoadFolloweesRequest)]) == 1


async def test_post_delivered_after_a_later_refresh_is_in_the_next_refresh(tiny_deployment, proxy):
    async with tiny_deployment.use_strategy("push"):
        a, b, c = await tiny_deployment.create_accounts("a b c")
        await tiny_deployment.import_accounts(25, following=b)
        await a.follow(b, c)
        token = (await a.get_home_page()).refresh_token
        older = await c.create_post()
        await tiny_deployment.settle()

        with proxy.hold_responses(*match_later_follower_scan(b)) as fan_out:
            late = await b.create_post()
            await fan_out.wait_until_reached()
            newer = await c.create_post()
            await wait_until(a.get_home_ids, lambda posts: newer.id in posts)
            refreshed_ids, token = await refresh_past_marker(a, token, older)
        await tiny_deployment.settle()

        assert refreshed_ids == [newer.id, older.id]
        assert late.id in (await a.get_refreshed_ids(token))[0]


async def test_post_committed_after_a_later_refresh_is_in_the_next_refresh(tiny_deployment, proxy):
    a, b = await tiny_deployment.create_accounts("a b")
    await a.follow(b)
    token = (await a.get_home_page()).refresh_token
    older, old = await b.create_post(), await b.create_post()
    await tiny_deployment.settle()

    async with tiny_deployment.record.hold_locks("LOCK TABLES post_posts READ"):
        publishing = asyncio.ensure_future(b.create_post())
        await tiny_deployment.record.wait_until_blocked("post_posts")
        refreshed_ids, token = await refresh_past_marker(a, token, older)
    late = await publishing
    await tiny_deployment.settle()

    assert refreshed_ids == [old.id, older.id]
    assert (await a.get_refreshed_ids(token))[0] == [late.id]


async def test_fan_out_skips_no_remaining_follower_while_followers_change(tiny_deployment, proxy):
    async with tiny_deployment.use_strategy("push"):
        b = await tiny_deployment.create_account()
        imported_followers, newcomers = (
            await tiny_deployment.import_accounts(45, following=b),
            await tiny_deployment.import_accounts(5),
        )
        leavers = imported_followers[::3]
        stayers = [follower for follower in imported_followers if follower not in leavers]
        await warm_caches(*imported_followers, *newcomers)

        with proxy.hold_responses(*match_later_follower_scan(b)) as fan_out:
            post = await b.create_post()
            await fan_out.wait_until_reached()
            await asyncio.gather(
                *(follower.unfollow(b) for follower in leavers), *(follower.follow(b) for follower in newcomers)
            )
        await tiny_deployment.settle()

        assert await asyncio.gather(*(follower.get_delivery_route(post) for follower in stayers)) == ["PUSHED"] * len(
            stayers
        )
        assert await asyncio.gather(*(follower.get_home_ids() for follower in stayers + newcomers)) == [[post.id]] * 35
        assert await asyncio.gather(*(follower.get_home_ids() for follower in leavers)) == [[]] * 15


async def test_small_fan_out_completes_while_a_large_fan_out_is_running(tiny_deployment, proxy):
    async with tiny_deployment.use_strategy("push"):
        a, b, c = await tiny_deployment.create_accounts("a b c")
        *_, last = await tiny_deployment.import_accounts(45, following=c)
        await a.follow(b)
        await warm_caches(a, last)

        with proxy.hold_responses(*match_later_follower_scan(c)) as fan_out:
            large = await c.create_posts(5)
            await fan_out.wait_until_reached()
            small = await b.create_post()
            assert await wait_until(a.get_home_ids) == [small.id]
            assert await last.get_home_ids() == []
        await tiny_deployment.settle()

        assert await last.get_home_ids() == large


async def test_small_fan_out_completes_while_an_import_is_being_delivered(tiny_deployment, proxy):
    a, b, c = await tiny_deployment.create_accounts("a b c")
    await a.follow(b, c)
    await a.get_home_ids()
    rows = [
        ImportedPost(
            post=CreatePostRequest(author_id=c.id, text="old", visibility="VISIBILITY_PUBLIC"), created_at=creation_time
        )
        for creation_time in (get_future_time(days=-day) for day in range(1, 61))
    ]

    with proxy.hold_responses(LoadAudiencesRequest, lambda request: c.id in request.author_ids) as delivery:
        await tiny_deployment.call(ImportPostsRequest(posts=rows))
        await delivery.wait_until_reached()
        post = await b.create_post()
        await wait_until(a.get_home_ids, lambda posts: post.id in posts)
    await tiny_deployment.settle()

    assert len(await a.get_home_ids()) == 61


@pytest.mark.parametrize("lost", [SyncPostsRequest, LoadPostsRequest], ids=lambda kind: kind.__name__)
async def test_posts_that_fail_to_load_are_not_removed_as_deleted(tiny_deployment, proxy, lost):
    a, b = await tiny_deployment.create_accounts("a b")
    await a.follow(b)
    await a.get_home_ids()
    posts = await b.create_posts(5)
    await tiny_deployment.settle()

    with proxy.record_requests() as requests:
        with proxy.drop_responses(lost), expect_error("SOURCE_UNAVAILABLE"):
            await a.get_home_ids()
        assert await a.get_home_ids() == posts

    assert not any(isinstance(request, DropEntriesRequest) for request in requests)
    assert [await a.get_delivery_route(post) for post in posts] == ["PUSHED"] * 5


async def test_fan_out_that_fails_midway_completes_without_duplicates(tiny_deployment, proxy):
    async with tiny_deployment.use_strategy("push"):
        b = await tiny_deployment.create_account()
        imported_followers = await tiny_deployment.import_accounts(25, following=b)
        await warm_caches(*imported_followers)

        with proxy.drop_responses(*match_later_follower_scan(b)) as fan_out:
            posts = await b.create_posts(2)
            await fan_out.wait_until_reached()
        await tiny_deployment.settle()

        assert await asyncio.gather(*(follower.get_home_ids() for follower in imported_followers)) == [posts] * 25


async def test_a_post_loaded_before_its_deletion_is_not_cached_after_it(tiny_deployment, proxy):
    a, b = await tiny_deployment.create_accounts("a b")
    other, post = await b.create_post(), await b.create_post()
    await a.get_item(other)

    with proxy.hold_responses(LoadPostsRequest, lambda request: post.id in request.ids) as stale_post:
        earlier = asyncio.ensure_future(a.batch_get_items(post))
        await stale_post.wait_until_reached()
        await b.delete_post(post)
        await a.get_item(other)
    await earlier

    assert not await a.can_see(post)


async def test_relations_loaded_before_a_block_are_not_cached_after_it(tiny_deployment, proxy):
    a, b = await tiny_deployment.create_accounts("a b")
    own, post = await a.create_post(), await b.create_post()
    await a.follow(b)
    await a.get_item(own)

    with proxy.hold_responses(
        LoadEdgesRequest, lambda request: any(b.id in lookup.ids for lookup in request.lookups)
    ) as stale_edges:
        earlier = asyncio.ensure_future(a.batch_get_items(post))
        await stale_edges.wait_until_reached()
        await b.block(a)
        await a.get_item(own)
    await earlier

    assert not await a.can_see(post)


async def test_cold_read_does_not_block_other_viewers(tiny_deployment, proxy):
    cold, a, b, c = await tiny_deployment.create_accounts("cold a b c")
    await cold.follow(b)
    await a.follow(c)
    slow, quick = await b.create_post(), await c.create_post()
    await tiny_deployment.settle()
    await a.get_home_ids()

    with proxy.hold_responses(*match_entry_request(b)) as index:
        reading = asyncio.ensure_future(cold.get_home_ids())
        await index.wait_until_reached()
        assert await a.get_home_ids() == [quick.id]
        assert not reading.done()

    assert await reading == [slow.id]


async def test_read_mask_without_counters_or_viewer_state_skips_the_counter_service(tiny_deployment, proxy):
    a, b = await tiny_deployment.create_accounts("a b")
    await a.follow(b)
    posts = sort_newest_first([await b.create_post(), await a.create_post()])
    await tiny_deployment.settle()

    with proxy.record_requests() as masked:
        page = await a.get_home_page(read_mask=build_mask("post", "author"))
    with proxy.record_requests() as whole:
        await a.get_home_page()

    assert get_post_ids(page.items) == posts
    asked = [{request.DESCRIPTOR.file.name for request in requests} for requests in (masked, whole)]
    assert ["feedmesh/v1/counter.proto" in files for files in asked] == [False, True]


async def test_waiting_requests_share_their_downstream_calls(tiny_deployment, proxy):
    b = await tiny_deployment.create_account()
    imported_followers = await tiny_deployment.import_accounts(40, following=b)
    posts = await b.create_posts(5)
    await tiny_deployment.settle()
    await warm_caches(*imported_followers)

    with proxy.record_requests() as requests:
        assert await asyncio.gather(*(follower.get_home_ids() for follower in imported_followers * 5)) == [posts] * 200

    assert len(requests) < 200


async def test_author_reads_a_delivered_post_without_an_inbox_rebuild(tiny_deployment, proxy):
    a = await tiny_deployment.create_account()
    await a.get_home_ids()
    posts = await a.create_posts(3)
    await tiny_deployment.settle()

    with proxy.record_requests() as requests:
        assert await a.get_home_ids() == posts

    assert ReadTimelineRequest not in map(type, requests)


async def test_author_sees_a_post_delivered_after_a_later_post(tiny_deployment, proxy):
    a = await tiny_deployment.create_account()
    await a.get_home_ids()
    old = ImportedPost(post=CreatePostRequest(author_id=a.id, text="From before", visibility="VISIBILITY_PUBLIC"))
    old.created_at.FromDatetime(get_future_time(days=-1))
    await tiny_deployment.call(ImportPostsRequest(posts=[old]))
    await a.create_post("From now")
    await tiny_deployment.settle()

    assert [item.post.text for item in (await a.get_home_page()).items] == ["From now", "From before"]


async def test_warm_page_makes_five_parallel_calls_and_a_followed_tag_adds_one(tiny_deployment, proxy):
    plain, filtering, tagging, b = await tiny_deployment.create_accounts("plain filtering tagging b")
    await b.create_posts(25)
    await filtering.add_filter("weather")
    await tagging.follow_tag("weather")
    wave = ["ReadInboxes", "SyncCounters", "SyncPosts", "SyncProfiles", "SyncRelations"]
    for viewer, expected in ((plain, wave), (filtering, wave), (tagging, ["LoadEntries", *wave])):
        await viewer.follow(b)
        await tiny_deployment.settle()

        async def record_calls(viewer=viewer):
            with proxy.record_requests() as requests:
                await viewer.get_home_page(page_size=5)
            return sorted(type(request).__name__.removesuffix("Request") for request in requests)

        # The first pages fill the caches, and any page may include a reload of the watermark.
        await wait_until(record_calls, expected.__eq__)
