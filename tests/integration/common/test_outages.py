"""An optional source's failure is reported in `degraded`, an essential source's fails the read, and no acknowledged
write is lost.
"""

import asyncio
import shutil

import pytest

from feedmesh.v1.feed_pb2 import SOURCE_COUNTERS, SOURCE_VIEWER_STATE, GetHomeFeedRequest, GetPostRequest
from feedmesh.v1.resources_pb2 import Counters
from tests.harness import faults
from tests.harness.account import build_mask, get_post_ids
from tests.harness.errors import expect_error
from tests.harness.waiting import wait_until


async def create_warm_viewer(deployment):
    a, b = await deployment.create_accounts("a b")
    await a.follow(b)
    posts = await b.create_posts(3)
    await a.like(posts[0])
    await deployment.settle()
    await a.get_home_ids()
    return a, b, posts


async def test_pages_report_degraded_counters_while_the_counter_service_is_frozen(deployment):
    a, _, posts = await create_warm_viewer(deployment)

    async with deployment.freeze_processes("counter"):
        page = await a.get_home_page()
        single = await deployment.call(GetPostRequest(viewer_id=a.id, post_id=posts[0]))
        masked = await a.get_home_page(read_mask=build_mask("post"))

    assert get_post_ids(page.items) == get_post_ids(masked.items) == posts
    assert set(page.degraded) == set(single.degraded) == {SOURCE_COUNTERS, SOURCE_VIEWER_STATE}
    assert not any(item.HasField("counters") or item.HasField("viewer") for item in (*page.items, single.item))
    assert list(masked.degraded) == []
    assert await a.get_counters(posts[0]) == Counters(likes=1)


@pytest.mark.parametrize("source", ["relation", "post", "profile", "mysql"])
async def test_read_fails_with_warm_caches_while_an_essential_source_is_frozen(deployment, source):
    a, _, posts = await create_warm_viewer(deployment)

    async with deployment.freeze_processes(source):
        for request in (GetHomeFeedRequest(viewer_id=a.id), GetPostRequest(viewer_id=a.id, post_id=posts[0])):
            with expect_error("SOURCE_UNAVAILABLE"):
                await deployment.call(request, timeout=0.6)

    assert await a.get_home_ids() == posts


async def test_frozen_fanout_does_not_fail_reads_batched_with_a_home_page(deployment):
    a, b, posts = await create_warm_viewer(deployment)

    async with deployment.freeze_processes("fanout"):
        homes = [asyncio.create_task(a.get_home_ids()) for _ in range(8)]
        feeds = await asyncio.gather(*(a.get_user_feed_ids(b) for _ in range(8)))

    assert feeds == await asyncio.gather(*homes) == [posts] * 8


async def test_with_fanout_frozen_only_the_home_feed_fails(deployment):
    a, b, posts = await create_warm_viewer(deployment)

    async with deployment.freeze_processes("fanout"):
        with expect_error("SOURCE_UNAVAILABLE"):
            await deployment.call(GetHomeFeedRequest(viewer_id=a.id), timeout=0.6)
        assert await a.get_user_feed_ids(b) == posts


async def test_events_lost_by_nats_before_delivery_are_republished(deployment):
    a, b, posts = await create_warm_viewer(deployment)

    async with deployment.freeze_processes("fanout", "counter"):
        posts = [(await b.create_reply(posts[0])).id, *posts]
        waiting = "SELECT id FROM post_outbox WHERE shard_key = %s AND stream = 0"
        await wait_until(lambda: deployment.record.query(waiting, b.id), lambda rows: not rows)
        async with deployment.kill_processes("nats", "fanout", "counter"):
            stores = list(deployment.stack.data.glob("nats*/**/jetstream"))
            assert stores
            for store in stores:
                shutil.rmtree(store)
            posts = await b.create_posts(1) + posts

    assert await a.get_home_ids() == posts
    assert await a.get_counters(posts[2]) == Counters(likes=1, replies=1)


async def test_write_acknowledged_just_before_its_service_and_mysql_are_killed_is_delivered(deployment):
    a, b, posts = await create_warm_viewer(deployment)

    async with deployment.freeze_processes("nats"):
        await b.like(posts[0])
        new = await b.create_posts(2)
        async with faults.kill_processes(deployment.stack, "post", "mysql"):
            pass
    await deployment.wait_until_recovered()

    assert await a.get_home_ids() == new + posts
    assert (await a.get_counters(posts[0])).likes == 2


async def test_feeds_are_exact_while_redis_is_down_and_after_it_restores_an_old_snapshot(tiny_deployment):
    a, b, posts = await create_warm_viewer(tiny_deployment)
    await tiny_deployment.redis.save()
    posts = await b.create_posts(2) + posts
    await tiny_deployment.settle()

    async with tiny_deployment.kill_processes("redis"):
        assert await a.get_home_ids() == posts
        posts = await b.create_posts(1) + posts
    snapshots = list(tiny_deployment.stack.data.glob("redis*/**/dump.rdb"))
    assert snapshots
    for snapshot in snapshots:
        snapshot.unlink()

    assert await a.get_home_ids() == posts
