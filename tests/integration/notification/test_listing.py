"""Which actions notify an account, how notifications are grouped, and the read marker."""

import asyncio
from datetime import UTC, datetime

import nats

from feedmesh.events.bus import get_event_subject
from feedmesh.v1 import notification_pb2 as pb
from feedmesh.v1.post_pb2 import CreatePostRequest, ImportPostsRequest
from feedmesh.v1.relation_pb2 import ImportFollowsRequest
from tests.harness.deployment import NONEXISTENT_ID
from tests.harness.errors import expect_error
from tests.harness.notifications import get_unread_count, list_group_summaries, list_groups, mark_read


async def test_every_kind_is_listed_newest_first(deployment):
    a, b = await deployment.create_accounts("a b")
    post = await a.create_post()
    await b.follow(a)
    await b.like(post)
    await b.repost(post)
    await deployment.settle()
    reply, quote, mention = await b.create_reply(post), await b.create_quote(post), await b.create_post(f"hello {a.at}")
    await deployment.settle()
    private_account = await deployment.create_account(private=True)
    await a.follow(private_account)
    await deployment.settle()

    summaries = await list_group_summaries(deployment, a)
    assert summaries[:3] == [("MENTION", mention.id, [b.id]), ("QUOTE", quote.id, [b.id]), ("REPLY", reply.id, [b.id])]
    assert sorted(summaries[3:]) == [("FOLLOW", 0, [b.id]), ("LIKE", post.id, [b.id]), ("REPOST", post.id, [b.id])]
    assert await list_group_summaries(deployment, private_account) == [("FOLLOW_REQUEST", 0, [a.id])]
    newest = (await list_groups(deployment, a))[0]
    assert (newest.post, newest.actors[0].username) == (mention, b.profile.username)
    assert newest.notified_at.ToMilliseconds() >= mention.created_at.ToMilliseconds()


async def test_likes_of_one_post_form_one_group_with_three_newest_actors(deployment):
    a, *actors = await deployment.create_accounts("a b c d e f")
    post, other = await a.create_post(), await a.create_post()
    await actors[0].like(other)
    for actor in actors:
        await actor.like(post)
    await deployment.settle()

    group, other_group = await list_groups(deployment, a)
    assert [profile.user_id for profile in group.actors] == [actor.id for actor in actors[:1:-1]]
    assert (group.post_id, group.actor_count, group.capped, group.unread_count) == (post.id, 5, False, 5)
    assert (other_group.post_id, other_group.actor_count) == (other.id, 1)


async def test_one_post_notifies_an_account_once(deployment):
    a, b, c = await deployment.create_accounts("a b c")
    post = await a.create_post()
    reply = await b.create_reply(post, f"{a.at} {c.at} {c.at}", quote_of_id=post.id)
    await b.edit_post(reply, "nobody")
    await b.edit_post(reply, f"{a.at} {c.at}")
    await deployment.settle()

    assert await list_group_summaries(deployment, a) == [("REPLY", reply.id, [b.id])]
    assert await list_group_summaries(deployment, c) == [("MENTION", reply.id, [b.id])]


async def test_edit_notifies_newly_mentioned_account(deployment):
    a, b = await deployment.create_accounts("a b")
    post = await b.create_post()
    await b.edit_post(post, f"now with {a.at}")
    await deployment.settle()

    assert await list_group_summaries(deployment, a) == [("MENTION", post.id, [b.id])]


async def test_own_actions_bookmarks_and_accepted_requests_create_no_notification(deployment):
    a, b = await deployment.create_accounts("a b")
    post = await a.create_post(f"me, {a.at}")
    await asyncio.gather(a.like(post), a.repost(post), a.create_reply(post), a.create_quote(post), b.bookmark(post))
    await a.update_profile(private=True)
    await b.follow(a)
    await a.accept_follow_request(b)
    await deployment.settle()

    assert await list_group_summaries(deployment, a) == await list_group_summaries(deployment, b) == []


async def test_imported_rows_create_no_notification_even_after_update(deployment):
    a, b = await deployment.create_accounts("a b")
    request = ImportPostsRequest()
    mention = CreatePostRequest(author_id=b.id, text=a.at, visibility="VISIBILITY_PUBLIC")
    request.posts.add(post=mention, created_at=datetime(2020, 1, 1, tzinfo=UTC))
    await deployment.call(request)
    await deployment.call(ImportFollowsRequest(follower_ids=[b.id], followee_ids=[a.id]))
    (item,) = await b.get_user_feed_items(b)
    assert item.post.mentions
    await b.edit_post(item.post, f"{a.at} again")
    await b.follow(a)
    await b.mute(a)
    await deployment.settle()

    assert await list_group_summaries(deployment, a) == []


async def test_undoing_and_repeating_action_creates_no_second_notification(deployment):
    a, b = await deployment.create_accounts("a b")
    post = await a.create_post()
    await asyncio.gather(b.like(post), b.repost(post), b.follow(a))
    await deployment.settle()
    await mark_read(deployment, a)
    before = await list_groups(deployment, a)

    await asyncio.gather(b.like(post, False), b.unrepost(post), b.unfollow(a))
    await deployment.settle()
    await asyncio.gather(b.like(post), b.repost(post), b.follow(a))
    await deployment.settle()

    assert len(before) == 3
    assert (await list_groups(deployment, a), await get_unread_count(deployment, a)) == (before, 0)


async def test_events_redelivered_in_reverse_order_leave_list_unchanged(deployment):
    a, b = await deployment.create_accounts("a b")
    post, undone = await a.create_post(), await a.create_post()
    await asyncio.gather(b.like(post), b.like(undone), b.repost(undone), b.create_reply(post), b.follow(a))
    await asyncio.gather(b.like(undone, False), b.unrepost(undone))
    await deployment.settle()
    before = await list_groups(deployment, a)

    async with await nats.connect(str(deployment.stack.settings.nats_url)) as client:
        for service in ("post", "counter", "relation"):
            sql = f"SELECT event FROM {service}_outbox WHERE shard_key = %s ORDER BY id DESC"
            for (event,) in await deployment.record.query(sql, b.id):
                await client.jetstream(timeout=30).publish(get_event_subject(service, "live"), event)
    await deployment.settle()

    assert len(before) == 3
    assert await list_groups(deployment, a) == before


async def test_read_marker_is_monotonic_and_applies_within_group(deployment):
    a, b, c = await deployment.create_accounts("a b c")
    post = await a.create_post()
    await b.follow(a)
    await b.like(post)
    await deployment.settle()
    newest, oldest = await list_groups(deployment, a)
    assert await get_unread_count(deployment, a) == 2

    await mark_read(deployment, a, newest.notification_id)
    await mark_read(deployment, a, oldest.notification_id)
    assert await get_unread_count(deployment, a) == 0

    await c.like(post)
    await deployment.settle()
    assert [(group.actor_count, group.unread_count) for group in await list_groups(deployment, a)] == [(2, 1), (1, 0)]
    assert await get_unread_count(deployment, a) == 1


async def test_read_marker_is_clamped_to_newest_notification(deployment):
    a, b, c = await deployment.create_accounts("a b c")
    await b.follow(a)
    await deployment.settle()
    await mark_read(deployment, a, 2**63 - 1)
    await c.follow(a)
    await deployment.settle()

    assert await get_unread_count(deployment, a) == 1


async def test_invalid_requests_are_rejected(deployment):
    a, b = await deployment.create_accounts("a b")
    await b.follow(a)
    await b.create_post(a.at)
    await deployment.settle()
    token = (await deployment.call(pb.ListNotificationsRequest(viewer_id=a.id, page_size=1))).next_page_token

    for reason, request in (
        ("INVALID_FIELD", pb.ListNotificationsRequest()),
        ("INVALID_FIELD", pb.ListNotificationsRequest(viewer_id=NONEXISTENT_ID, page_size=-1)),
        ("INVALID_FIELD", pb.GetUnreadNotificationCountRequest(viewer_id=-1)),
        ("INVALID_FIELD", pb.MarkNotificationsReadRequest(viewer_id=a.id)),
        ("INVALID_TOKEN", pb.ListNotificationsRequest(viewer_id=b.id, page_token=token)),
        ("ACCOUNT_NOT_FOUND", pb.ListNotificationsRequest(viewer_id=NONEXISTENT_ID)),
        ("ACCOUNT_NOT_FOUND", pb.GetUnreadNotificationCountRequest(viewer_id=NONEXISTENT_ID)),
        ("ACCOUNT_NOT_FOUND", pb.MarkNotificationsReadRequest(viewer_id=NONEXISTENT_ID, notification_id=1)),
    ):
        with expect_error(reason):
            await deployment.call(request)
