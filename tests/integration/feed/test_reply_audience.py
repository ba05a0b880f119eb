"""A reply is never visible outside the audience of its ancestors."""

import pytest

from feedmesh.v1.feed_pb2 import EXCLUSION_AUDIENCE
from feedmesh.v1.resources_pb2 import (
    VISIBILITY_DIRECT,
    VISIBILITY_FOLLOWERS,
    VISIBILITY_LISTED,
    VISIBILITY_MUTUALS,
    VISIBILITY_PUBLIC,
)
from tests.harness.discovery import generate_word, get_tag_feed, search_posts
from tests.harness.errors import expect_error, get_outcome
from tests.harness.live import watch_home_feed
from tests.harness.notifications import list_group_summaries
from tests.harness.waiting import wait_until


async def get_audience(post, *viewers):
    return [viewer for viewer in viewers if await viewer.can_see(post)]


async def test_a_reply_to_a_private_account_is_hidden_from_strangers_on_every_surface(deployment):
    author, replier, follower, stranger = await deployment.create_accounts("author replier follower stranger")
    await replier.follow(author)
    await follower.follow(author, replier)
    await stranger.follow(replier)
    await author.update_profile(private=True)
    word = generate_word()
    reply = await replier.create_reply(await author.create_post(), f"{word} #{word} {stranger.at}")
    await deployment.settle()

    assert await get_audience(reply, author, follower, stranger, deployment.anonymous) == [author, follower]
    assert (reply.visibility, reply.inherits_audience) == (VISIBILITY_FOLLOWERS, True)
    assert reply.id in await follower.get_home_ids()
    assert await search_posts(deployment, word) == await get_tag_feed(deployment, word) == []
    assert (
        await stranger.get_user_feed_ids(replier)
        == await stranger.get_mentions_feed()
        == await list_group_summaries(deployment, stranger)
        == []
    )
    assert (await stranger.explain_post(reply)).exclusion == EXCLUSION_AUDIENCE
    for call in (
        stranger.like,
        stranger.create_reply,
        stranger.create_quote,
        stranger.repost,
        stranger.get_thread,
        stranger.list_revisions,
    ):
        assert await get_outcome(call(reply)) == "POST_NOT_FOUND"
    for call in (follower.create_quote, follower.repost):
        assert await get_outcome(call(reply)) == "SHARING_NOT_ALLOWED"


@pytest.mark.parametrize("visibility", [0, VISIBILITY_PUBLIC])
async def test_a_reply_to_a_followers_only_post_is_visible_to_that_posts_audience(deployment, visibility):
    author, replier, author_follower, replier_follower = await deployment.create_accounts("author replier first second")
    await replier.follow(author)
    await author_follower.follow(author)
    await replier_follower.follow(replier)

    reply = await replier.create_reply(await author.create_post(visibility=VISIBILITY_FOLLOWERS), visibility=visibility)

    assert await get_audience(reply, author, author_follower, replier_follower) == [author, author_follower]
    await author_follower.like(reply)
    assert await author.can_see(await author_follower.create_reply(reply))


async def test_an_explicit_visibility_narrows_a_reply_further(deployment):
    author, replier, follower, mutual = await deployment.create_accounts("author replier follower mutual")
    for account in (replier, follower, mutual):
        await account.follow(author)
    await mutual.follow(replier)
    await replier.follow(mutual)
    root = await author.create_post(visibility=VISIBILITY_FOLLOWERS)
    inherited = await replier.create_reply(root)
    assert await follower.can_see(inherited)

    created = await replier.create_reply(root, visibility=VISIBILITY_FOLLOWERS)
    edited = await replier.edit_post(inherited, visibility=VISIBILITY_MUTUALS)

    for reply in (created, edited):
        assert not reply.inherits_audience
        assert await get_audience(reply, author, follower, mutual) == [author, mutual]


async def test_a_reply_under_a_listed_post_can_be_narrowed_to_direct(deployment):
    author, replier, member = await deployment.create_accounts("author replier member")
    root = await author.create_post(visibility=VISIBILITY_LISTED, list_id=await author.create_list(replier, member))
    reply = await replier.create_reply(root)
    assert await member.can_see(reply)

    await replier.edit_post(reply, visibility=VISIBILITY_DIRECT)

    assert await get_audience(reply, author, member) == [author]


async def test_a_direct_conversation_includes_its_participants_and_no_later_mention(deployment):
    author, replier, participant, outsider = await deployment.create_accounts("author replier participant outsider")
    root = await author.create_post(f"{replier.at} {participant.at}", visibility=VISIBILITY_DIRECT)

    reply = await replier.create_reply(root, f"{participant.at} {outsider.at}")
    unaddressed = await replier.create_reply(root)

    assert await get_audience(unaddressed, author, participant, outsider) == [author, participant]
    assert await author.get_mentions_feed(direct_only=True) == [unaddressed.id, reply.id, root.id]
    assert await participant.get_mentions_feed(direct_only=True) == [reply.id, root.id]
    assert await outsider.get_mentions_feed() == []


@pytest.mark.parametrize("change", ["edit", "private account"])
async def test_narrowing_an_ancestor_hides_replies_and_their_reposts_immediately(deployment, change):
    author, replier, reader = await deployment.create_accounts("author replier reader")
    await reader.follow(replier)
    word = generate_word()
    root = await author.create_post()
    reply = await replier.create_reply(await replier.create_reply(root), f"{word} #{word} {reader.at}")
    await replier.repost(reply)
    quote = await replier.create_quote(reply)
    await deployment.settle()
    assert await search_posts(deployment, word) == await get_tag_feed(deployment, word) == [reply.id]
    assert await list_group_summaries(deployment, reader)

    async with watch_home_feed(deployment, reader) as stream:
        assert stream.post_ids == [quote.id, reply.id]
        await (
            author.edit_post(root, visibility=VISIBILITY_FOLLOWERS)
            if change == "edit"
            else author.update_profile(private=True)
        )

        assert await reader.get_home_ids() == await reader.get_user_feed_ids(replier) == [quote.id]
        assert (
            await search_posts(deployment, word, replier)
            == await get_tag_feed(deployment, word, replier)
            == await list_group_summaries(deployment, reader)
            == []
        )
        await stream.expect_posts(quote)
        await stream.read_until(lambda: stream.items[quote.id].quote_unavailable)


async def test_a_purged_ancestor_keeps_its_audience(tuned_deployment):
    author, replier, member, mentioned, stranger = await tuned_deployment.create_accounts(
        "author replier member mentioned stranger"
    )
    word, list_id = generate_word(), await author.create_list(replier, member)
    root = await author.create_post(f"{word} {mentioned.at}", visibility=VISIBILITY_LISTED, list_id=list_id)
    parent = await replier.create_reply(root, word)
    reply = await replier.create_reply(parent)

    await author.delete_post(root)
    await replier.delete_post(parent)
    await wait_until(lambda: tuned_deployment.record.find_tables_containing(word), lambda tables: not tables)

    assert await get_audience(reply, author, member, mentioned, stranger) == [author, member, mentioned]


async def test_deleting_a_private_account_does_not_widen_the_replies_to_its_posts(deployment):
    author, replier, second_replier, stranger = await deployment.create_accounts("author replier second stranger")
    await replier.follow(author)
    await second_replier.follow(author)
    await stranger.follow(replier, second_replier)
    await author.update_profile(private=True)
    reply = await replier.create_reply(await author.create_post())
    nested_reply = await second_replier.create_reply(reply, visibility=VISIBILITY_FOLLOWERS)

    await author.delete_account()

    assert await get_audience(reply, replier, stranger, deployment.anonymous) == [replier]
    assert await get_audience(nested_reply, second_replier, replier, stranger) == [second_replier]


async def test_an_ancestor_beyond_the_nearest_fifty_restricts_a_reply(deployment):
    author, replier, stranger = await deployment.create_accounts("author replier stranger")
    reply = ancestor = await author.create_reply(await replier.create_post())
    for _ in range(52):
        reply = await replier.create_reply(reply)
    assert await stranger.can_see(reply)

    await author.edit_post(ancestor, visibility=VISIBILITY_FOLLOWERS)

    assert not await stranger.can_see(reply)
    assert await get_outcome(stranger.like(reply)) == "POST_NOT_FOUND"


@pytest.mark.parametrize("author_blocks", [True, False])
async def test_a_block_with_an_ancestors_author_refuses_a_reply(deployment, author_blocks):
    author, replier, blocked = await deployment.create_accounts("author replier blocked")
    await (author.block(blocked) if author_blocks else blocked.block(author))
    reply = await replier.create_reply(await author.create_post())

    with expect_error("BLOCKED"):
        await blocked.create_reply(reply)
    assert not (await blocked.get_item(reply)).viewer.can_reply


async def test_a_block_does_not_exclude_the_roots_author_from_the_thread(deployment):
    author, blocker, replier = await deployment.create_accounts("author blocker replier")
    reply = await replier.create_reply(await blocker.create_reply(await author.create_post()))

    await blocker.block(author)

    assert (await author.get_item(reply)).viewer.can_reply
    assert await get_outcome(author.create_reply(reply)) == "OK"
