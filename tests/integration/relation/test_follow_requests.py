"""The follow requests of a public account are accepted automatically, unless they were imported."""

import asyncio

import pytest

from feedmesh.v1 import profile_pb2
from feedmesh.v1.relation_pb2 import ListFollowRequestsRequest
from feedmesh.v1.resources_pb2 import Profile
from tests.harness.waiting import wait_until
from tests.integration.cli.import_helpers import get_current_time_us, import_valid_records


async def list_requests(deployment, account):
    return await deployment.fetch_all(ListFollowRequestsRequest(user_id=account.id, page_size=100), "user_ids")


async def set_public_by_update(deployment, account):
    await account.update_profile(private=False)


async def set_public_by_upsert(deployment, account):
    row = profile_pb2.VersionedProfile(profile=Profile(user_id=account.id), source_version=1)
    await deployment.call(profile_pb2.UpsertProfilesRequest(profiles=[row]))


async def set_public_by_import(deployment, account):
    await import_valid_records(
        deployment, "profiles", {"user_id": account.id, "private": False, "changed_at": get_current_time_us()}
    )


@pytest.mark.parametrize("set_public", [set_public_by_update, set_public_by_upsert, set_public_by_import])
async def test_requests_are_accepted_when_the_account_becomes_public(deployment, set_public):
    owner, requester = await deployment.create_account(private=True), await deployment.create_account()
    post = await owner.create_post()
    await requester.follow(owner)
    await deployment.settle()

    await set_public(deployment, owner)
    await deployment.settle()

    assert (await list_requests(deployment, owner), await owner.list_followers()) == ([], [requester.id])
    assert await requester.get_home_ids() == [post.id]


async def test_multiple_batches_of_requests_are_accepted_in_the_background(deployment):
    owner, requesters = await deployment.create_account(private=True), await deployment.import_accounts(450)
    for requester in requesters:
        await requester.follow(owner)

    await owner.update_profile(private=False)

    await wait_until(lambda: owner.get_profile_view(owner), lambda view: view.counts.followers == len(requesters))
    assert await list_requests(deployment, owner) == []


async def import_requests(deployment, owner, requesters, **columns):
    rows = ({"user_id": requester.id, "target_id": owner.id, **columns} for requester in requesters)
    await import_valid_records(deployment, "follow-requests", *rows)


@pytest.mark.parametrize("columns", [{}, {"created_at": "2024-01-01"}], ids=["undated", "dated"])
async def test_imported_request_stays_pending_if_it_precedes_the_private_profile_row(deployment, columns):
    owner, requester = await deployment.import_accounts(2)
    profile_row = {"user_id": owner.id, "bio": "imported"}
    await import_valid_records(deployment, "profiles", profile_row | {"private": False, "changed_at": "2022-01-01"})

    await import_requests(deployment, owner, [requester], **columns)
    await deployment.settle()
    await import_valid_records(deployment, "profiles", profile_row | {"bio": "changed", "changed_at": "2022-06-01"})
    await deployment.settle()
    await import_valid_records(deployment, "profiles", profile_row | {"private": True, "changed_at": "2023-01-01"})
    await owner.create_post()
    await deployment.settle()

    assert (await list_requests(deployment, owner), await owner.list_followers()) == ([requester.id], [])
    assert await requester.get_home_ids() == []


@pytest.mark.parametrize("set_public", [set_public_by_update, set_public_by_upsert, set_public_by_import])
async def test_imported_requests_are_skipped_when_the_account_becomes_public(deployment, set_public):
    owner, requesters = await deployment.create_account(private=True), await deployment.import_accounts(210)
    await import_requests(deployment, owner, requesters)
    await requesters[0].unfollow(owner)
    await requesters[0].follow(owner)

    await set_public(deployment, owner)
    await deployment.settle()

    assert await owner.list_followers() == [requesters[0].id]
    assert len(await list_requests(deployment, owner)) == 209
    await owner.accept_follow_request(requesters[1])
    await requesters[2].follow(owner)
    assert await owner.list_followers() == [requester.id for requester in requesters[2::-1]]


async def test_a_request_that_commits_after_the_account_became_public_is_accepted(deployment):
    owner, requester = await deployment.create_account(private=True), await deployment.create_account()

    # The follow has read the private profile, and waits to store its request.
    async with deployment.record.hold_locks("LOCK TABLES relation_users READ"):
        follow = asyncio.create_task(requester.follow(owner))
        await deployment.record.wait_until_blocked(owner.id)
        await owner.update_profile(private=False)
        await deployment.settle()
    await follow
    await deployment.settle()

    assert await owner.list_followers() == [requester.id]


async def test_requests_stay_pending_if_the_account_is_private_again_before_they_are_accepted(deployment):
    owner, requester = await deployment.create_account(private=True), await deployment.create_account()
    await requester.follow(owner)

    async with deployment.record.hold_locks("LOCK TABLES relation_users READ"):
        await owner.update_profile(private=False)
        await deployment.record.wait_until_blocked(owner.id)
        await owner.update_profile(private=True)
    await deployment.settle()

    assert (await list_requests(deployment, owner), await owner.list_followers()) == ([requester.id], [])


async def test_requests_are_accepted_without_an_event(deployment):
    owner, requester = await deployment.create_account(private=True), await deployment.create_account()
    await requester.follow(owner)
    await deployment.settle()

    async with deployment.freeze_processes("nats"):
        await owner.update_profile(private=False)
        # Any new request wakes the approver, which avoids waiting for the poll interval.
        await requester.follow(await deployment.create_account(private=True))
        assert await wait_until(owner.list_followers) == [requester.id]
