"""Tests of `feedmesh export`, and of importing its output."""

import json
from contextlib import asynccontextmanager

from feedmesh.importer.exporter import export_rows
from feedmesh.importer.kinds import KINDS
from feedmesh.rpc.mesh import Mesh
from feedmesh.v1 import counter_pb2, feed_pb2, post_pb2, profile_pb2, relation_pb2
from feedmesh.v1 import relation_controls_pb2 as controls
from feedmesh.v1 import resources_pb2 as resources
from feedmesh.v1.feed_controls_pb2 import GetMentionsFeedRequest, ListPinnedPostsRequest
from feedmesh.v1.post_controls_pb2 import SetPinRequest
from tests.harness.commands import get_command_error, run_feedmesh
from tests.harness.deployment import DEFAULT_ENV, NONEXISTENT_ID, Deployment, generate_username
from tests.harness.errors import expect_error
from tests.harness.waiting import get_future_time, wait_until
from tests.integration.cli.import_helpers import build_post_row, import_valid_records


@asynccontextmanager
async def start_empty_deployment(new_stack):
    with new_stack("transfer", DEFAULT_ENV) as stack:
        async with Mesh(stack.settings) as mesh, Deployment(stack, mesh) as deployment:
            yield deployment


async def create_sample_data(deployment):
    """Creates rows of every kind. Returns the remaining accounts, the posts, and one deleted account."""
    a, b, c, d, banned = await deployment.create_accounts("a b c d banned")
    deleted_account = await deployment.create_account("gone", external_id=generate_username("gone"))
    private_account = await deployment.create_account(
        "shy", private=True, bio="=1+1\r\n", external_id="1.0", display_name=" Shy "
    )
    expiry_time, name = get_future_time(days=2), generate_username("late")
    await a.follow(b, c, d, deleted_account, banned, private_account)
    await b.follow(a, private_account)
    await c.follow(b)
    await private_account.accept_follow_request(b)
    await d.block(c)
    await c.mute(a, expiry_time)
    await a.follow_tag("Fog")
    await deployment.call(controls.SetRepostsHiddenRequest(user_id=a.id, target_id=d.id, hidden=True))
    await deployment.call(controls.SetKeywordFilterRequest(user_id=a.id, keyword="剧透", expires_at=expiry_time))
    rich_post = await b.create_post(
        f'=cmd() "Fog"\r\n\u2028\0 {c.at} #fog https://example.com/a',
        title=" Title",
        type="article",
        channel="sport",
        external_id="1e+5",
        reply_policy=resources.REPLY_POLICY_FOLLOWERS,
        location={"latitude": 1.25e-7, "longitude": -2, "name": "Pier"},
        attributes={"k": "1"},
        poll={"options": ["x", "y", "z"], "multiple": True, "closes_at": expiry_time},
        card={"url": "https://example.com/a", "title": "A"},
        expires_at=expiry_time,
    )
    deleted_post, deleted_accounts_post, edited = (
        await c.create_post(),
        await deleted_account.create_post(),
        await b.create_post("One"),
    )
    await b.edit_post(edited, "Two")
    await b.edit_post(edited, "Three", visibility=resources.VISIBILITY_MUTUALS)
    await deployment.settle()
    await deployment.call(feed_pb2.MarkReadRequest(viewer_id=a.id, entry_id=edited.id))
    posts = [
        *(
            rich_post,
            edited,
            await private_account.create_post(),
            await banned.create_post(),
            await d.create_post("有剧透"),
            await d.repost(rich_post),
        ),
        await b.create_post(
            "", media=[{"type": resources.MEDIA_TYPE_IMAGE, "url": "https://example.com/a.png", "width": 3}]
        ),
        await b.create_post(visibility=resources.VISIBILITY_LISTED, list_id=await b.create_list(a)),
        await b.create_post(f"@{name} and {a.at}", visibility=resources.VISIBILITY_DIRECT),
        await a.create_reply(await c.create_reply(rich_post)),
        *[
            await create_child(parent)
            for create_child in (b.create_reply, b.create_quote)
            for parent in (deleted_post, deleted_accounts_post)
        ],
        await b.create_post(f"{c.at}_not " + f"{c.at} " * 3),
        taken_down_post := await c.create_post(quote_policy=resources.QUOTE_POLICY_DENY),
    ]
    # This username was unregistered when the post was created, so the import must not bind it as a mention.
    late_account = await deployment.create_account(username=name)
    await c.repost(rich_post)
    for account, options in ((a, (0, 2)), (c, (2,)), (deleted_account, (1,))):
        await account.like(rich_post)
        await account.set_vote(rich_post, *options)
    await a.like(edited)
    await a.like(deleted_post)
    await a.bookmark(rich_post)
    for post in (edited, rich_post):
        await deployment.call(SetPinRequest(author_id=b.id, post_id=post.id, pinned=True))
    await deployment.call(counter_pb2.RecordViewsRequest(views=[{"viewer_id": a.id, "post_id": rich_post.id}] * 3))
    await deployment.call(post_pb2.TakeDownPostRequest(post_id=taken_down_post.id, actor="m", reason="spam"))
    await banned.suspend_account()
    await c.delete_post(deleted_post)
    await deleted_account.delete_account()
    await deployment.settle()
    return [a, b, c, d, private_account, banned, late_account], posts, deleted_account


async def capture_visible_state(deployment, accounts, posts):
    state = {"moderation": await deployment.call(post_pb2.ListPostModerationRequest(post_id=posts[-1].id))}
    for viewer in (account.with_deployment(deployment) for account in accounts):
        viewer_fields = {"viewer_id": viewer.id}
        state[viewer.id] = [
            (await wait_until(viewer.get_home_page, lambda page: not page.degraded)).items,
            [await viewer.get_user_feed_ids(other) for other in accounts],
            [await viewer.get_relationship(other) for other in accounts if other.id != viewer.id],
            await deployment.call(feed_pb2.GetUnreadCountRequest(**viewer_fields)),
            (await viewer.get_profile_view(viewer)).counts,
            *(await viewer.list_liked_ids(), await viewer.list_bookmark_ids(), await viewer.list_following()),
            await deployment.fetch_all(relation_pb2.ListListsRequest(user_id=viewer.id), "lists"),
            await deployment.fetch_all(controls.ListKeywordFiltersRequest(user_id=viewer.id), "filters"),
            await deployment.fetch_all(profile_pb2.ListAccountModerationRequest(user_id=viewer.id), "records"),
            [item.post.id for item in await deployment.fetch_all(GetMentionsFeedRequest(**viewer_fields))],
            [
                item.post.id
                for item in await deployment.fetch_all(ListPinnedPostsRequest(**viewer_fields, user_id=accounts[1].id))
            ],
        ]
        for item in state[viewer.id][0]:
            # A profile's version is local to one deployment, so it is excluded from the comparison.
            for profile in (item.author, item.reposted_by, item.quoted.author):
                profile.ClearField("version")
    a = accounts[0].with_deployment(deployment)
    threads = [await a.get_thread(post) for post in posts[9:12]]
    state["threads"] = [[(item.post.id, item.unavailable) for item in thread.ancestors] for thread in threads]
    return state | {"revisions": await a.list_revisions(posts[1]), "counters": await a.get_counters(posts[0])}


async def test_export_import_round_trip_preserves_feeds_and_counters(new_stack, tmp_path):
    async with start_empty_deployment(new_stack) as deployment:
        accounts, posts, deleted_account = await create_sample_data(deployment)
        expected = await capture_visible_state(deployment, accounts, posts)
        assert run_feedmesh("export", tmp_path / "all", "--data", deployment.stack.data).returncode == 0
    assert all(file.stat().st_size for file in (tmp_path / "all").iterdir())
    assert (tmp_path / "all").stat().st_mode & 0o077 == 0
    assert expected["counters"] == resources.Counters(
        likes=2, replies=1, reposts=2, bookmarks=1, views=3, voters=2, poll_votes=[1, 0, 2]
    )

    async with start_empty_deployment(new_stack) as deployment:
        result, repeated_result = (
            run_feedmesh("import", "all", tmp_path / "all", "--data", deployment.stack.data) for _ in range(2)
        )
        await deployment.settle()

        assert (result.returncode, result.stderr) == (0, "")
        assert repeated_result.stdout.count("Imported: 0.") == len(KINDS)
        assert "Not newer" not in repeated_result.stdout
        assert await capture_visible_state(deployment, accounts, posts) == expected
        with expect_error("ACCOUNT_EXISTS"):
            await deployment.create_account(user_id=deleted_account.id)


async def test_account_export_contains_only_that_accounts_rows(deployment, tmp_path):
    a, b = await deployment.create_accounts("a b")
    own_post, other_post = await a.create_post("Mine"), await b.create_post("Theirs")
    for account, other, post in ((a, b, other_post), (b, a, own_post)):
        await account.follow(other)
        await account.like(post)
    await b.mute(a)
    command = ("export", tmp_path / "a", "--data", deployment.stack.data, "--account")

    assert "does not exist" in get_command_error(run_feedmesh(*command, NONEXISTENT_ID))
    assert run_feedmesh(*command, a.id).returncode == 0
    assert "not empty" in get_command_error(run_feedmesh(*command, a.id))

    rows = {file.stem: text for file in (tmp_path / "a").iterdir() if (text := file.read_text())}
    rows = {kind: json.loads(text) for kind, text in rows.items()}
    assert rows.keys() == {"profiles", "follows", "posts", "likes"}
    assert (rows["profiles"]["user_id"], rows["follows"]["followee_id"]) == (str(a.id), str(b.id))
    assert (rows["posts"]["text"], rows["likes"]["post_id"]) == ("Mine", f"feedmesh:{other_post.id}")


async def test_export_returns_every_row_across_pages(deployment):
    a, other_accounts = await deployment.create_account(), await deployment.import_accounts(5100)
    await import_valid_records(deployment, "mutes", *({"muter": a.id, "muted": other.id} for other in other_accounts))
    await import_valid_records(
        deployment, "mutes", *({"muter": other.id, "muted": a.id} for other in other_accounts[:1100])
    )
    await import_valid_records(
        deployment, "posts", *(build_post_row(a, f"p{n}", revision=3, language="en") for n in range(450))
    )
    await import_valid_records(
        deployment,
        "revisions",
        *(build_post_row(a, f"p{n}", revision=r, language="en") for n in range(450) for r in (0, 1)),
    )

    async def export_records(kind, user_id):
        return [
            json.loads(line) async for lines in export_rows(deployment.mesh, KINDS[kind], user_id) for line in lines
        ]

    mutes = [(int(row["muter_id"]), int(row["muted_id"])) for row in await export_records("mutes", 0)]
    assert [muted for muter, muted in mutes if muter == a.id] == [other.id for other in other_accounts]
    assert [muter for muter, muted in mutes if muted == a.id] == [other.id for other in other_accounts[:1100]]
    assert sorted(row["external_id"] for row in await export_records("posts", a.id)) == sorted(
        f"p{n}" for n in range(450)
    )
    revisions = [(row["external_id"], row["revision"]) for row in await export_records("revisions", a.id)]
    assert sorted(revisions) == sorted((f"p{n}", r) for n in range(450) for r in (0, 1))
