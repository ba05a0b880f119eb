"""A viewer's own reactions are visible immediately, and counters are eventually exact for every viewer."""

import asyncio

import pytest

from feedmesh.v1.counter_pb2 import ReconcileRequest, RecordViewsRequest, View
from feedmesh.v1.events_pb2 import MARK_KIND_REPLY
from feedmesh.v1.resources_pb2 import VISIBILITY_DIRECT, VISIBILITY_FOLLOWERS, Counters
from tests.harness.account import Account
from tests.harness.waiting import retry_transient_errors, wait_until


async def set_repost(account, post, reposted):
    await (account.repost if reposted else account.unrepost)(post)


REACTION_CASES = [
    (Account.like, "liked", "likes"),
    (Account.bookmark, "bookmarked", "bookmarks"),
    (set_repost, "reposted", "reposts"),
]


async def run_concurrently(action, items, concurrency=32):
    queue = iter(items)

    async def run_worker():
        for item in queue:
            await action(item)

    await asyncio.gather(*(run_worker() for _ in range(concurrency)))


async def reconcile_counters(deployment):
    responses = [await deployment.call(ReconcileRequest())]
    while cursor := responses[-1].cursor:
        responses.append(await deployment.call(ReconcileRequest(cursor=cursor)))
    return sum(response.corrected for response in responses)


@pytest.mark.parametrize(
    ("set_reaction", "state_field", "counter_field"),
    REACTION_CASES,
    ids=[counter_field for *_, counter_field in REACTION_CASES],
)
async def test_viewer_reaction_is_visible_immediately_and_counted_once(
    deployment, set_reaction, state_field, counter_field
):
    a, b, c = await deployment.create_accounts("a b c")
    post = await b.create_post()
    await set_reaction(c, post, True)
    await deployment.settle()

    async def get_reaction_state(viewer):
        item = await viewer.get_item(post)
        return getattr(item.viewer, state_field), getattr(item.counters, counter_field)

    assert await get_reaction_state(a) == (False, 1)
    for value in (True, False, True):
        async with deployment.freeze_processes("nats"):
            await set_reaction(a, post, value)
            await set_reaction(a, post, value)
            assert await get_reaction_state(a) == (value, 1 + value)
        settle_task = asyncio.ensure_future(deployment.settle())
        while not settle_task.done():
            assert await get_reaction_state(a) == (value, 1 + value)
        await settle_task
        assert await get_reaction_state(a) == (value, 1 + value)
        assert await get_reaction_state(b) == (False, 1 + value)


async def test_reactions_can_be_cleared_on_an_invisible_post(deployment):
    a, b = await deployment.create_accounts("a b")
    post = await b.create_post()
    for set_reaction, *_ in REACTION_CASES:
        await set_reaction(a, post, True)
    await b.block(a)

    for set_reaction, *_ in REACTION_CASES:
        await set_reaction(a, post, False)
    await deployment.settle()

    assert await b.get_counters(post) == Counters()


async def test_anonymous_viewer_gets_counters_without_viewer_state(deployment):
    a, b = await deployment.create_accounts("a b")
    await a.follow(b)
    post = await b.create_post()

    item = await deployment.anonymous.get_item(post)

    assert (item.HasField("counters"), item.HasField("viewer")) == (True, False)
    assert (await a.get_item(post)).viewer.follows_author


async def test_direct_post_does_not_change_public_counters(deployment):
    a, b = await deployment.create_accounts("a b")
    parent = await a.create_post()

    await b.create_post(a.at, visibility=VISIBILITY_DIRECT)
    await b.create_quote(parent, visibility=VISIBILITY_DIRECT)
    await b.delete_post(await b.create_reply(parent, visibility=VISIBILITY_DIRECT))
    await b.create_reply(parent, visibility=VISIBILITY_DIRECT)
    await deployment.settle()

    assert await a.get_counters(parent) == Counters()
    assert (await a.get_profile_view(b)).counts.posts == 0


async def test_reply_deleted_twice_decrements_the_counter_once(deployment):
    a, b = await deployment.create_accounts("a b")
    parent = await a.create_post()
    replies = await b.create_posts(3, reply_to_id=parent.id)
    await deployment.settle()
    assert (await a.get_counters(parent)).replies == 3

    await asyncio.gather(b.delete_post(replies[0]), b.delete_post(replies[0]))
    await b.delete_post(replies[0])
    await deployment.settle()

    assert (await a.get_counters(parent)).replies == (await a.get_profile_view(b)).counts.posts == 2


async def test_reply_or_quote_that_is_restricted_then_deleted_is_subtracted_once(deployment):
    a, b = await deployment.create_accounts("a b")
    post = await a.create_post()
    restricted, _ = await b.create_posts(2, reply_to_id=post.id, quote_of_id=post.id)

    await b.edit_post(restricted, visibility=VISIBILITY_FOLLOWERS)
    await deployment.settle()
    assert await a.get_counters(post) == Counters(replies=1, quotes=1)

    await b.delete_post(restricted)
    await deployment.settle()
    assert await a.get_counters(post) == Counters(replies=1, quotes=1)


async def test_single_like_increments_the_counter_after_caches_are_flushed(deployment):
    a, b = await deployment.create_accounts("a b")
    post = await b.create_post()
    await run_concurrently(lambda liker: liker.like(post), await deployment.import_accounts(500))
    await deployment.settle()
    assert (await b.get_counters(post)).likes == 500
    await deployment.redis.flushall()

    await a.like(post)

    assert (await a.get_counters(post)).likes == 501
    # `settle` is not called, because the flush timer alone must apply a single pending change.
    await wait_until(lambda: b.get_counters(post), lambda counters: counters.likes == 501)
    async with deployment.run_replica("feed") as replica:
        assert (await b.with_deployment(replica).get_counters(post)).likes == 501


async def test_likes_and_bookmarks_are_paged_by_reaction_time(deployment):
    a, b = await deployment.create_accounts("a b")
    newest, middle, cleared, oldest = await b.create_posts(4)

    for set_reaction in (a.like, a.bookmark):
        for post in (oldest, middle, cleared, newest, middle):
            await set_reaction(post)
        await set_reaction(cleared, False)
        await set_reaction(oldest, False)
        await set_reaction(oldest)

    assert await a.list_liked_ids(page_size=1) == await a.list_bookmark_ids(page_size=2) == [oldest, newest, middle]


async def test_likers_are_paged_by_reaction_time_and_exclude_bookmarkers(deployment):
    a, b, c, d = await deployment.create_accounts("a b c d")
    post = await b.create_post()

    for liker in (c, a, d):
        await liker.like(post)
    await a.like(post, False)
    await b.bookmark(post)
    await deployment.settle()

    assert await b.list_likers(post, page_size=1) == [d.id, c.id]


async def test_views_are_deduplicated_by_request_id_and_require_visibility(deployment):
    a, b = await deployment.create_accounts("a b")
    public, hidden = await b.create_post(), await b.create_post(visibility=VISIBILITY_DIRECT)
    views = [View(viewer_id=viewer, post_id=post.id) for viewer in (a.id, a.id, b.id, 0) for post in (public, hidden)]
    repeated = RecordViewsRequest(views=views, request_id=f"batch {a.id}")

    await asyncio.gather(deployment.call(repeated), deployment.call(repeated))
    await deployment.settle()
    await deployment.call(repeated)
    await deployment.call(RecordViewsRequest(views=views))
    await deployment.settle()

    assert [(await b.get_counters(post)).views for post in (public, hidden)] == [8, 2]


async def test_reconcile_during_concurrent_writes_leaves_counters_exact(tiny_deployment):
    b = await tiny_deployment.create_account()
    post = await b.create_post()
    accounts = await tiny_deployment.import_accounts(40)
    await tiny_deployment.call(RecordViewsRequest(views=[View(post_id=post.id)] * 3))

    async def write_reactions(liker):
        await liker.like(post)
        await liker.repost(post)
        reply = await liker.create_reply(post)
        if liker.id % 2:
            await liker.like(post, False)
            await liker.unrepost(post)
            await liker.delete_post(reply)

    traffic = asyncio.ensure_future(run_concurrently(write_reactions, accounts, concurrency=4))
    while not traffic.done():
        await reconcile_counters(tiny_deployment)
    await traffic
    await tiny_deployment.settle()

    assert await b.get_counters(post) == Counters(likes=20, reposts=20, replies=20, views=3)
    assert await reconcile_counters(tiny_deployment) == 0


async def test_reconcile_repairs_corrupted_counters(tiny_deployment):
    a, b = await tiny_deployment.create_accounts("a b")
    post = await b.create_post()
    await a.like(post)
    await a.create_reply(post)
    await tiny_deployment.settle()
    await tiny_deployment.record.query(
        "DELETE FROM counter_marks WHERE post_id = %s AND kind = %s", post.id, MARK_KIND_REPLY
    )
    corrupted = Counters(likes=7, quotes=2).SerializeToString()
    await tiny_deployment.record.query("UPDATE counter_totals SET counters = %s WHERE post_id = %s", corrupted, post.id)
    assert (await b.get_counters(post)).likes == 7

    assert await reconcile_counters(tiny_deployment) > 0
    await tiny_deployment.settle()

    assert await b.get_counters(post) == Counters(likes=1, replies=1)


async def test_counter_is_exact_after_ten_thousand_like_updates_and_a_service_kill(deployment):
    b = await deployment.create_account()
    post = await b.create_post()
    accounts = await deployment.import_accounts(1250)
    started, half_started = [], asyncio.Event()

    async def toggle_like(liker):
        started.append(liker)
        if len(started) == len(accounts) // 2:
            half_started.set()
        for liked in (True, False, True, liker.id % 5 > 0):
            await asyncio.gather(
                *(retry_transient_errors(lambda liked=liked: liker.like(post, liked)) for _ in range(2))
            )

    async def kill_service():
        await half_started.wait()
        async with deployment.kill_processes("counter"):
            assert len(started) < len(accounts)

    await asyncio.gather(run_concurrently(toggle_like, accounts, concurrency=64), kill_service())
    await deployment.settle()

    assert (await b.get_counters(post)).likes == 1000
    assert sorted(await b.list_likers(post, page_size=100)) == [liker.id for liker in accounts if liker.id % 5]
