"""The home stream has the same content as the home feed."""

import asyncio
import random

import pytest

from feedmesh.v1.feed_live_pb2 import WatchHomeFeedRequest
from feedmesh.v1.post_pb2 import TakeDownPostRequest
from feedmesh.v1.resources_pb2 import VISIBILITY_DIRECT, VISIBILITY_FOLLOWERS, VISIBILITY_MUTUALS
from tests.harness.account import build_mask, sort_newest_first
from tests.harness.deployment import NONEXISTENT_ID, generate_username
from tests.harness.errors import expect_error, get_outcome
from tests.harness.live import watch_home_feed
from tests.harness.waiting import get_near_future_time


async def test_new_entries_arrive_once_whether_pushed_pulled_or_the_viewers_own(tiny_deployment):
    a, b, celebrity = await tiny_deployment.create_accounts("a b star")
    await tiny_deployment.import_accounts(6, following=celebrity)
    await a.follow(b, celebrity)
    old = await b.create_post()
    await tiny_deployment.settle()

    async with watch_home_feed(tiny_deployment, a) as reader:
        posts = [(await author.create_post()).id for _ in range(30) for author in (b, celebrity, a)]
        await reader.expect_posts(*sort_newest_first(posts), old)
        await tiny_deployment.settle()
        last = await b.create_post()
        await reader.expect_posts(last, *sort_newest_first(posts), old)

    assert sorted(reader.added) == [*posts, last.id]
    assert await a.get_delivery_route(posts[-2]) == "PULLED"
    assert reader.items[last.id].author.user_id == b.id


async def test_entries_excluded_from_home_are_never_sent_or_referenced(deployment):
    (a, b, muted, shy, stranger), word = (
        await deployment.create_accounts("a b muted shy stranger"),
        generate_username("spoiler"),
    )
    await a.follow(b, muted, shy)
    await a.mute(muted)
    await a.hide_reposts(shy)
    await a.add_filter(word)

    async with watch_home_feed(deployment, a) as reader:
        foreign = await stranger.create_post()
        await muted.create_post()
        await shy.repost(foreign)
        await b.create_reply(foreign)
        await b.create_post(word)
        for visibility in (VISIBILITY_DIRECT, VISIBILITY_MUTUALS):
            hidden = await b.create_post(visibility=visibility)
            await b.edit_post(hidden, "edited")
            await b.delete_post(hidden)
        await deployment.settle()
        last = await b.create_post()
        await reader.expect_posts(last)

    assert (reader.added, reader.updated, reader.removed) == ([last.id], [], [])


async def test_edits_update_posts_reposts_and_quotes_and_likes_send_no_update(deployment):
    a, b, c = await deployment.create_accounts("a b c")
    await a.follow(b)
    shared, own = await c.create_post("before"), await b.create_post("before")
    repost, quote = await b.repost(shared), await b.create_quote(shared)
    await deployment.settle()

    async with watch_home_feed(deployment, a) as reader:
        await c.like(own)
        await c.edit_post(shared, "after")
        await reader.read_until(lambda: reader.updated)
        assert reader.items[repost].post.text == reader.items[quote.id].quoted.post.text == "after"
        assert sorted(reader.updated) == [repost, quote.id]

        await b.edit_post(own, "after")
        await reader.read_until(lambda: reader.items[own.id].post.text == "after")
        await c.delete_post(shared)
        await reader.expect_posts(quote, own)
        assert reader.items[quote.id].quote_unavailable


REVOCATIONS = {
    "delete": lambda deployment, a, b, post: b.delete_post(post),
    "narrow": lambda deployment, a, b, post: b.edit_post(post, visibility=VISIBILITY_DIRECT),
    "expire": lambda deployment, a, b, post: b.schedule_deletion(post, get_near_future_time()),
    "take down": lambda deployment, a, b, post: deployment.call(
        TakeDownPostRequest(post_id=post.id, actor="m", reason="r")
    ),
    "unfollow": lambda deployment, a, b, post: a.unfollow(b),
    "mute": lambda deployment, a, b, post: a.mute(b),
    "filter": lambda deployment, a, b, post: a.add_filter("hello"),
    "block": lambda deployment, a, b, post: b.block(a),
    "suspend": lambda deployment, a, b, post: b.suspend_account(),
    "leave": lambda deployment, a, b, post: b.delete_account(),
}


@pytest.mark.parametrize("revocation_name", REVOCATIONS)
async def test_entries_that_become_hidden_are_removed(deployment, revocation_name):
    a, b = await deployment.create_accounts("a b")
    await a.follow(b)

    async with watch_home_feed(deployment, a) as reader:
        post = await b.create_post("hello")
        await reader.expect_posts(post)
        await REVOCATIONS[revocation_name](deployment, a, b, post)
        await reader.expect_posts()


async def test_stream_keeps_each_post_once_at_its_newest_entry(deployment):
    a, b, c, d = await deployment.create_accounts("a b c d")
    await a.follow(b, c, d)
    post = await d.create_post()
    await deployment.settle()

    async with watch_home_feed(deployment, a) as reader:
        first = await b.repost(post)
        await reader.read_until(lambda: [*reader.items] == [first])
        second = await c.repost(post)
        await reader.read_until(lambda: [*reader.items] == [second])
        await deployment.settle()
        await c.unrepost(post)
        await reader.read_until(lambda: [*reader.items] == [first])


async def test_new_follows_and_followed_tags_apply_immediately(deployment):
    (a, b, c, foe), tag = await deployment.create_accounts("a b c foe"), generate_username("tag")
    await foe.block(a)

    async with watch_home_feed(deployment, a) as reader:
        await a.follow(b)
        followed = await b.create_post()
        await reader.expect_posts(followed)
        await a.follow_tag(tag)
        first = await c.create_post(f"#{tag}")
        await reader.expect_posts(first, followed)
        await foe.create_post(f"#{tag}")
        await c.create_post(f"#{tag}", visibility=VISIBILITY_FOLLOWERS)
        second = await c.create_post(f"#{tag.upper()}")
        await reader.expect_posts(second, first, followed)


async def test_resuming_on_another_replica_sends_all_intervening_changes(tiny_deployment):
    a, b = await tiny_deployment.create_accounts("a b")
    await a.follow(b)
    async with watch_home_feed(tiny_deployment, a) as reader:
        edited, deleted, same = [await b.create_post() for _ in range(3)]
        await reader.expect_posts(same, deleted, edited)

    async with watch_home_feed(tiny_deployment, a, after=reader) as reader:
        assert (reader.added, reader.updated, reader.removed) == ([], [], [])
    await b.edit_post(edited, "edited")
    await b.delete_post(deleted)
    missed = await b.create_posts(130)

    async with tiny_deployment.run_replica("feed") as other, watch_home_feed(other, a, after=reader) as reader:
        await reader.expect_posts(*missed, same, edited)
    assert reader.items[edited.id].post.text == "edited"
    assert sorted(reader.added, reverse=True) == missed


async def test_disconnecting_during_a_backlog_loses_no_entry(deployment):
    a, b = await deployment.create_accounts("a b")
    await a.follow(b)
    token = (await a.get_home_page()).refresh_token
    posts = sort_newest_first(await asyncio.gather(*(b.create_post() for _ in range(250))))
    await deployment.settle()

    async with watch_home_feed(
        deployment, a, resume_token=token, read_mask=build_mask("entry_id", "post.id")
    ) as reader:
        await reader.read_until(lambda: reader.added)
    assert len(reader.added) == 100
    assert not reader.items[posts[0]].HasField("author")

    async with watch_home_feed(deployment, a, after=reader) as reader:
        await reader.expect_posts(*posts)


async def test_post_pending_delivery_when_the_stream_opens_is_sent(deployment):
    a, b = await deployment.create_accounts("a b")
    await a.follow(b)
    await a.get_home_ids()

    # Fan-out reads this table before it pushes.
    async with deployment.record.hold_locks("LOCK TABLES fanout_pulled WRITE"):
        late = await b.create_post()
        await deployment.record.wait_until_blocked("fanout_pulled")
        stream = watch_home_feed(deployment, a)
        reader = await stream.__aenter__()
        assert reader.post_ids == []
    try:
        await reader.expect_posts(late)
    finally:
        await stream.__aexit__(None, None, None)


async def test_stream_continues_after_nats_is_killed(deployment):
    a, b = await deployment.create_accounts("a b")
    await a.follow(b)

    async with watch_home_feed(deployment, a) as reader:
        doomed = await b.create_post()
        await reader.expect_posts(doomed)
        async with deployment.kill_processes("nats"):
            post = await b.create_post()
            await b.delete_post(doomed)
        await reader.expect_posts(post)


async def test_stream_state_equals_the_home_feed_after_random_changes_and_reconnections(deployment):
    chance, (a, *others) = random.Random(8), await deployment.create_accounts("a b c d")
    await a.follow(*others[:2])
    posts, reader = [await others[2].create_post()], None
    for _ in range(4):
        async with watch_home_feed(deployment, a, after=reader, window=100) as reader:
            for step in range(20):
                who, post = chance.choice(others), chance.choice(posts)
                author = next(candidate for candidate in others if candidate.id == post.author_id)
                match chance.randrange(7):
                    case 0 | 1:
                        posts.append(await who.create_post())
                    case 2 | 3:
                        await get_outcome(who.repost(post))
                    case 4:
                        await who.unrepost(post)
                    case 5:
                        await get_outcome(author.edit_post(post, f"edit {step}"))
                    case 6:
                        await author.delete_post(post)
                if chance.random() < 0.3:
                    posts.append(await others[0].create_post())
                    await reader.read_until(lambda: posts[-1].id in reader.items)
    await deployment.settle()

    def summarize_items(items):
        return {item.entry_id: item.post.text for item in items}

    home = summarize_items(await a.get_home_items())
    async with watch_home_feed(deployment, a, after=reader, window=100) as reader:
        await reader.read_until(lambda: summarize_items(reader.items.values()) == home)


async def test_bad_requests_are_refused_and_a_deleted_viewers_stream_ends(deployment):
    a, b = await deployment.create_accounts("a b")
    token = (await deployment.read_first_message(WatchHomeFeedRequest(viewer_id=b.id))).resume_token
    for reason, fields in [
        ("INVALID_FIELD", {"viewer_id": 0}),
        ("INVALID_FIELD", {"window": -1}),
        ("INVALID_FIELD", {"read_mask": build_mask("nothing")}),
        ("INVALID_TOKEN", {"resume_token": token}),
        ("ACCOUNT_NOT_FOUND", {"viewer_id": NONEXISTENT_ID}),
    ]:
        with expect_error(reason):
            await deployment.read_first_message(WatchHomeFeedRequest(**{"viewer_id": a.id} | fields))

    async with watch_home_feed(deployment, a) as reader:
        await a.delete_account()
        with expect_error("ACCOUNT_NOT_FOUND"):
            await reader.read()
