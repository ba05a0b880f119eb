"""Placeholders and muted replies in threads, and reply chains in the home feed."""

import pytest

from feedmesh.storage.sql import format_int_list
from feedmesh.v1.feed_pb2 import FeedItem, GetThreadRequest
from feedmesh.v1.post_pb2 import StoredPost
from feedmesh.v1.resources_pb2 import (
    REPLY_POLICY_EVERYONE,
    VISIBILITY_DIRECT,
    VISIBILITY_FOLLOWERS,
    VISIBILITY_PUBLIC,
    Post,
)
from tests.harness.account import build_mask, get_post_ids
from tests.harness.deployment import generate_user_id
from tests.harness.errors import get_outcome


def build_placeholder(post):
    return FeedItem(entry_id=post.id, unavailable=True)


@pytest.mark.parametrize("cause", ["deleted", "blocked", "suspended", "account deleted"])
async def test_a_hidden_reply_with_a_visible_descendant_is_a_placeholder(deployment, cause):
    reader, replier, other = await deployment.create_accounts("reader replier other")
    root = await reader.create_post()
    middle, leaf = await replier.create_reply(root), await replier.create_reply(root)
    last = await other.create_reply(middle)

    match cause:
        case "deleted":
            await replier.delete_post(middle)
            await replier.delete_post(leaf)
        case "blocked":
            await reader.block(replier)
        case "suspended":
            await replier.suspend_account()
        case "account deleted":
            await replier.delete_account()
            await deployment.settle()

    assert list((await reader.get_thread(root, read_mask=build_mask("post.text"))).replies) == [
        build_placeholder(middle)
    ]
    thread = await reader.get_thread(middle)
    assert (get_post_ids(thread.ancestors), thread.item) == ([root.id], build_placeholder(middle))
    assert get_post_ids(thread.replies) == [last.id]
    assert await get_outcome(reader.get_thread(leaf)) == "POST_NOT_FOUND"
    await other.delete_post(last)
    assert not (await reader.get_thread(root)).replies
    assert await get_outcome(reader.get_thread(middle)) == "POST_NOT_FOUND"


async def test_placeholders_are_paged_in_order_with_visible_replies(deployment):
    reader, blocked, other = await deployment.create_accounts("reader blocked other")
    root = await other.create_post()
    expected = []
    for hidden_depth in (1, 0, 6, 1, 1, 0, 2):
        first = last = await (blocked if hidden_depth else other).create_reply(root)
        for _ in range(hidden_depth - 1):
            last = await blocked.create_reply(last)
        await other.create_reply(last)
        expected.append((first.id, bool(hidden_depth)))
    await other.create_reply(await blocked.create_reply(root), visibility=VISIBILITY_DIRECT)
    await reader.block(blocked)

    for page_size in (1, 2, 7):
        pages = await deployment.fetch_pages(
            GetThreadRequest(viewer_id=reader.id, post_id=root.id, page_size=page_size)
        )
        assert [[(item.entry_id, item.unavailable) for item in page.replies] for page in pages] == [
            expected[start : start + page_size] for start in range(0, len(expected), page_size)
        ]


async def test_the_search_limit_ends_a_page_without_skipping_a_placeholder(deployment):
    reader, blocked, other = await deployment.create_accounts("reader blocked other")
    root = await other.create_post()
    hidden_replies = [await blocked.create_reply(root) for _ in range(9)]
    for hidden_reply in hidden_replies:
        reply = hidden_reply
        for replier in (blocked, blocked, blocked, other):
            reply = await replier.create_reply(reply)
    await reader.block(blocked)

    pages = await deployment.fetch_pages(GetThreadRequest(viewer_id=reader.id, post_id=root.id))

    assert [len(page.replies) for page in pages] == [8, 1]
    assert [item for page in pages for item in page.replies] == list(map(build_placeholder, hidden_replies))


async def test_muted_and_filtered_posts_are_marked_where_they_are_returned(deployment):
    reader, muted, other = await deployment.create_accounts("reader muted other")
    await reader.mute(muted)
    await reader.add_filter("spoiler")
    root = await reader.create_post("my own spoiler")
    reply = await muted.create_reply(root)
    await other.create_reply(root, "a spoiler")
    await muted.repost(await other.create_reply(root))

    thread = await reader.get_thread(root)

    assert [item.muted for item in (thread.item, *thread.replies)] == [False, True, True, False]
    assert [item.muted for item in await reader.get_user_feed_items(muted)] == [True, True]
    assert ((await reader.get_item(reply)).muted, (await other.get_item(reply)).muted) == (True, False)


async def test_a_self_reply_in_a_feed_depends_on_the_nearest_ancestor_by_another_account(deployment):
    reader, followed, stranger = await deployment.create_accounts("reader followed stranger")
    await reader.follow(followed)
    list_id = await reader.create_list(followed)
    chains = []
    for root_author in (stranger, followed, reader):
        chain = [await root_author.create_post()]
        for _ in range(3):
            chain.append(await followed.create_reply(chain[-1]))
        chains.append([post.id for post in reversed(chain)])
    to_stranger, own_thread, to_reader = chains
    await deployment.settle()

    assert await reader.get_home_ids() == to_reader + own_thread
    assert await reader.get_list_feed(list_id) == to_reader[:-1] + own_thread
    await reader.follow(stranger)
    assert await reader.get_home_ids() == to_reader + own_thread + to_stranger


def build_stored_post(post_id, author, ancestor_ids=(), visibility=VISIBILITY_PUBLIC, **fields):
    stored = StoredPost(post=Post(id=post_id, author_id=author.id, text="stored", visibility=visibility, **fields))
    stored.post.reply_policy = REPLY_POLICY_EVERYONE
    if ancestor_ids:
        stored.post.reply_to_id, stored.post.root_id = ancestor_ids[-1], ancestor_ids[0]
        stored.parent_author_id = author.id
        stored.ancestor_ids.extend(ancestor_ids[-50:])
    return stored


@pytest.fixture
async def insert_posts(deployment):
    """Inserts records that the API refuses to create, and deletes them after the test."""
    inserted_ids = []

    async def insert_records(posts):
        inserted_ids.extend(stored.post.id for stored in posts)
        rows = ", ".join(f"({stored.post.id}, x'{stored.SerializeToString().hex()}')" for stored in posts)
        await deployment.record.query(f"INSERT INTO post_posts (id, record) VALUES {rows}")

    yield insert_records
    await deployment.record.query(f"DELETE FROM post_posts WHERE id IN ({format_int_list(inserted_ids)})")


async def test_cycles_of_quotes_reposts_and_ancestors_in_stored_data_are_readable(deployment, insert_posts):
    author, reader = await deployment.create_accounts("author reader")
    first, second, own, repost = (generate_user_id() for _ in range(4))
    cyclic_repost = build_stored_post(repost, author)
    cyclic_repost.repost_of_id = repost
    await insert_posts(
        [
            build_stored_post(first, author, [second], quote_of_id=second),
            build_stored_post(second, author, [first], quote_of_id=first),
            build_stored_post(own, author, [own], quote_of_id=repost),
            cyclic_repost,
        ]
    )

    items = await reader.batch_get_items(first, second, own, repost)

    assert [(item.post.id, item.quoted.post.id) for item in items] == [(first, second), (second, first), (own, 0)]
    assert (await reader.get_thread(first)).item.post.id == first


@pytest.mark.parametrize("root_visibility", [VISIBILITY_PUBLIC, VISIBILITY_FOLLOWERS])
async def test_a_stored_thread_beyond_the_depth_limit_has_its_roots_audience(deployment, insert_posts, root_visibility):
    author, follower, stranger = await deployment.create_accounts("author follower stranger")
    await follower.follow(author)
    ids = [generate_user_id() for _ in range(1100)]
    replies = [build_stored_post(ids[i], author, ids[:i], quote_of_id=ids[i - 1]) for i in range(1, len(ids))]
    await insert_posts([build_stored_post(ids[0], author, visibility=root_visibility), *replies])

    assert await stranger.can_see(ids[-1]) == (root_visibility == VISIBILITY_PUBLIC)
    items = [await follower.get_item(ids[depth]) for depth in (1099, 1000, 999)]
    assert [item.viewer.can_reply for item in items] == [False, False, True]
    assert await get_outcome(follower.create_reply(ids[1000])) == "LIMIT_REACHED"
