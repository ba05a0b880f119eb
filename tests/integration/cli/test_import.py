"""Tests of the `feedmesh import` command against a running stack."""

import gzip
import json
from datetime import UTC, datetime

import pytest

from feedmesh.v1.feed_pb2 import GetUserFeedRequest
from feedmesh.v1.profile_pb2 import BatchGetProfilesRequest
from feedmesh.v1.relation_pb2 import ListFollowingRequest
from feedmesh.v1.resources_pb2 import VISIBILITY_FOLLOWERS, VISIBILITY_PUBLIC
from tests.harness.commands import get_command_error, run_feedmesh
from tests.harness.deployment import NONEXISTENT_ID, generate_user_id, generate_username


@pytest.fixture
def run_import(stack, tmp_path):
    def import_content(kind, content, *options):
        file = tmp_path / "rows"
        file.write_bytes(content if isinstance(content, bytes) else content.encode())
        return run_feedmesh("import", kind, file, "--data", stack.data, *options)

    return import_content


@pytest.mark.parametrize("header", ["follower,followee\n", ""])
async def test_file_imports_with_or_without_a_header(deployment, run_import, header):
    follower, followee, other_followee = await deployment.create_accounts("a b c")

    result = run_import("follows", f"{header}{follower.id},{followee.id}\n{follower.id},{other_followee.id}\n")

    assert result.returncode == 0
    assert set(await follower.list_following()) == {followee.id, other_followee.id}
    assert await followee.list_following() == []


async def test_unknown_account_is_reported_by_line_and_other_rows_are_imported(deployment, run_import):
    follower, followee, other_followee = await deployment.create_accounts("a b c")

    result = run_import(
        "follows",
        f"follower,followee\n{follower.id},{followee.id}\n\n{follower.id},{NONEXISTENT_ID}\n{follower.id},{other_followee.id}\n",
    )

    assert result.returncode == 1
    assert "line 4: account not found" in result.stderr
    assert str(NONEXISTENT_ID) in result.stderr
    assert set(await follower.list_following()) == {followee.id, other_followee.id}


async def test_snap_graph_import_skips_self_follows_and_is_idempotent(deployment, run_import):
    first_id, second_id = generate_user_id(), generate_user_id()
    graph = gzip.compress(b"# FromNodeId\tToNodeId\n0\t0\n0\t1\n1\t0\n")
    options = ("--create-profiles", "--id-offset", first_id)

    result, repeated_result = run_import("follows", graph, *options), run_import("follows", graph, *options)

    assert result.returncode == 0
    assert "line 2: self follow" in result.stderr
    assert "Imported: 2. Already there: 0. Left out: 1." in result.stdout
    assert "Imported: 0. Already there: 2. Left out: 1." in repeated_result.stdout
    assert await deployment.fetch_all(ListFollowingRequest(user_id=first_id), "user_ids") == [second_id]


async def test_rejection_messages_are_limited_and_line_numbers_continue_across_batches(deployment, run_import):
    follower, followee = await deployment.create_accounts("a b")
    rows = f"{follower.id},1.2E+18\n" * 10_500 + f"{follower.id},{NONEXISTENT_ID}\n{follower.id},{followee.id}\n"

    result = run_import("follows", rows)

    assert result.returncode == 1
    assert len(result.stderr.splitlines()) == 11
    assert "line 10501: account not found" in result.stderr
    assert "10,500  followee_id is in scientific notation" in result.stdout
    assert await follower.list_following() == [followee.id]


async def test_profile_import_reports_a_duplicate_username(deployment, run_import):
    first_id, second_id, name = generate_user_id(), generate_user_id(), generate_username("desk")

    result = run_import(
        "profiles", f"ID;Username;Name;Private\n{first_id};{name};Café;yes\n{second_id};{name};Other;no\n"
    )

    (profile,) = (await deployment.call(BatchGetProfilesRequest(user_ids=[first_id, second_id]))).profiles
    assert (profile.user_id, profile.display_name, profile.private) == (first_id, "Café", True)
    assert "line 3: account exists" in result.stderr


async def test_post_import_preserves_timestamps_and_external_ids_and_is_idempotent(deployment, run_import):
    reader, author = await deployment.create_accounts("reader desk")
    await reader.follow(author)
    live_post = await author.create_post()
    await deployment.settle()
    assert await reader.get_home_ids() == [live_post.id]
    rows = [
        {"id": "new", "author_id": author.id, "created_at": 1700000000123, "text": "Later", "visibility": "followers"},
        {
            "id": "old",
            "author_id": author.id,
            "created_at": "2009-02-01T12:00:00Z",
            "text": "Hi",
            "visibility": "public",
        },
    ]
    content = "".join(json.dumps(row) + "\n" for row in rows)

    exit_codes = [run_import("posts", content).returncode for _ in range(2)]
    await deployment.settle()

    posts = [item.post for item in await reader.get_home_items()][1:]
    assert exit_codes == [0, 0]
    assert [(post.external_id, post.created_at.ToDatetime(UTC), post.visibility) for post in posts] == [
        ("new", datetime(2023, 11, 14, 22, 13, 20, 123_000, UTC), VISIBILITY_FOLLOWERS),
        ("old", datetime(2009, 2, 1, 12, tzinfo=UTC), VISIBILITY_PUBLIC),
    ]


async def test_post_without_explicit_visibility_is_rejected(deployment, run_import):
    author = await deployment.create_account()
    without_visibility = f"author,time,text\n{author.id},2020-01-01,Fog\n"
    invalid_visibilities = (
        f"author,time,text,visibility\n{author.id},2020-01-02,Rain,\n{author.id},2020-01-03,Hail,friends\n"
    )

    assert "--visibility" in get_command_error(run_import("posts", without_visibility))
    assert "Left out: 2." in run_import("posts", invalid_visibilities, "--visibility", "public").stdout
    assert run_import("posts", without_visibility, "--visibility", "followers").returncode == 0
    assert [(item.post.text, item.post.visibility) for item in await author.get_user_feed_items(author)] == [
        ("Fog", VISIBILITY_FOLLOWERS)
    ]


async def test_directory_import_applies_visibility_option_only_to_posts(deployment, tmp_path):
    author = generate_user_id()
    (tmp_path / "profiles.csv").write_text(f"user_id,display_name\n{author},Desk\n")
    (tmp_path / "posts.csv").write_text(f"author,time,text\n{author},2020-01-01,Fog\n")

    assert (
        run_feedmesh("import", "all", tmp_path, "--visibility", "public", "--data", deployment.stack.data).returncode
        == 0
    )
    assert [item.post.text for item in await deployment.fetch_all(GetUserFeedRequest(user_id=author))] == ["Fog"]


async def test_truncated_file_imports_preceding_rows_and_fails(deployment, run_import):
    follower, followee = await deployment.create_accounts("a b")

    result = run_import("follows", gzip.compress(f"{follower.id} {followee.id}\n".encode() * 5000)[:-10])

    assert "truncated" in get_command_error(result)
    assert await follower.list_following() == [followee.id]


async def test_import_reads_rows_from_stdin(deployment, stack):
    follower, followee = await deployment.create_accounts("a b")

    assert (
        run_feedmesh("import", "follows", "-", "--data", stack.data, input=f"{follower.id} {followee.id}\n").returncode
        == 0
    )
    assert await follower.list_following() == [followee.id]
