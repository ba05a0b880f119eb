"""Conflicts between imported rows and later RPCs, and the outbox events that an import writes."""

from feedmesh.v1.events_pb2 import Event
from feedmesh.v1.post_pb2 import RestorePostRequest, TakeDownPostRequest
from feedmesh.v1.profile_pb2 import BatchGetProfilesRequest
from feedmesh.v1.resources_pb2 import VISIBILITY_DIRECT
from tests.harness.deployment import generate_username
from tests.integration.cli.import_helpers import build_post_row, get_current_time_us, import_valid_records


async def test_older_row_does_not_override_a_no_op_profile_update(deployment):
    author = await deployment.create_account(private=True)
    await author.suspend_account()
    earlier_time = get_current_time_us()
    await author.update_profile(private=True)
    await author.suspend_account()

    await import_valid_records(
        deployment,
        "profiles",
        {"id": author.id, "private": False, "suspended": False, "bio": "b", "changed_at": earlier_time},
    )

    (profile,) = (await deployment.call(BatchGetProfilesRequest(user_ids=[author.id]))).profiles
    assert (profile.private, profile.suspended, profile.bio) == (True, True, "b")


async def test_older_row_does_not_override_a_no_op_post_update(deployment):
    (author, viewer), external_ids = (
        await deployment.create_accounts("a b"),
        [generate_username("post"), generate_username("post")],
    )
    direct = await author.create_post("Fog", external_id=external_ids[0], visibility=VISIBILITY_DIRECT)
    banned = await author.create_post("Fog", external_id=external_ids[1])
    await deployment.call(take_down := TakeDownPostRequest(post_id=banned.id, actor="m", reason="spam"))
    earlier_time = get_current_time_us()
    await author.edit_post(direct, visibility=VISIBILITY_DIRECT)
    await deployment.call(take_down)

    await import_valid_records(
        deployment,
        "posts",
        *(
            build_post_row(author, external_id, taken_down=False, changed_at=earlier_time)
            for external_id in external_ids
        ),
    )

    assert await viewer.batch_get_items(direct, banned) == []


async def test_import_event_omits_newly_mentioned_ids(deployment):
    author, viewer = await deployment.create_accounts("a b")
    await import_valid_records(
        deployment, "posts", build_post_row(author, generate_username("post"), f"Hi {viewer.at}")
    )

    ((event,),) = await deployment.record.query("SELECT event FROM post_outbox WHERE shard_key = %s", author.id)

    assert [list(change.newly_mentioned_ids) for change in Event.FromString(event).posts] == [[]]


async def test_absent_json_key_leaves_the_field_unchanged(deployment):
    author, viewer = await deployment.create_account(private=True), await deployment.create_account()

    await import_valid_records(
        deployment,
        "profiles",
        {"id": viewer.id, "private": True},
        {"id": author.id, "bio": "b", "changed_at": get_current_time_us()},
    )

    (profile,) = (await deployment.call(BatchGetProfilesRequest(user_ids=[author.id]))).profiles
    assert (profile.private, profile.bio) == (True, "b")


async def test_imported_takedown_is_superseded_only_by_moderation_and_deletion_only_by_edit(deployment):
    (author, viewer), external_ids = (
        await deployment.create_accounts("a b"),
        [generate_username("post") for _ in range(4)],
    )
    posts, earlier_time = (
        [await author.create_post("Fog", external_id=external_id) for external_id in external_ids],
        get_current_time_us(),
    )
    for post in posts[::2]:
        await author.edit_post(post, "Rain")
    for post in posts[1::2]:
        for request in (TakeDownPostRequest, RestorePostRequest):
            await deployment.call(request(post_id=post.id, actor="m", reason="spam"))

    await import_valid_records(
        deployment,
        "posts",
        *(
            build_post_row(author, external_id, taken_down=True, changed_at=earlier_time)
            for external_id in external_ids[:2]
        ),
    )
    await import_valid_records(
        deployment,
        "posts",
        *(build_post_row(author, external_id, deleted_at=earlier_time) for external_id in external_ids[2:]),
    )

    assert [await viewer.can_see(post) for post in posts] == [False, True, True, False]
