"""Imports and exports neither duplicate, lose nor expose data, whatever the order of the rows."""

import itertools
import signal
import subprocess

import pytest

from feedmesh.core.ids import compose_id
from feedmesh.dev.service import FEEDMESH_COMMAND
from feedmesh.v1.post_transfer_pb2 import ExportPostRowsRequest
from feedmesh.v1.profile_pb2 import BatchGetProfilesRequest
from feedmesh.v1.transfer_pb2 import ROW_KIND_POSTS, ROW_KIND_REVISIONS
from tests.harness.commands import build_environment, get_command_error, run_feedmesh
from tests.harness.deployment import generate_user_id, generate_username
from tests.integration.cli.import_helpers import (
    build_post_row,
    get_current_time_us,
    import_records,
    import_valid_records,
)


async def get_posts(author):
    return [item.post for item in await author.get_user_feed_items(author)]


async def is_private(deployment, user_id):
    return (await deployment.call(BatchGetProfilesRequest(user_ids=[user_id]))).profiles[0].private


@pytest.mark.parametrize("id_keys", [("unknown", "id"), ("id", "unknown")])
async def test_reimport_with_or_without_id_column_creates_no_duplicate_posts(deployment, id_keys):
    author, external_id = await deployment.create_account(), generate_username("post")

    async def import_posts(id_key):
        rows = [build_post_row(author, "", text) | {id_key: external_id + text} for text in ("Fog", "Rain")]
        assert not (await import_records(deployment, "posts", *rows)).has_failed

    await import_posts(id_keys[0])
    await author.delete_post(next(post for post in await get_posts(author) if post.text == "Rain"))
    for id_key in (id_keys[1], *id_keys):
        await import_posts(id_key)

    assert [(post.external_id, post.text) for post in await get_posts(author)] == [(f"{external_id}Fog", "Fog")]
    assert await import_valid_records(deployment, "likes", {"user": author.id, "post": f"{external_id}Fog"}) == 1
    assert await import_valid_records(deployment, "posts", build_post_row(author, f"{external_id}Other")) == 1


@pytest.mark.parametrize("columns", [("quote_of",) * 2, ("reply_to",) * 2, ("quote_of", "reply_to", "quote_of")])
async def test_cycle_of_quotes_or_replies_is_rejected(deployment, columns):
    author = await deployment.create_account()
    post_ids = [compose_id(1_600_000_000_000, serial, author.id, imported=True) for serial in range(len(columns))]
    rows = [
        build_post_row(author, str(post_id), feedmesh_id=post_id, reply_to_author_id=author.id)
        | {column: f"feedmesh:{post_ids[index - 1]}"}
        for index, (post_id, column) in enumerate(zip(post_ids, columns, strict=True))
    ]
    for row in rows[:-1]:
        await import_valid_records(deployment, "posts", row)

    report = await import_records(deployment, "posts", rows[-1])

    assert report.imported_count == 0
    assert "cycle" in report.messages[0]


@pytest.mark.parametrize(("followed_at", "expected"), [("2022-01-01", True), ("2020-06-01", False)])
async def test_follow_created_after_unblock_is_stored_in_any_import_order(deployment, followed_at, expected):
    for order in itertools.permutations(range(3)) if expected else [(2, 0, 1), (0, 2, 1)]:
        follower, followee = await deployment.create_accounts("a b")
        block = {"blocker": followee.id, "blocked": follower.id, "created_at": "2020-01-01"}
        follow = {"follower": follower.id, "followee": followee.id, "created_at": followed_at}
        steps = [("blocks", block), ("blocks", block | {"deleted_at": "2021-01-01"}), ("follows", follow)]
        for index in order:
            await import_records(deployment, *steps[index])

        assert (await follower.list_following() == [followee.id]) == expected, order


async def test_imported_unblock_does_not_restore_a_removed_follow(deployment):
    follower, followee = await deployment.create_accounts("a b")
    block = {"blocker": followee.id, "blocked": follower.id, "created_at": "2020-01-01"}
    await follower.follow(followee)
    await import_valid_records(deployment, "blocks", block)
    assert await follower.list_following() == []
    await follower.unfollow(followee)

    await import_valid_records(deployment, "blocks", block | {"deleted_at": "2021-01-01"})

    assert await follower.list_following() == []


async def test_placeholder_author_becomes_private_when_its_posts_are_imported(deployment):
    follower_id, author_id, public_id = generate_user_id(), generate_user_id(), generate_user_id()
    post = {"created_at": "2020-01-01", "text": "Fog"}
    await import_valid_records(
        deployment, "follows", {"follower": follower_id, "followee": author_id}, create_profiles=True
    )

    await import_valid_records(deployment, "posts", post | {"author": author_id, "visibility": "public"})
    await import_valid_records(
        deployment, "posts", post | {"author": public_id}, create_profiles=True, visibility="public"
    )

    assert [await is_private(deployment, user_id) for user_id in (follower_id, author_id, public_id)] == [
        False,
        True,
        False,
    ]
    await import_valid_records(deployment, "profiles", {"id": author_id, "name": "Desk"})
    assert not await is_private(deployment, author_id)


async def test_imported_edit_resolves_only_newly_added_mentions(deployment):
    author, external_id, username = (
        await deployment.create_account(),
        generate_username("post"),
        generate_username("late"),
    )
    await import_valid_records(
        deployment, "posts", build_post_row(author, external_id, f"Helo @{username}", visibility="direct")
    )
    await deployment.create_account(username=username)

    await import_valid_records(
        deployment,
        "posts",
        build_post_row(
            author, external_id, f"Hello @{username}", visibility="direct", changed_at=get_current_time_us()
        ),
    )

    assert [(post.text, list(post.mentions)) for post in await get_posts(author)] == [(f"Hello @{username}", [])]


async def test_deleted_post_and_reply_preserve_audiences_through_import_and_export(deployment):
    (author, reader), external_id = await deployment.create_accounts("a b"), generate_username("post")
    await import_valid_records(
        deployment,
        "posts",
        build_post_row(author, external_id, visibility="followers", mentions=[{"user_id": reader.id}], deleted=True),
        build_post_row(author, "reply", reply_to=external_id, visibility="followers", inherits_audience=True),
    )
    (reply,) = await get_posts(author)
    scan = {"kind": ROW_KIND_POSTS, "cursor": [reply.reply_to_id - 1]}

    rows = {row.id: row for row in (await deployment.call(ExportPostRowsRequest(scan=scan))).page.rows}

    parent = rows[reply.reply_to_id].post
    assert (parent.text, parent.visibility, parent.mentions[0].user_id) == ("", reply.visibility, reader.id)
    assert reply.inherits_audience
    assert (
        await import_records(deployment, "posts", build_post_row(author, "root", inherits_audience=True))
    ).has_failed


async def test_export_page_of_large_posts_is_below_grpc_message_limit(deployment):
    author, attributes = await deployment.create_account(), {f"key{index}": "😀" * 250 for index in range(16)}
    rows = [
        build_post_row(author, f"p{index}", attributes=attributes, language="en", revision=1) for index in range(280)
    ]
    await import_valid_records(deployment, "posts", *rows)
    await import_valid_records(deployment, "revisions", *(row | {"revision": 0} for row in rows))

    for kind in (ROW_KIND_POSTS, ROW_KIND_REVISIONS):
        request, external_ids = ExportPostRowsRequest(scan={"kind": kind, "user_id": author.id}), []
        while not external_ids or request.scan.cursor:
            page = (await deployment.call(request)).page
            assert page.ByteSize() < 4 * 2**20
            external_ids += [row.post.external_id for row in page.rows]
            request.scan.cursor[:] = page.cursor
        assert sorted(external_ids) == sorted(row["id"] for row in rows)


async def test_options_suggested_by_header_error_import_the_file(deployment):
    follower, followee = await deployment.create_accounts("a b")
    command, content = ("import", "follows", "-", "--data", deployment.stack.data), f",id_1,id_2\n0,{follower.id},1\n"

    error = get_command_error(run_feedmesh(*command, input=content))
    result = run_feedmesh(
        *command, "--column", "id_1=follower_id", "--set", f"followee_id={followee.id}", input=content
    )

    assert "--column id_1=follower_id" in error
    assert "--set followee_id=VALUE" in error
    assert (result.returncode, await follower.list_following()) == (0, [followee.id])


async def test_ambiguous_file_aborts_directory_import_before_any_row_is_stored(deployment, tmp_path):
    user_id = generate_user_id()
    (tmp_path / "profiles.csv").write_text(f"user_id\n{user_id}\n")
    (tmp_path / "follows.csv").write_text("left,right\n1,2\n")

    assert "follows.csv" in get_command_error(run_feedmesh("import", "all", tmp_path, "--data", deployment.stack.data))
    assert not (await deployment.call(BatchGetProfilesRequest(user_ids=[user_id]))).profiles


def test_terminated_export_deletes_its_partial_directory(stack, tmp_path):
    command = [*FEEDMESH_COMMAND, "export", tmp_path / "export", "--data", stack.data]
    with subprocess.Popen(
        command, env=build_environment(), stdout=subprocess.PIPE, stderr=subprocess.DEVNULL
    ) as process:
        # The first output line is printed after the first of about twenty files, so the export is still running.
        assert process.stdout.readline()
        process.send_signal(signal.SIGTERM)
        process.communicate(timeout=60)

    assert not list(tmp_path.glob("*.partial-*"))
