"""The conditions under which a repeated action makes its notification unread again."""

import nats
import pytest

from feedmesh.core.ids import EPOCH_MS, get_first_id_at
from feedmesh.events.bus import get_event_subject
from tests.harness.notifications import get_unread_count, list_group_summaries, mark_read


async def settle_and_mark_read(deployment, viewer):
    await deployment.settle()
    await mark_read(deployment, viewer)


async def redeliver_relation_events(deployment, viewer, actor):
    sql = "SELECT event FROM relation_outbox WHERE shard_key IN (%s, %s) ORDER BY id DESC"
    async with await nats.connect(str(deployment.stack.settings.nats_url)) as client:
        for (event,) in await deployment.record.query(sql, viewer.id, actor.id):
            await client.jetstream(timeout=30).publish(get_event_subject("relation", "live"), event)
    await deployment.settle()


@pytest.mark.parametrize("response_method", ["accept_follow_request", "reject_follow_request"])
async def test_repeated_follow_request_becomes_unread_once(deployment, response_method):
    owner, requester = await deployment.create_account(private=True), await deployment.create_account()
    await requester.follow(owner)
    await settle_and_mark_read(deployment, owner)
    await getattr(owner, response_method)(requester)
    await requester.unfollow(owner)

    await requester.follow(owner)
    await deployment.settle()

    assert (await list_group_summaries(deployment, owner), await get_unread_count(deployment, owner)) == (
        [("FOLLOW_REQUEST", 0, [requester.id])],
        1,
    )
    await mark_read(deployment, owner)
    await requester.follow(owner)
    await redeliver_relation_events(deployment, owner, requester)
    assert await get_unread_count(deployment, owner) == 0


async def test_follow_by_removed_follower_becomes_unread_once(deployment):
    owner, follower = await deployment.create_accounts("owner follower")
    await follower.follow(owner)
    await settle_and_mark_read(deployment, owner)
    await owner.remove_follower(follower)

    await follower.follow(owner)
    await deployment.settle()

    assert await get_unread_count(deployment, owner) == 1
    await mark_read(deployment, owner)
    await redeliver_relation_events(deployment, owner, follower)
    assert (await list_group_summaries(deployment, owner), await get_unread_count(deployment, owner)) == (
        [("FOLLOW", 0, [follower.id])],
        0,
    )


async def test_like_repeated_after_24_hours_becomes_unread(deployment):
    author, reader = await deployment.create_accounts("author reader")
    post = await author.create_post()
    await reader.like(post)
    await settle_and_mark_read(deployment, author)
    await reader.like(post, False)
    sql = "UPDATE notification_notices SET id = id - %s WHERE viewer_id = %s"
    await deployment.record.query(sql, get_first_id_at(EPOCH_MS + 86_400_000), author.id)

    await reader.like(post)
    await deployment.settle()

    assert (await list_group_summaries(deployment, author), await get_unread_count(deployment, author)) == (
        [("LIKE", post.id, [reader.id])],
        1,
    )
