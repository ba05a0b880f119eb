"""A deleted account is hidden immediately, and then erased by every service."""

import asyncio
import shutil
from types import SimpleNamespace

from feedmesh.v1 import feed_pb2, post_pb2, profile_pb2, relation_pb2
from feedmesh.v1 import relation_controls_pb2 as controls
from feedmesh.v1.notification_pb2 import ListNotificationsRequest
from feedmesh.v1.post_controls_pb2 import SetPinRequest
from feedmesh.v1.resources_pb2 import VISIBILITY_DIRECT, Counters, Profile
from tests.harness.account import Account
from tests.harness.deployment import NONEXISTENT_ID, generate_user_id
from tests.harness.discovery import generate_word, get_tag_feed, search_people, search_posts
from tests.harness.errors import expect_error, get_outcome
from tests.harness.waiting import wait_until

# These tables retain the account id, the ids of deleted posts and removed reposts, and the moderation records.
RETAINED_TABLES = {"profile_deleted", "profile_erasures", "profile_moderation", "post_posts", "counter_marks"}


def encode_varint(number):
    return Profile(user_id=number).SerializeToString()[1:]


async def find_referencing_tables(deployment, account, *words):
    """Returns the tables that contain the account's id, as an integer or a varint, and those containing `words`."""
    by_id, by_word, encoded_id = set(), set(), encode_varint(account.id)
    for (table,) in await deployment.record.query("SHOW TABLES"):
        for value in (value for row in await deployment.record.query(f"SELECT * FROM {table}") for value in row):
            raw = value.encode() if isinstance(value, str) else value if isinstance(value, bytes) else b""
            if value == account.id or encoded_id in raw:
                by_id.add(table)
            if any(word.encode() in raw for word in words):
                by_word.add(table)
    return {table for table in by_id if not table.endswith(("_outbox", "_changes"))}, by_word


async def assert_account_erased(deployment, account, *words):
    by_id, by_word = await find_referencing_tables(deployment, account, *words)
    assert (by_id - RETAINED_TABLES, by_word) == (set(), set())
    reactions_query = (
        "SELECT kind FROM counter_marks WHERE member_id = %s AND (kind <> 4 OR value <> 0 OR counted <> 0)"
    )
    assert not await deployment.record.query(reactions_query, account.id)
    assert not await deployment.redis.exists(account.inbox_key, account.recent_key)


async def create_populated_account(deployment):
    """Creates an account with rows of every kind. All text that it writes contains `word`."""
    word = generate_word()
    deleted_account = await deployment.create_account(word, bio=word, external_id=word)
    a, b, blocker, private_account = (
        *await deployment.create_accounts("a b blocker"),
        await deployment.create_account("private", private=True),
    )
    followers = await deployment.import_accounts(6, following=deleted_account)
    await a.follow(deleted_account, b)
    await deleted_account.follow(a, b, private_account)
    await blocker.mute(deleted_account)
    await blocker.block(deleted_account)
    await deleted_account.mute(blocker)
    await deleted_account.create_list(a, name=word)
    await deleted_account.follow_tag(word)
    await deployment.call(controls.SetKeywordFilterRequest(user_id=deleted_account.id, keyword=f"no{word}"))
    await deployment.call(controls.SetRepostsHiddenRequest(user_id=b.id, target_id=deleted_account.id, hidden=True))
    list_id = await a.create_list(deleted_account, b)
    poll = await b.create_post("a poll", poll={"options": ["yes", "no"]})
    own_post = await deleted_account.create_post(f"{word} #{word}", request_id="first")
    await deleted_account.edit_post(own_post, f"edited {word} #{word}")
    await deployment.call(SetPinRequest(author_id=deleted_account.id, post_id=own_post.id, pinned=True))
    await deleted_account.delete_post(await deleted_account.create_post(f"deleted {word}"))
    direct = await deleted_account.create_post(f"{word} {a.at}", visibility=VISIBILITY_DIRECT)
    await deployment.call(post_pb2.TakeDownPostRequest(post_id=direct.id, actor="m", reason="spam"))
    await deleted_account.suspend_account()
    await deleted_account.reinstate_account()
    await deleted_account.create_reply(poll, word)
    await deleted_account.create_quote(poll, word)
    for account in (deleted_account, a):
        await account.like(poll)
        await account.set_vote(poll, 1)
    await deleted_account.bookmark(poll)
    await deleted_account.repost(poll)
    await a.like(own_post)
    await b.repost(own_post)
    quote, reply = await b.create_quote(own_post), await b.create_reply(own_post)
    await deployment.call(feed_pb2.MarkReadRequest(viewer_id=deleted_account.id))
    await deployment.settle()
    await asyncio.gather(deleted_account.get_home_ids(), a.get_home_ids(), followers[0].get_home_ids())
    return SimpleNamespace(**locals())


async def assert_account_hidden(deployment, scenario):
    a, deleted_account = scenario.a, scenario.deleted_account
    assert [post_id for post_id in await a.get_home_ids() if post_id != scenario.reply.id] == [
        scenario.quote.id,
        scenario.poll.id,
    ]
    groups = await deployment.fetch_all(ListNotificationsRequest(viewer_id=scenario.b.id), "groups")
    assert groups
    assert encode_varint(deleted_account.id) not in b"".join(group.SerializeToString() for group in groups)
    assert await scenario.followers[0].get_home_ids() == []
    assert not await a.can_see(scenario.own_post)
    assert await a.list_liked_ids() == [scenario.poll.id]
    assert (
        await a.get_item(scenario.quote, read_mask={"paths": ["post", "quoted", "quote_unavailable"]})
    ).quote_unavailable
    assert [item.unavailable for item in (await a.get_thread(scenario.reply)).ancestors] == [True]
    assert not (await a.get_thread(scenario.poll)).replies
    assert (await a.explain_post(scenario.own_post)).exclusion == feed_pb2.EXCLUSION_DELETED
    assert (await a.list_likers(scenario.poll), await a.list_reposters(scenario.poll)) == ([a.id], [])
    assert await scenario.b.list_followers(page_size=1) == await a.list_follower_profiles(scenario.b) == [a.id]
    assert await a.list_following() == [scenario.b.id]
    assert not (await a.get_relationship(deleted_account)).following
    assert await deployment.fetch_all(
        relation_pb2.ListListMembersRequest(user_id=a.id, list_id=scenario.list_id), "user_ids"
    ) == [scenario.b.id]
    assert (
        await search_posts(deployment, scenario.word)
        == await get_tag_feed(deployment, scenario.word)
        == await search_people(deployment, scenario.word)
        == []
    )
    lookup_request = profile_pb2.BatchGetProfilesRequest(
        user_ids=[deleted_account.id], usernames=[deleted_account.profile.username]
    )
    assert not (await deployment.call(lookup_request)).profiles
    calls = [
        deleted_account.get_home_ids(),
        deleted_account.list_followers(),
        deleted_account.create_post(),
        deleted_account.like(scenario.poll),
        deleted_account.update_profile(bio="b"),
        deleted_account.follow(a),
    ]
    calls += [
        deleted_account.create_post(f"{scenario.word} #{scenario.word}", request_id="first"),
        a.get_user_feed_ids(deleted_account),
        a.get_profile_view(deleted_account),
        a.follow(deleted_account),
    ]
    assert {await get_outcome(call) for call in calls} == {"ACCOUNT_NOT_FOUND"}
    assert {
        await get_outcome(call)
        for call in (a.like(scenario.own_post), a.create_reply(scenario.own_post), a.repost(scenario.own_post))
    } == {"POST_NOT_FOUND"}


async def test_deleted_account_is_hidden_immediately_and_then_erased_from_all_tables_and_counters(tiny_deployment):
    scenario = await create_populated_account(tiny_deployment)
    by_id, by_word = await find_referencing_tables(tiny_deployment, scenario.deleted_account, scenario.word)
    assert by_id >= {"relation_targets", "post_pins", "counter_user_marks", "fanout_pulled", "discovery_engagements"}
    assert by_word >= {"profile_names", "relation_controls", "post_revisions", "discovery_tags"}
    assert await search_posts(tiny_deployment, scenario.word)

    # The locks block the erasure, so that only the visibility rules hide the account.
    locks = [("relation_users", "user_id"), ("post_authors", "author_id"), ("counter_users", "user_id")]
    tables = ", ".join(table for table, _ in locks)
    rows = " AND ".join(f"{table}.{column} = {scenario.deleted_account.id}" for table, column in locks)
    async with tiny_deployment.record.hold_locks(f"SELECT 1 FROM {tables} WHERE {rows} FOR UPDATE"):
        await scenario.deleted_account.delete_account()
        await assert_account_hidden(tiny_deployment, scenario)
    await tiny_deployment.settle()

    await assert_account_hidden(tiny_deployment, scenario)
    await assert_account_erased(tiny_deployment, scenario.deleted_account, scenario.word)
    assert await scenario.a.get_counters(scenario.poll) == Counters(likes=1, voters=1, poll_votes=[0, 1])
    counts = [
        (await scenario.a.get_profile_view(account)).counts
        for account in (scenario.a, scenario.b, scenario.followers[0])
    ]
    assert [(count.followers, count.following) for count in counts] == [(0, 1), (1, 0), (0, 0)]


async def test_deletion_releases_username_and_external_id_but_not_user_id(deployment):
    deleted_account = await deployment.create_account(user_id=generate_user_id(), external_id=generate_word())
    await deleted_account.delete_account()
    await deleted_account.delete_account()

    new_account = await deployment.create_account(
        username=deleted_account.profile.username, external_id=deleted_account.profile.external_id
    )
    assert new_account.id != deleted_account.id
    with expect_error("ACCOUNT_EXISTS"):
        await deployment.create_account(user_id=deleted_account.id)
    row = profile_pb2.VersionedProfile(profile=Profile(user_id=deleted_account.id), source_version=9)
    assert (await deployment.call(profile_pb2.UpsertProfilesRequest(profiles=[row]))).refusals
    follow = relation_pb2.ImportFollowsRequest(
        follower_ids=[new_account.id], followee_ids=[deleted_account.id], create_profiles=True
    )
    assert [refusal.reason for refusal in (await deployment.call(follow)).refusals] == ["ACCOUNT_NOT_FOUND"]
    with expect_error("ACCOUNT_NOT_FOUND"):
        await Account(deployment, Profile(user_id=NONEXISTENT_ID)).delete_account()


async def test_moderation_records_of_a_purged_post_are_retained(tuned_deployment):
    deleted_account, text, reason = await tuned_deployment.create_account(), generate_word(), generate_word()
    post = await deleted_account.create_post(text)
    await tuned_deployment.call(post_pb2.TakeDownPostRequest(post_id=post.id, actor="m", reason=reason))
    await deleted_account.delete_post(post)
    await wait_until(lambda: tuned_deployment.record.find_tables_containing(text), lambda tables: not tables)
    assert await tuned_deployment.record.find_tables_containing(reason)

    await deleted_account.delete_account()
    await tuned_deployment.settle()

    await assert_account_erased(tuned_deployment, deleted_account, text)
    assert await tuned_deployment.record.find_tables_containing(reason) == ["post_moderation"]


async def test_writes_that_commit_after_erasure_are_also_erased(deployment):
    (deleted_account, a), word = await deployment.create_accounts("deleted a"), generate_word()
    post = await a.create_post()
    # The locks below would block the pending erasure of an earlier test's account, and every erasure queued after it.
    await deployment.settle()

    # Each write has validated the account and is blocked on a lock, so the first erasure finds no rows.
    async with deployment.record.hold_locks("LOCK TABLES relation_users READ, post_authors READ, counter_users READ"):
        writes = asyncio.gather(
            deleted_account.follow(a),
            a.mute(deleted_account),
            deleted_account.like(post),
            deleted_account.create_reply(post, f"#{word}"),
        )
        await deployment.record.wait_until_blocked(deleted_account.id, 4)
        await deleted_account.delete_account()
        pending_erasures_query = "SELECT 1 FROM profile_erasures WHERE user_id = %s AND due_ms = 0"
        await wait_until(
            lambda: deployment.record.query(pending_erasures_query, deleted_account.id), lambda rows: not rows
        )
    await writes
    await deployment.settle()

    await assert_account_erased(deployment, deleted_account, word)
    assert await a.get_counters(post) == Counters()
    assert (await a.get_profile_view(a)).counts.followers == 0


async def test_large_account_is_erased_despite_service_crashes_and_event_loss(deployment):
    (deleted_account, a), word = await deployment.create_accounts("deleted a"), generate_word()
    followers = await deployment.import_accounts(1200, following=deleted_account)
    post = await a.create_post()
    await deleted_account.like(post)
    # An author's posts contend for one row lock, and a sharded engine has a short lock wait timeout.
    for _ in range(125):
        await asyncio.gather(deleted_account.create_reply(post, word), deleted_account.create_reply(post, word))
    await deployment.settle()

    async with deployment.kill_processes("nats", "relation", "post", "counter"):
        await deleted_account.delete_account()
        for store in deployment.stack.data.glob("nats*/**/jetstream"):
            shutil.rmtree(store)
    await deployment.settle()

    await assert_account_erased(deployment, deleted_account, word)
    assert await a.get_counters(post) == Counters()
    assert (await a.get_profile_view(followers[-1])).counts.following == 0
