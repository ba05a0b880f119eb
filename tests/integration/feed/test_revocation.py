"""After a write that revokes access has returned, no read returns the revoked content, even with warm caches."""

import asyncio
from types import SimpleNamespace

import pytest

from feedmesh.v1.post_pb2 import TakeDownPostRequest
from feedmesh.v1.resources_pb2 import (
    VISIBILITY_DIRECT,
    VISIBILITY_FOLLOWERS,
    VISIBILITY_LISTED,
    VISIBILITY_MUTUALS,
    VISIBILITY_PUBLIC,
    Poll,
)
from tests.harness.account import get_post_ids
from tests.harness.deployment import NONEXISTENT_ID
from tests.harness.errors import get_outcome


async def unfollow_and_make_private(scenario):
    await scenario.a.unfollow(scenario.b)
    await scenario.a.get_item(scenario.post)
    await scenario.b.update_profile(private=True)


def take_down_post(scenario):
    return scenario.deployment.call(TakeDownPostRequest(post_id=scenario.post.id, actor="moderator", reason="spam"))


REVOCATIONS = {
    "delete": (VISIBILITY_PUBLIC, lambda scenario: scenario.b.delete_post(scenario.post)),
    "narrow": (VISIBILITY_PUBLIC, lambda scenario: scenario.b.edit_post(scenario.post, visibility=VISIBILITY_DIRECT)),
    "be_blocked": (VISIBILITY_PUBLIC, lambda scenario: scenario.b.block(scenario.a)),
    "block": (VISIBILITY_PUBLIC, lambda scenario: scenario.a.block(scenario.b)),
    "go_private": (VISIBILITY_PUBLIC, unfollow_and_make_private),
    "take_down": (VISIBILITY_PUBLIC, take_down_post),
    "suspend": (VISIBILITY_PUBLIC, lambda scenario: scenario.b.suspend_account()),
    "unfollow": (VISIBILITY_FOLLOWERS, lambda scenario: scenario.a.unfollow(scenario.b)),
    "remove_follower": (VISIBILITY_FOLLOWERS, lambda scenario: scenario.b.remove_follower(scenario.a)),
    "stop_following_back": (VISIBILITY_MUTUALS, lambda scenario: scenario.b.unfollow(scenario.a)),
    "take_off_the_list": (
        VISIBILITY_LISTED,
        lambda scenario: scenario.b.set_member(scenario.list_id, scenario.a, False),
    ),
    "delete_the_list": (VISIBILITY_LISTED, lambda scenario: scenario.b.delete_list(scenario.list_id)),
    "edit_the_mention_out": (VISIBILITY_DIRECT, lambda scenario: scenario.b.edit_post(scenario.post, "the secret")),
}


async def create_scenario(deployment, visibility):
    """Creates a post by B with the text "the secret", which A can read on every surface that its visibility allows."""
    a, b, c = await deployment.create_accounts("a b c")
    await a.follow(b, c)
    await b.follow(a)
    list_id = await b.create_list(a)
    token = (await a.get_home_page()).refresh_token
    post = await b.create_post(
        f"the secret {c.at} {a.at if visibility == VISIBILITY_DIRECT else ''}",
        visibility=visibility,
        list_id=list_id if visibility == VISIBILITY_LISTED else 0,
    )
    # A's own reply stays visible to A after A leaves the audience of its parent.
    answer = await a.create_reply(post)
    await a.like(post)
    await a.bookmark(post)

    async def serialize_response(items):
        return b"".join(item.SerializeToString() for item in await items)

    async def read_ancestors():
        return (await a.get_thread(answer)).ancestors

    async def read_refresh():
        return (await a.get_refreshed_ids(token))[0]

    by_text = {
        "home": a.get_home_items,
        "user feed": lambda: a.get_user_feed_items(b),
        "batch": lambda: a.batch_get_items(post),
        "ancestors": read_ancestors,
    }
    by_id = {"liked": a.list_liked_ids, "bookmarks": a.list_bookmark_ids, "refresh": read_refresh}
    if visibility == VISIBILITY_PUBLIC:
        quote = await c.create_quote(post)
        await c.repost(post)
        by_text["quote"] = lambda: a.batch_get_items(quote)
        by_id["repost"] = lambda: a.get_user_feed_ids(c)

    async def find_exposing_surfaces():
        texts = await asyncio.gather(*(serialize_response(read()) for read in by_text.values()))
        ids = await asyncio.gather(*(read() for read in by_id.values()))
        return {name: b"the secret" in content for name, content in zip(by_text, texts, strict=True)} | {
            name: post.id in content for name, content in zip(by_id, ids, strict=True)
        }

    await deployment.settle()
    return SimpleNamespace(
        deployment=deployment, a=a, b=b, post=post, list_id=list_id, find_exposing_surfaces=find_exposing_surfaces
    )


@pytest.mark.parametrize(("visibility", "revoke_access"), REVOCATIONS.values(), ids=REVOCATIONS)
async def test_revocation_is_immediate_on_every_surface_without_any_event(deployment, visibility, revoke_access):
    scenario = await create_scenario(deployment, visibility)
    before = await scenario.find_exposing_surfaces()
    assert before == dict.fromkeys(before, True)

    async with deployment.freeze_processes("nats"):
        await revoke_access(scenario)
        assert await scenario.find_exposing_surfaces() == dict.fromkeys(before, False)
        assert not await scenario.a.can_see(scenario.post)


async def test_edit_replaces_the_old_text_immediately_on_every_surface(deployment):
    scenario = await create_scenario(deployment, VISIBILITY_PUBLIC)
    await scenario.find_exposing_surfaces()

    async with deployment.freeze_processes("nats"):
        await scenario.b.edit_post(scenario.post, "nothing to see")
        exposure = await scenario.find_exposing_surfaces()

    assert {name for name in exposure if exposure[name]} == {
        "liked",
        "bookmarks",
        "refresh",
        "repost",
    }
    assert (await scenario.a.get_item(scenario.post)).post.text == "nothing to see"


async def test_a_mute_is_immediate_in_home_and_in_quotes(deployment):
    scenario = await create_scenario(deployment, VISIBILITY_PUBLIC)
    await scenario.find_exposing_surfaces()

    async with deployment.freeze_processes("nats"):
        await scenario.a.mute(scenario.b)
        exposure = await scenario.find_exposing_surfaces()

    assert {name for name in exposure if not exposure[name]} == {"home", "refresh", "quote"}


async def test_read_started_after_a_delete_never_shares_an_earlier_reads_result(deployment):
    a, b = await deployment.create_accounts("a b")
    posts = await b.create_posts(30)

    async def read_continuously():
        while True:
            await a.batch_get_items(*posts)

    readers = [asyncio.create_task(read_continuously()) for _ in range(4)]
    try:
        for index, post in enumerate(posts):
            await b.delete_post(post)
            assert get_post_ids(await a.batch_get_items(*posts)) == posts[index + 1 :]
    finally:
        for reader in readers:
            reader.cancel()


async def test_delete_applies_when_the_change_log_is_trimmed_before_the_next_read(deployment):
    a, b = await deployment.create_accounts("a b")
    post, other = await b.create_posts(2)
    assert await a.can_see(post)

    await b.delete_post(post)
    await b.delete_post(other)
    await deployment.record.query("DELETE FROM post_changes WHERE seq < (SELECT seq FROM post_clock)")

    assert not await a.can_see(post)


async def test_unfollow_and_follow_each_apply_on_the_next_read(tiny_deployment):
    a, b, celebrity = await tiny_deployment.create_accounts("a b celebrity")
    await tiny_deployment.import_accounts(10, following=celebrity)
    await a.follow(b, celebrity)
    await a.get_home_ids()
    b_post_ids, celebrity_post_ids = await b.create_posts(12), await celebrity.create_posts(12)
    await tiny_deployment.settle()
    assert await a.get_home_ids() == celebrity_post_ids + b_post_ids

    for author, remaining_ids in ((b, celebrity_post_ids), (celebrity, b_post_ids)):
        await a.unfollow(author)
        assert await a.get_home_ids() == remaining_ids
        await a.follow(author)
        assert await a.get_home_ids() == celebrity_post_ids + b_post_ids


async def test_blocks_apply_after_redis_is_flushed(deployment):
    a, b, c = await deployment.create_accounts("a b c")
    await a.follow(b, c)
    post = await b.create_post()
    await c.repost(post)
    await b.block(a)
    await deployment.settle()

    await deployment.redis.flushall()

    assert await a.get_home_ids() == await a.get_user_feed_ids(b) == []
    assert not await a.can_see(post)
    assert await get_outcome(a.follow(b)) == "BLOCKED"


async def test_hidden_post_is_indistinguishable_from_a_nonexistent_post(deployment):
    a, b, blocker = await deployment.create_accounts("a b blocker")
    poll = Poll(options=["yes", "no"])
    hidden = [
        await b.create_post(visibility=VISIBILITY_FOLLOWERS, poll=poll),
        await b.create_post(),
        await blocker.create_post(poll=poll),
    ]
    await b.edit_post(hidden[0], "edited")
    await b.like(hidden[0])
    await b.delete_post(hidden[1])
    await blocker.block(a)

    async def collect_responses(post_id):
        operations = (
            a.get_item,
            a.batch_get_items,
            a.get_thread,
            a.list_likers,
            a.list_reposters,
            a.list_revisions,
            a.like,
            a.bookmark,
            a.repost,
            a.unrepost,
        )
        calls = [operation(post_id) for operation in (*operations, a.create_reply, a.create_quote, a.delete_post)]
        calls += [a.set_vote(post_id, 0), a.set_vote(post_id, 7), a.set_vote(post_id), a.like(post_id, False)]
        calls += [a.edit_post(post_id, "mine"), a.schedule_deletion(post_id, None)]
        return [
            (answer.code, answer.reason, answer.field, answer.message.replace(str(post_id), "ID"))
            if isinstance(answer, Exception)
            else answer
            for answer in await asyncio.gather(*calls, return_exceptions=True)
        ]

    never_existed = await collect_responses(NONEXISTENT_ID)

    assert never_existed[0][1] == "POST_NOT_FOUND"
    for post in hidden:
        assert await collect_responses(post.id) == never_existed
