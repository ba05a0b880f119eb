"""Replies, threads and reply policies."""

import pytest

from feedmesh.v1 import resources_pb2 as resources
from feedmesh.v1.feed_pb2 import FeedItem, GetThreadRequest
from feedmesh.v1.resources_pb2 import VISIBILITY_DIRECT, VISIBILITY_FOLLOWERS, VISIBILITY_LISTED, VISIBILITY_PUBLIC
from tests.harness.account import get_post_ids
from tests.harness.errors import get_outcome

PLACEHOLDER = FeedItem(unavailable=True)


async def create_reply_chain(author, length):
    posts = [await author.create_post()]
    while len(posts) < length:
        posts.append(await author.create_reply(posts[-1]))
    return posts


async def test_a_thread_has_its_ancestors_and_then_pages_of_direct_replies_oldest_first(deployment):
    a, b = await deployment.create_accounts("a b")
    root, parent, post = await create_reply_chain(b, 3)
    replies = [await a.create_reply(post) for _ in range(6)]
    await b.create_reply(replies[0])
    await a.delete_post(replies.pop(1))

    first, *later_pages = pages = await deployment.fetch_pages(GetThreadRequest(post_id=post.id, page_size=2))

    assert (post.reply_to_id, post.root_id, parent.root_id, root.root_id) == (parent.id, root.id, root.id, 0)
    assert (get_post_ids(first.ancestors), first.item.post) == ([root.id, parent.id], post)
    assert [[item.post for item in page.replies] for page in pages] == [replies[:2], replies[2:4], replies[4:]]
    assert not any(page.ancestors or page.HasField("item") for page in later_pages)


async def test_a_thread_has_the_nearest_fifty_ancestors(deployment):
    b = await deployment.create_account()
    *ancestors, post = await create_reply_chain(b, 53)

    assert [item.post for item in (await b.get_thread(post)).ancestors] == ancestors[-50:]


async def test_a_deleted_ancestor_is_a_placeholder(deployment):
    b = await deployment.create_account()
    root, deleted_post, parent, post = await create_reply_chain(b, 4)
    await b.get_thread(post)

    await b.delete_post(deleted_post)

    first, placeholder, nearest = (await b.get_thread(post)).ancestors
    assert (first.post, placeholder, nearest.post) == (root, PLACEHOLDER, parent)


async def test_a_reposted_reply_disappears_when_its_parent_becomes_followers_only(deployment):
    outsider, b, c = await deployment.create_accounts("outsider b c")
    await c.follow(b)
    await outsider.follow(c)
    parent = await b.create_post()
    reply = await c.create_reply(parent, visibility=VISIBILITY_PUBLIC)
    await c.repost(reply)
    await deployment.settle()
    assert await outsider.get_home_ids() == [reply.id]

    await b.edit_post(parent, visibility=VISIBILITY_FOLLOWERS)

    assert await outsider.get_home_ids() == []
    assert await get_outcome(outsider.get_thread(reply)) == "POST_NOT_FOUND"


@pytest.mark.parametrize(
    ("parents", "replys"),
    [
        (VISIBILITY_PUBLIC, VISIBILITY_PUBLIC),
        (VISIBILITY_FOLLOWERS, VISIBILITY_FOLLOWERS),
        (resources.VISIBILITY_MUTUALS, resources.VISIBILITY_MUTUALS),
        (VISIBILITY_LISTED, VISIBILITY_DIRECT),
        (VISIBILITY_DIRECT, VISIBILITY_DIRECT),
    ],
    ids=resources.Visibility.Name,
)
async def test_reply_defaults_to_its_parents_visibility(deployment, parents, replys):
    a, b = await deployment.create_accounts("a b")
    parent = await b.create_post(
        a.at, visibility=parents, list_id=await b.create_list() if parents == VISIBILITY_LISTED else 0
    )

    reply = await a.create_reply(parent)

    assert reply.visibility == replys
    assert await b.can_see(reply)


@pytest.mark.parametrize(
    ("policy", "allowed"),
    [
        ("EVERYONE", "author follower mentioned stranger"),
        ("FOLLOWERS", "author follower"),
        ("MENTIONED", "author mentioned"),
        ("NOBODY", "author"),
    ],
)
async def test_the_reply_policy_decides_who_may_reply_and_can_reply_agrees(deployment, policy, allowed):
    author, follower, mentioned, _ = all_accounts = await deployment.create_accounts(
        "author follower mentioned stranger"
    )
    await follower.follow(author)
    post = await author.create_post(mentioned.at, reply_policy=f"REPLY_POLICY_{policy}")

    for viewer in all_accounts:
        may = viewer.profile.display_name in allowed.split()
        assert (await viewer.get_item(post)).viewer.can_reply == may, viewer
        assert await get_outcome(viewer.create_reply(post)) == ("OK" if may else "REPLY_NOT_ALLOWED"), viewer


async def test_disabling_replies_applies_immediately_and_keeps_existing_replies(deployment):
    a, b = await deployment.create_accounts("a b")
    post = await b.create_post()
    reply = await a.create_reply(post)

    await b.edit_post(post, reply_policy=resources.REPLY_POLICY_NOBODY)

    assert await get_outcome(a.create_reply(post)) == "REPLY_NOT_ALLOWED"
    assert get_post_ids((await a.get_thread(post)).replies) == [reply.id]
