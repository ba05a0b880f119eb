"""The effect of importing each kind of row, and last-write-wins between imports and RPCs."""

import random

import pytest

from feedmesh.importer.kinds import KINDS
from feedmesh.v1 import feed_pb2, relation_pb2
from feedmesh.v1 import relation_controls_pb2 as controls
from feedmesh.v1.feed_controls_pb2 import ListPinnedPostsRequest
from feedmesh.v1.notification_pb2 import ListNotificationsRequest
from feedmesh.v1.post_controls_pb2 import SetPinRequest
from feedmesh.v1.profile_pb2 import BatchGetProfilesRequest
from feedmesh.v1.resources_pb2 import VISIBILITY_DIRECT, Counters
from tests.harness.deployment import generate_user_id, generate_username
from tests.integration.cli.import_helpers import (
    build_post_row,
    get_current_time_us,
    import_records,
    import_valid_records,
)


async def get_posts_by_external_id(author):
    return {item.post.external_id: item.post for item in await author.get_user_feed_items(author, page_size=100)}


async def find_profile(deployment, **selectors):
    return next(iter((await deployment.call(BatchGetProfilesRequest(**selectors))).profiles), None)


@pytest.mark.parametrize("dry_run", [False, True])
async def test_replies_and_quotes_import_in_any_order_and_orphans_are_reported(deployment, dry_run):
    a, name = await deployment.create_account(), generate_username("post")
    rows = [
        build_post_row(a, f"{name}{n}", reply_to=n and f"{name}{n - 1}", quote_of=f"{name}0" * (n == 9))
        for n in range(30)
    ]
    random.Random(1).shuffle(rows)
    rows += [build_post_row(a, f"{name}x", reply_to=f"{name}y"), build_post_row(a, f"{name}y", reply_to=f"{name}x")]

    report = await import_records(deployment, "posts", *rows, batch_size=7, dry_run=dry_run)
    await deployment.settle()

    assert (report.row_count, report.imported_count) == (32, 30)
    assert [message.split(": ")[:2] for message in report.messages] == [
        [f"line {n}", "post not found"] for n in (31, 32)
    ]
    posts = await get_posts_by_external_id(a)
    assert len(posts) == (0 if dry_run else 30)
    if not dry_run:
        chain = [posts[f"{name}{n}"] for n in range(30)]
        assert [item.post.id for item in (await a.get_thread(chain[-1])).ancestors] == [post.id for post in chain[:-1]]
        assert (chain[-1].root_id, chain[9].quote_of_id) == (chain[0].id, chain[0].id)
        assert await a.get_counters(chain[0]) == Counters(replies=1, quotes=1)


async def test_imported_rows_update_cached_feeds_and_counters_without_notifications(deployment):
    (a, b, c), name = await deployment.create_accounts("a b c"), generate_username("post")
    await import_valid_records(deployment, "follows", {"follower": a.id, "followee": c.id})
    await import_valid_records(
        deployment,
        "posts",
        build_post_row(b, name, f"Hi {a.at}", poll={"options": ["x", "y"], "closes_at": "2020-02-01T00:00:00Z"}),
    )
    (post,) = (await get_posts_by_external_id(b)).values()
    assert (await a.get_home_ids(), await a.get_counters(post)) == ([], Counters(poll_votes=[0, 0]))

    for expected in (1, 0):
        reaction_row = {"user": c.id, "post": name, "created_at": "2020-01-01"}
        for kind, row in (
            ("reposts", reaction_row),
            ("likes", reaction_row),
            ("bookmarks", reaction_row),
            ("votes", reaction_row | {"options": [1]}),
        ):
            assert await import_valid_records(deployment, kind, row) == expected
        assert await import_valid_records(deployment, "views", {"post": post.id, "views": 70}) == expected
    await deployment.settle()

    (item,) = await a.get_home_items()
    assert (item.post.id, item.reposted_by.user_id, item.entry_id > post.id) == (post.id, c.id, True)
    assert await a.get_counters(post) == Counters(
        likes=1, reposts=1, bookmarks=1, views=70, voters=1, poll_votes=[0, 1]
    )
    for account in (a, b, c):
        assert not await deployment.fetch_all(ListNotificationsRequest(viewer_id=account.id), "groups")


async def test_likes_paginate_by_timestamp_without_duplicates_on_ties(deployment):
    (a, b), likers = await deployment.create_accounts("a b"), await deployment.import_accounts(12)
    newer, older = await b.create_posts(2)
    await import_valid_records(
        deployment,
        "likes",
        *({"user": a.id, "post": p, "time": t} for p, t in ((older, "2022-01-01"), (newer, "2021-01-01"))),
    )
    await import_valid_records(
        deployment,
        "likes",
        *({"user": liker.id, "post": newer, "time": "2021-01-01"} for liker in likers),
        batch_size=1,
    )

    assert await a.list_liked_ids() == [older, newer]
    assert sorted(await b.list_likers(newer, page_size=1)) == sorted(account.id for account in (a, *likers))


async def build_kind_cases(deployment):
    """Returns, for each kind, a row, a function that sets its state by RPC, and a function that reads that state."""
    (a, b), private_account = await deployment.create_accounts("a b"), await deployment.create_account(private=True)
    post, own_post, list_id = (
        await b.create_post(poll={"options": ["x", "y"]}),
        await a.create_post(),
        await a.create_list(),
    )
    edge_row, reaction_row = {"user_id": a.id, "target_id": b.id}, {"user_id": a.id, "post_id": post.id}

    def build_setter(enable, disable, subject):
        return lambda state: (enable if state else disable)(subject)

    async def get_relationship_field(field, other=b):
        return getattr(await a.get_relationship(other), field)

    async def has_viewer_reaction(field):
        return bool(getattr((await a.get_item(post)).viewer, field))

    async def has_results(request, field):
        return bool(await deployment.fetch_all(request, field))

    def set_keyword_filter(state):
        request = controls.SetKeywordFilterRequest if state else controls.DeleteKeywordFilterRequest
        return deployment.call(request(user_id=a.id, keyword="Fog"))

    return {
        "follows": (edge_row, build_setter(a.follow, a.unfollow, b), lambda: get_relationship_field("following")),
        "follow-requests": (
            edge_row | {"target_id": private_account.id},
            build_setter(a.follow, a.unfollow, private_account),
            lambda: get_relationship_field("requested", private_account),
        ),
        "blocks": (edge_row, build_setter(a.block, a.unblock, b), lambda: get_relationship_field("blocking")),
        "mutes": (edge_row, build_setter(a.mute, a.unmute, b), lambda: get_relationship_field("muting")),
        "hidden-reposts": (
            edge_row,
            lambda state: deployment.call(controls.SetRepostsHiddenRequest(**edge_row, hidden=state)),
            lambda: get_relationship_field("hiding_reposts"),
        ),
        "list-members": (
            edge_row | {"list_id": list_id},
            lambda state: a.set_member(list_id, b, state),
            lambda: has_results(relation_pb2.ListListMembersRequest(user_id=a.id, list_id=list_id), "user_ids"),
        ),
        "followed-tags": (
            {"user_id": a.id, "tag": "#FOG"},
            lambda state: a.follow_tag("fog", following=state),
            lambda: has_results(controls.ListFollowedTagsRequest(user_id=a.id), "tags"),
        ),
        "keyword-filters": (
            {"user_id": a.id, "keyword": "fog"},
            set_keyword_filter,
            lambda: has_results(controls.ListKeywordFiltersRequest(user_id=a.id), "filters"),
        ),
        "pins": (
            reaction_row | {"post_id": own_post.id},
            lambda state: deployment.call(SetPinRequest(author_id=a.id, post_id=own_post.id, pinned=state)),
            lambda: has_results(ListPinnedPostsRequest(viewer_id=a.id, user_id=a.id), "items"),
        ),
        "reposts": (reaction_row, build_setter(a.repost, a.unrepost, post), lambda: has_viewer_reaction("reposted")),
        "likes": (reaction_row, lambda state: a.like(post, state), lambda: has_viewer_reaction("liked")),
        "bookmarks": (reaction_row, lambda state: a.bookmark(post, state), lambda: has_viewer_reaction("bookmarked")),
        "votes": (
            reaction_row | {"options": "0"},
            lambda state: a.set_vote(post, *[0] * state),
            lambda: has_viewer_reaction("voted_options"),
        ),
    }


@pytest.mark.parametrize(
    "kind",
    [
        name
        for name in KINDS
        if name not in ("profiles", "lists", "posts", "revisions", "views", "read-markers", "barred-external-ids")
    ],
)
async def test_last_write_wins_between_import_and_rpc(deployment, kind):
    row, set_by_rpc, is_present = (await build_kind_cases(deployment))[kind]

    async def import_state(state, changed_at):
        await import_valid_records(
            deployment, kind, row | {"created_at": "2020-01-01", "changed_at": changed_at, "deleted": not state}
        )
        return await is_present()

    assert not await import_state(False, "2021-01-01")
    assert not await import_state(True, "2020-06-01")
    assert await import_state(True, "2022-01-01")
    assert await import_state(False, "2021-06-01")
    assert not await import_state(False, "2022-01-01")
    assert not await import_state(True, "2022-01-01")
    # The RPCs are a no-op removal, a creation, a no-op creation and a removal.
    for state in (False, True, True, False):
        before = get_current_time_us() - 2000
        await set_by_rpc(state)
        assert await import_state(not state, before) == state
    assert await import_state(True, get_current_time_us())


async def test_row_without_timestamp_does_not_revert_an_unfollow(deployment):
    a, b = await deployment.create_accounts("a b")
    await import_valid_records(deployment, "follows", row := {"follower": a.id, "followee": b.id})
    await a.unfollow(b)

    report = await import_records(deployment, "follows", row)

    assert (report.superseded_count, await a.list_following()) == (1, [])


async def test_imported_removal_immediately_hides_posts_from_cached_feed(deployment):
    (a, *others), name, list_id = (
        await deployment.create_accounts("a b c d e f"),
        generate_username("post"),
        generate_username("list"),
    )
    b, *_, e, f = others
    await a.follow(*others)
    await b.follow(a)
    await import_valid_records(deployment, "lists", {"owner": f.id, "id": list_id, "name": "Friends"})
    await import_valid_records(deployment, "list-members", {"owner": f.id, "list": list_id, "member": a.id})
    rows = [build_post_row(author, f"{name}{author.id}", list_id=None) for author in others]
    rows[-1] |= {"visibility": "listed", "list_id": list_id}
    await import_valid_records(deployment, "posts", *rows)
    await deployment.settle()
    steps = [
        ("blocks", {"blocker": b.id, "blocked": a.id}),
        ("posts", rows[1] | {"deleted": True}),
        ("posts", rows[2] | {"visibility": "direct", "changed_at": get_current_time_us()}),
        ("profiles", {"id": e.id, "suspended": True, "changed_at": get_current_time_us()}),
        ("lists", {"owner": f.id, "id": list_id, "name": "", "deleted_at": get_current_time_us()}),
    ]

    for index, (kind, row) in enumerate(steps):
        assert {item.author.user_id for item in await a.get_home_items()} == {author.id for author in others[index:]}
        assert await import_valid_records(deployment, kind, row) == 1

    assert (await a.get_home_ids(), await b.list_following()) == ([], [])
    assert (await find_profile(deployment, user_ids=[e.id])).username == e.profile.username


async def test_newer_post_rows_apply_as_edits_and_never_restore_a_deleted_post(deployment):
    a, name = await deployment.create_account(), generate_username("post")
    await import_valid_records(deployment, "posts", build_post_row(a, name, title="Weather"))

    assert (
        await import_valid_records(deployment, "posts", build_post_row(a, name, "Rain", changed_at="2021-01-01")) == 1
    )
    assert (
        await import_valid_records(
            deployment, "posts", build_post_row(a, name, "Hail", changed_at="2020-06-01"), build_post_row(a, name)
        )
        == 0
    )
    post = (await get_posts_by_external_id(a))[name]
    assert (post.text, post.title, post.edited_at.ToDatetime().year) == ("Rain", "Weather", 2021)
    assert "Fog" in [revision.text for revision in await a.list_revisions(post)]

    before = get_current_time_us()
    await a.edit_post(post, "Snow")
    assert await import_valid_records(deployment, "posts", build_post_row(a, name, "Hail", changed_at=before)) == 0
    # The edit did not set the visibility, so an older row may still restrict it.
    assert (
        await import_valid_records(
            deployment, "posts", build_post_row(a, name, "Hail", visibility="direct", changed_at=before + 1)
        )
        == 1
    )
    post = (await get_posts_by_external_id(a))[name]
    assert (post.text, post.visibility) == ("Snow", VISIBILITY_DIRECT)
    await a.delete_post(post)
    assert (
        await import_valid_records(
            deployment, "posts", build_post_row(a, name, "Sun", changed_at=get_current_time_us())
        )
        == 0
    )
    assert await get_posts_by_external_id(a) == {}


async def test_row_for_already_deleted_or_published_post_is_skipped(deployment):
    a, deleted, live = await deployment.create_account(), generate_username("gone"), generate_username("live")
    await a.create_post("Live", external_id=live)
    await import_valid_records(deployment, "posts", build_post_row(a, deleted, "A secret", deleted_at="2021-01-01"))

    assert (
        await import_valid_records(
            deployment,
            "posts",
            build_post_row(a, deleted),
            build_post_row(a, live),
            build_post_row(a, "reply", reply_to=deleted),
        )
        == 1
    )
    assert {name: post.text for name, post in (await get_posts_by_external_id(a)).items()} == {
        live: "Live",
        "reply": "Fog",
    }
    assert not await deployment.record.query("SELECT id FROM post_posts WHERE record LIKE '%A secret%'")


async def test_reference_to_external_id_shared_by_two_authors_is_rejected(deployment):
    (a, b), name = await deployment.create_accounts("a b"), generate_username("post")
    assert await import_valid_records(deployment, "posts", build_post_row(a, name), build_post_row(b, name)) == 2

    (message,) = (await import_records(deployment, "likes", {"user": a.id, "post": name})).messages

    assert "could mean several posts" in message


async def test_import_neither_restores_nor_references_a_deleted_account(deployment):
    name, a = generate_username("old"), await deployment.create_account(external_id=generate_username("old"))
    deleted = await deployment.create_account(external_id=name)
    await deleted.delete_account()

    reports = [
        await import_records(deployment, "profiles", {"id": deleted.id, "changed_at": get_current_time_us()}),
        await import_records(
            deployment, "profiles", {"id": name, "changed_at": get_current_time_us()}, external_ids=True
        ),
        await import_records(deployment, "mutes", {"muter": a.id, "muted": deleted.id}, create_profiles=True),
        await import_records(
            deployment,
            "mutes",
            {"muter": a.profile.external_id, "muted": name},
            create_profiles=True,
            external_ids=True,
        ),
        await import_records(deployment, "posts", build_post_row(deleted, name), create_profiles=True),
    ]
    await import_valid_records(
        deployment, "posts", build_post_row(a, name, "Hi @gone", mentions=[{"user_id": deleted.id, "username": "gone"}])
    )

    assert [(report.imported_count, report.has_failed) for report in reports] == [(0, True)] * 5
    assert not await find_profile(deployment, user_ids=[deleted.id], external_ids=[name])
    assert not (await get_posts_by_external_id(a))[name].mentions


async def test_dry_run_creates_no_account_and_profile_row_updates_a_placeholder(deployment):
    first, second = generate_username("old"), generate_username("old")
    row, options = {"follower": first, "followee": second}, {"external_ids": True, "create_profiles": True}

    assert await import_valid_records(deployment, "follows", row, dry_run=True, **options) == 1
    assert not await find_profile(deployment, external_ids=[first, second])
    assert await import_valid_records(deployment, "follows", row, **options) == 1
    assert (
        await import_valid_records(
            deployment, "profiles", {"id": second, "name": "Desk", "private": True}, external_ids=True
        )
        == 1
    )
    assert await import_valid_records(deployment, "profiles", {"id": second, "name": "Other"}, external_ids=True) == 0

    profile = await find_profile(deployment, external_ids=[second])
    assert (profile.display_name, profile.private) == ("Desk", True)
    view = await deployment.call(feed_pb2.GetProfileViewRequest(viewer_id=profile.user_id, user_id=profile.user_id))
    assert view.counts.followers == 1
    assert await import_valid_records(
        deployment,
        "follows",
        {"follower": generate_user_id(), "followee": generate_user_id()},
        dry_run=True,
        create_profiles=True,
    )


async def test_only_listed_mentions_are_resolved_regardless_of_count(deployment):
    a, b, c = await deployment.create_accounts("a b c")
    mentions = [{"user_id": b.id, "username": "b"}] * 60

    await import_valid_records(
        deployment, "posts", build_post_row(a, "p", "@b " * 60 + f"@b2 {c.at}", mentions=mentions)
    )

    assert [mention.user_id for mention in (await get_posts_by_external_id(a))["p"].mentions] == [b.id] * 60
