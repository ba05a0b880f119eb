"""Scheduled deletion, and the purge of deleted text."""

from feedmesh.v1.resources_pb2 import Poll
from tests.harness.errors import expect_error, get_outcome
from tests.harness.waiting import get_future_time, get_near_future_time, wait_until, wait_until_after


async def test_expired_post_is_hidden_while_deletion_task_is_blocked(deployment):
    a, b, c = await deployment.create_accounts("a b c")
    await a.follow(b, c)
    await a.get_home_ids()
    expires_at = get_near_future_time()
    post = await b.create_post(expires_at=expires_at)
    await c.repost(post)
    quote = await c.create_quote(post)
    assert await a.can_see(post)
    await deployment.settle()

    async with deployment.record.hold_locks("FLUSH TABLES WITH READ LOCK"):
        await wait_until_after(expires_at)
        assert (await a.can_see(post), await b.can_see(post)) == (False, False)
        assert await a.get_user_feed_ids(b) == []
        assert [(item.post.id, item.quote_unavailable) for item in await a.get_user_feed_items(c)] == [(quote.id, True)]

    assert await a.get_home_ids() == [quote.id]
    assert await get_outcome(a.like(post)) == await get_outcome(b.schedule_deletion(post, None)) == "POST_NOT_FOUND"


async def test_scheduled_deletion_updates_counters_and_can_be_rescheduled_or_cancelled(deployment):
    a, b = await deployment.create_accounts("a b")
    parent = await a.create_post()
    scheduled, moved, cancelled = [await b.create_reply(parent) for _ in range(3)]
    await a.get_user_feed_ids(b)
    expires_at = get_near_future_time()

    for post in (scheduled, moved, cancelled):
        await b.schedule_deletion(post, expires_at)
    assert (await b.schedule_deletion(moved, get_future_time(days=1))).HasField("expires_at")
    assert not (await b.schedule_deletion(cancelled, None)).HasField("expires_at")
    await wait_until_after(expires_at)

    assert await a.get_user_feed_ids(b) == [cancelled.id, moved.id]
    await wait_until(lambda: a.get_profile_view(b), lambda view: view.counts.posts == 2)
    await deployment.settle()
    assert (await a.get_counters(parent)).replies == 2


async def test_past_expiry_time_is_rejected(deployment):
    b = await deployment.create_account()

    with expect_error("INVALID_FIELD", "expires_at"):
        await b.schedule_deletion(await b.create_post(), get_future_time(seconds=-5))


async def test_purge_removes_deleted_text_from_every_table(tuned_deployment):
    a, b = await tuned_deployment.create_accounts("a b")
    await b.create_post("still-here")
    post = await b.create_post(
        "purge-me first", title="purge-me", poll=Poll(options=["purge-me", "no"]), request_id="once"
    )
    await b.edit_post(post, "purge-me second")
    reply = await a.create_reply(post)
    assert await tuned_deployment.record.find_tables_containing("purge-me")

    await b.delete_post(post)

    await wait_until(lambda: tuned_deployment.record.find_tables_containing("purge-me"), lambda tables: not tables)
    assert await tuned_deployment.record.find_tables_containing("still-here")
    assert [item.unavailable for item in (await a.get_thread(reply)).ancestors] == [True]
    await b.delete_post(post)
