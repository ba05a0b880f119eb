"""The content of home feeds and user feeds."""

import asyncio

from feedmesh.v1.resources_pb2 import VISIBILITY_FOLLOWERS
from tests.harness.account import sort_newest_first


def summarize_entries(items):
    return [(item.post.id, item.reposted_by.user_id) for item in items]


async def test_a_new_account_has_one_empty_page(deployment):
    page = await (await deployment.create_account()).get_home_page()

    assert (list(page.items), page.next_page_token) == ([], "")


async def test_home_contains_entries_of_the_viewer_and_followees_newest_first(deployment):
    a, b, c, stranger = await deployment.create_accounts("a b c stranger")
    await a.follow(b, c)
    await stranger.follow(a)
    await a.get_home_ids()
    posts = [await author.create_post() for author in (b, a, c, b)]
    await stranger.create_post()
    await deployment.settle()

    items = await a.get_home_items()

    assert [item.post for item in items] == posts[::-1]
    assert [item.entry_id for item in items] == sort_newest_first(posts)
    assert [item.author for item in items] == [b.profile, c.profile, a.profile, b.profile]


async def test_own_writes_are_visible_immediately_without_delivery(deployment):
    a, b = await deployment.create_accounts("a b")
    theirs = await b.create_post()
    await a.get_home_ids()
    await a.get_user_feed_ids(a)

    async with deployment.freeze_processes("nats"):
        own = await a.create_post()
        assert await a.get_home_ids() == await a.get_user_feed_ids(a) == [own.id]
        await a.repost(theirs)
        assert await a.get_home_ids() == await a.get_user_feed_ids(a) == [theirs.id, own.id]


async def test_follow_adds_the_followees_history_on_the_next_read(tiny_deployment):
    a, b, c = await tiny_deployment.create_accounts("a b c")
    await a.follow(c)
    of_b, of_c = await asyncio.gather(b.create_posts(30), c.create_posts(30))
    await tiny_deployment.settle()
    assert await a.get_home_ids() == of_c

    await a.follow(b)

    assert await a.get_home_ids() == sort_newest_first(of_b, of_c)


async def test_a_reply_is_in_home_only_if_it_answers_the_viewer_or_an_unmuted_followed_account(deployment):
    a, b, friend, muted, stranger = await deployment.create_accounts("a b friend muted stranger")
    await a.follow(b, friend, muted)
    await a.mute(muted)
    parents = {author: await author.create_post() for author in (a, b, friend, muted, stranger)}
    replies = {author: await b.create_reply(parent) for author, parent in parents.items()}
    own_reply = await a.create_reply(parents[stranger])
    await stranger.create_reply(parents[a])
    await friend.delete_post(parents[friend])
    await deployment.settle()

    assert await a.get_home_ids() == sort_newest_first(
        [own_reply, replies[a], replies[b], replies[friend], parents[a], parents[b]]
    )
    assert await a.get_user_feed_ids(b) == sort_newest_first(replies.values(), [parents[b]])


async def test_reposted_reply_is_included_in_home(deployment):
    a, b, c, d = await deployment.create_accounts("a b c d")
    await a.follow(b)
    reply = await c.create_reply(await d.create_post())
    await b.repost(reply)
    await deployment.settle()

    assert summarize_entries(await a.get_home_items()) == [(reply.id, b.id)]


async def test_a_mute_hides_an_accounts_entries_and_reposts_of_its_posts_from_home_only(deployment):
    a, b, c, d = await deployment.create_accounts("a b c d")
    await a.follow(b, c)
    of_b, of_d = await b.create_post(), await d.create_post()
    await c.repost(of_b)
    await b.repost(of_d)
    await a.mute(b)
    await deployment.settle()

    assert await a.get_home_ids() == []
    assert await a.get_user_feed_ids(b) == [of_d.id, of_b.id]
    assert await a.get_user_feed_ids(c) == [of_b.id]
    assert await a.can_see(of_b)


async def test_post_reposted_twice_appears_once_through_the_remaining_repost(deployment):
    a, b, c, d = await deployment.create_accounts("a b c d")
    await a.follow(b, c)
    post = await d.create_post()
    through_c, through_b = await c.repost(post), await b.repost(post)
    await deployment.settle()
    assert [(item.entry_id, item.reposted_by) for item in await a.get_home_items()] == [(through_b, b.profile)]

    await b.unrepost(post)

    assert [(item.entry_id, item.reposted_by, item.post, item.author) for item in await a.get_home_items()] == [
        (through_c, c.profile, post, d.profile)
    ]


async def test_deleting_a_post_removes_its_reposts(deployment):
    a, b, d = await deployment.create_accounts("a b d")
    await a.follow(b)
    retained_post, post = await b.create_post(), await d.create_post()
    await b.repost(post)
    await deployment.settle()
    assert await a.get_home_ids() == await a.get_user_feed_ids(b) == [post.id, retained_post.id]

    await d.delete_post(post)

    assert await a.get_home_ids() == await a.get_user_feed_ids(b) == [retained_post.id]


async def test_muted_authors_post_is_omitted_from_a_reposted_quote(deployment):
    a, b, c, d = await deployment.create_accounts("a b c d")
    await a.follow(b, c, d)
    quote = await c.create_quote(await b.create_post("unwanted words"))
    await d.repost(quote)
    await deployment.settle()
    await a.get_home_ids()

    await a.mute(b)

    [item] = await a.get_home_items()
    assert (item.post.id, item.quote_unavailable, item.HasField("quoted")) == (quote.id, True, False)
    assert b"unwanted words" not in item.SerializeToString()
    assert (await a.get_item(quote)).quote_unavailable


async def test_post_appears_once_in_a_scroll_when_its_entries_are_on_different_pages(deployment):
    a, b, c = await deployment.create_accounts("a b c")
    await a.follow(b, c)
    post = await b.create_post()
    await c.repost(post)
    between = await b.create_posts(5)
    await b.repost(post)
    await deployment.settle()

    assert summarize_entries(await a.get_home_items(page_size=2)) == [
        (post.id, b.id),
        *((other, 0) for other in between),
    ]
    assert await a.get_user_feed_ids(b, page_size=2) == [post.id, *between]


async def test_token_deduplicates_128_reposted_posts(deployment):
    a, b = await deployment.create_accounts("a b")
    await a.follow(b)
    posts = await b.create_posts(128)
    await asyncio.gather(*map(b.repost, posts))
    await deployment.settle()

    assert sort_newest_first(await a.get_home_ids()) == posts


async def test_repeated_repost_keeps_its_entry_id_and_repost_after_undo_gets_a_new_one(deployment):
    b, d = await deployment.create_accounts("b d")
    post = await d.create_post()
    entry_id = await b.repost(post)
    later = await b.create_post()

    assert await b.repost(post) == entry_id
    assert await b.get_user_feed_ids(b) == [later.id, post.id]

    await b.unrepost(post)
    await b.unrepost(post)

    assert await b.repost(post) > later.id
    assert await b.get_user_feed_ids(b) == [post.id, later.id]


async def test_reposts_are_hidden_even_from_followers_whenever_their_post_cannot_be_shared(deployment):
    a, b, d = await deployment.create_accounts("a b d")
    await a.follow(b, d)
    post = await d.create_post()
    await b.repost(post)
    await deployment.settle()

    await d.update_profile(private=True)
    assert summarize_entries(await a.get_home_items()) == [(post.id, 0)]
    await d.update_profile(private=False)
    assert summarize_entries(await a.get_home_items()) == [(post.id, b.id)]
    await d.edit_post(post, visibility=VISIBILITY_FOLLOWERS)
    assert summarize_entries(await a.get_home_items()) == [(post.id, 0)]
    assert await a.get_user_feed_ids(b) == []


async def test_private_accounts_reposts_are_visible_only_to_itself_and_its_followers(deployment):
    a, b, d, stranger = await deployment.create_accounts("a b d stranger")
    await a.follow(b)
    post = await d.create_post()
    await b.repost(post)
    await b.update_profile(private=True)
    await deployment.settle()

    visible_ids = [await viewer.get_user_feed_ids(b) for viewer in (b, a, d, stranger, deployment.anonymous)]

    assert visible_ids == [[post.id], [post.id], [], [], []]


async def test_a_user_feed_is_empty_across_a_block_reposts_included(deployment):
    blocker, blocked, b, d = await deployment.create_accounts("blocker blocked b d")
    await b.create_post()
    await b.repost(await d.create_post())
    await blocker.block(b)
    await b.block(blocked)
    await deployment.settle()

    assert await blocker.get_user_feed_ids(b) == await blocked.get_user_feed_ids(b) == []
