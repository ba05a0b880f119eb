"""Counters and the `public` flag of events follow the post, its author's account and its ancestors."""

import asyncio
import runpy
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from feedmesh.v1.counter_pb2 import ReconcileRequest
from feedmesh.v1.events_pb2 import Event
from feedmesh.v1.post_pb2 import RestorePostRequest, TakeDownPostRequest
from feedmesh.v1.profile_pb2 import VersionedProfile
from feedmesh.v1.resources_pb2 import VISIBILITY_DIRECT, VISIBILITY_FOLLOWERS, VISIBILITY_PUBLIC, Counters
from tests.harness.discovery import generate_word, search_posts
from tests.integration.cli.import_helpers import build_post_row, import_valid_records

EXAMPLE = runpy.run_path(str(Path(__file__).parents[3] / "examples" / "consumer.py"))


async def load_post_events(deployment, *authors):
    """Settles the deployment, and returns the published events that contain a post of `authors`."""
    await deployment.settle()
    author_ids = {author.id for author in authors}
    events = [
        Event.FromString(payload) for (payload,) in await deployment.record.query("SELECT event FROM post_outbox")
    ]
    return [event for event in events if any(change.author_id in author_ids for change in event.posts)]


async def get_public_ids(deployment, *authors):
    """Returns the posts of `authors` that the example consumer stores as public."""
    with closing(sqlite3.connect(":memory:")) as database:
        database.executescript(EXAMPLE["SCHEMA"])
        for event in await load_post_events(deployment, *authors):
            EXAMPLE["apply"](database, event)
        rows = database.execute("SELECT id, author_id FROM posts WHERE public").fetchall()
    return {post_id for post_id, author_id in rows if author_id in {author.id for author in authors}}


async def get_reply_count(deployment, viewer, post):
    """Settles the deployment, and returns the reply count, which must equal the number that `viewer` lists."""
    await deployment.settle()
    reply_count = (await viewer.get_counters(post)).replies
    assert reply_count == sum(not item.unavailable for item in (await viewer.get_thread(post)).replies)
    return reply_count


async def test_reply_to_restricted_post_is_counted_only_if_visible_to_entire_audience(deployment):
    author, replier, follower = await deployment.create_accounts("author replier follower")
    await asyncio.gather(replier.follow(author), follower.follow(author))
    post = await author.create_post(visibility=VISIBILITY_FOLLOWERS)
    inheriting_reply = await replier.create_reply(post)
    await replier.create_reply(post, visibility=VISIBILITY_FOLLOWERS)
    await replier.create_reply(post, visibility=VISIBILITY_DIRECT)
    await author.create_reply(post, visibility=VISIBILITY_FOLLOWERS)
    await replier.create_reply(inheriting_reply, visibility=VISIBILITY_FOLLOWERS)
    direct_post = await author.create_post(f"{replier.at} {follower.at}", visibility=VISIBILITY_DIRECT)
    await replier.create_reply(direct_post, follower.at, visibility=VISIBILITY_DIRECT)
    await replier.create_reply(direct_post, visibility=VISIBILITY_DIRECT)

    assert await get_reply_count(deployment, follower, post) == 2
    assert await get_reply_count(deployment, follower, inheriting_reply) == 0
    assert await get_reply_count(deployment, follower, direct_post) == 1


async def test_private_account_reply_is_counted_only_in_own_thread(deployment):
    private, follower = await deployment.create_account(private=True), await deployment.create_account()
    await follower.follow(private)
    await private.accept_follow_request(follower)
    own_root, other_root = await private.create_post(), await follower.create_post()
    follower_reply = await follower.create_reply(own_root)
    await private.create_reply(follower_reply)
    await private.create_reply(other_root)

    assert await get_reply_count(deployment, follower, own_root) == 1
    assert await get_reply_count(deployment, follower, follower_reply) == 1
    assert await get_reply_count(deployment, deployment.anonymous, other_root) == 0


@pytest.mark.parametrize("cause", ["takedown", "suspension", "private account"])
async def test_hidden_post_is_neither_counted_nor_public_until_restored(deployment, cause):
    author, replier = await deployment.create_accounts("author replier")
    post = await author.create_post()
    reply = await replier.create_reply(post, quote_of_id=post.id)
    await asyncio.gather(replier.like(post), replier.repost(post))

    async def set_hidden(hidden):
        if cause == "takedown":
            request_type = TakeDownPostRequest if hidden else RestorePostRequest
            await deployment.call(request_type(post_id=reply.id, actor="moderator", reason="review"))
        elif cause == "suspension":
            await (replier.suspend_account() if hidden else replier.reinstate_account())
        else:
            await replier.update_profile(private=hidden)

    await set_hidden(True)
    assert await get_public_ids(deployment, replier) == set()
    assert await author.get_counters(post) == Counters(likes=1, reposts=1)
    assert (await replier.get_profile_view(replier)).counts.posts == (0 if cause == "takedown" else 1)

    await set_hidden(False)
    assert await get_public_ids(deployment, replier) == {reply.id}
    assert await author.get_counters(post) == Counters(likes=1, reposts=1, replies=1, quotes=1)
    assert (await replier.get_profile_view(replier)).counts.posts == 1


async def test_no_event_reports_a_private_accounts_post_as_public(deployment):
    publisher, editor, reposter, importer = await deployment.create_accounts("publisher editor reposter importer")
    edited, shared = await editor.create_post(), await (await deployment.create_account()).create_post()
    # Without NATS, the post service cannot learn of the profile changes from events.
    async with deployment.freeze_processes("nats"):
        await asyncio.gather(
            *(account.update_profile(private=True) for account in (publisher, editor, reposter, importer))
        )
        await publisher.create_post()
        await editor.edit_post(edited, "edited")
        await reposter.repost(shared)
        await import_valid_records(deployment, "posts", build_post_row(importer, generate_word()))

    for account in (publisher, editor, reposter, importer):
        changes = [change for event in await load_post_events(deployment, account) for change in event.posts]
        public_versions = [change.version for change in changes if change.author_id == account.id and change.public]
        assert public_versions == ([1] if account is editor else [])


async def test_ancestor_change_propagates_to_descendants_through_deleted_posts(deployment):
    root_author, middle_author, leaf_author = await deployment.create_accounts("root middle leaf")
    word, quoted = generate_word(), await leaf_author.create_post()
    root = await root_author.create_post()
    middle = await middle_author.create_reply(root)
    leaf = await leaf_author.create_reply(middle, word, quote_of_id=quoted.id)
    await middle_author.delete_post(middle)

    async def assert_leaf_public(expected):
        assert await get_public_ids(deployment, leaf_author) == ({quoted.id, leaf.id} if expected else {quoted.id})
        assert (await leaf_author.get_counters(quoted)).quotes == expected
        assert await search_posts(deployment, word) == [leaf.id] * expected

    await middle_author.update_profile(private=True)
    await assert_leaf_public(False)
    await middle_author.update_profile(private=False)
    await assert_leaf_public(True)
    await middle_author.delete_account()
    await assert_leaf_public(True)
    await root_author.edit_post(root, visibility=VISIBILITY_FOLLOWERS)
    await assert_leaf_public(False)
    assert not await deployment.record.query("SELECT 1 FROM post_authors WHERE author_id = %s", middle_author.id)


async def test_replies_concurrent_with_parent_narrowing_are_not_public(deployment):
    author, *repliers = await deployment.create_accounts("author a b c d")
    await asyncio.gather(*(replier.follow(author) for replier in repliers))
    post = await author.create_post()
    await asyncio.gather(
        *(replier.create_posts(3, reply_to_id=post.id, visibility=VISIBILITY_PUBLIC) for replier in repliers),
        author.edit_post(post, visibility=VISIBILITY_FOLLOWERS),
    )

    assert await get_public_ids(deployment, *repliers) == set()
    assert await get_reply_count(deployment, author, post) == 12


async def test_reconcile_repairs_the_effects_of_a_lost_profile_event(deployment):
    author, replier = await deployment.create_accounts("author replier")
    post = await author.create_post()
    await replier.create_reply(post)
    await replier.suspend_account()
    await deployment.settle()
    # Replace the account's state without an event, as if the reinstatement's event had expired.
    ((payload,),) = await deployment.record.query("SELECT record FROM profile_profiles WHERE user_id = %s", replier.id)
    row = VersionedProfile.FromString(payload)
    row.profile.suspended, row.profile.version = False, row.profile.version + 1
    sql = "UPDATE profile_profiles SET record = %s WHERE user_id = %s"
    await deployment.record.query(sql, row.SerializeToString(), replier.id)
    assert (await author.get_counters(post)).replies == 0

    await deployment.call(ReconcileRequest(cursor=post.id - 1))

    assert (await author.get_counters(post)).replies == 1


@pytest.mark.parametrize("is_root_deleted", [False, True])
async def test_deleting_private_account_does_not_widen_public_reply(deployment, is_root_deleted):
    author, replier, stranger = await deployment.create_accounts("author replier stranger")
    word, root = generate_word(), await author.create_post()
    reply = await replier.create_reply(root, word)
    if is_root_deleted:
        await author.delete_post(root)
    # This read caches the root while its author is not private.
    assert await stranger.can_see(reply)
    await author.update_profile(private=True)
    await deployment.settle()

    await author.delete_account()

    assert not await stranger.can_see(reply)
    assert await get_public_ids(deployment, replier) == set()
    assert (await stranger.can_see(reply), await replier.can_see(reply)) == (False, True)
    assert await search_posts(deployment, word) == []
