"""Moderation decisions and bans persist after account deletion, and across an export and import."""

from hashlib import blake2b

from feedmesh.v1 import post_pb2, profile_pb2, transfer_pb2
from feedmesh.v1.profile_transfer_pb2 import ExportProfileRowsRequest, FindAccountsRequest, ImportProfileRowsRequest
from feedmesh.v1.resources_pb2 import Profile
from tests.harness.deployment import generate_user_id, generate_username
from tests.harness.errors import expect_error
from tests.integration.cli.import_helpers import import_valid_records


async def create_deleted_account(deployment, *, suspended):
    account = await deployment.create_account(external_id=generate_username("email"))
    if suspended:
        await account.suspend_account()
    await account.delete_account()
    return account


async def list_decisions(deployment, account):
    records = await deployment.fetch_all(profile_pb2.ListAccountModerationRequest(user_id=account.id), "records")
    return [(record.hidden, record.reason) for record in records]


async def export_rows(deployment, kind, user_id=0):
    request, rows = ExportProfileRowsRequest(scan={"kind": kind, "user_id": user_id}), []
    while True:
        page = (await deployment.call(request)).page
        rows += page.rows
        if not page.cursor:
            return rows
        request.scan.cursor[:] = page.cursor


async def import_rows(deployment, kind, rows):
    outcome = (await deployment.call(ImportProfileRowsRequest(batch={"kind": kind, "rows": rows}))).outcome
    assert not outcome.refusals


async def test_account_and_post_moderation_records_persist_after_account_deletion(deployment):
    account = await deployment.create_account()
    post = await account.create_post()
    await deployment.call(post_pb2.TakeDownPostRequest(post_id=post.id, actor="moderator", reason="abuse"))
    await account.suspend_account()

    await account.delete_account()
    await deployment.settle()

    assert await list_decisions(deployment, account) == [(True, "spam")]
    records = await deployment.fetch_all(post_pb2.ListPostModerationRequest(post_id=post.id), "records")
    assert [record.reason for record in records] == ["abuse"]


async def test_banned_external_id_is_rejected_by_every_write_until_reinstatement(deployment):
    account, other = await create_deleted_account(deployment, suspended=True), await deployment.create_account()
    external_id = account.profile.external_id

    with expect_error("ACCOUNT_SUSPENDED"):
        await deployment.create_account(external_id=external_id)
    with expect_error("ACCOUNT_SUSPENDED"):
        await other.update_profile(external_id=external_id)
    row = profile_pb2.VersionedProfile(profile=Profile(external_id=external_id), source_version=1)
    for request in (
        profile_pb2.UpsertProfilesRequest(profiles=[row]),
        profile_pb2.ImportProfilesRequest(profiles=[Profile(user_id=generate_user_id(), external_id=external_id)]),
    ):
        assert [refusal.reason for refusal in (await deployment.call(request)).refusals] == ["ACCOUNT_SUSPENDED"]

    await account.reinstate_account()
    await account.reinstate_account()

    assert not (await deployment.create_account(external_id=external_id)).profile.suspended
    assert await list_decisions(deployment, account) == [(False, "appeal"), (True, "spam")]


async def test_changing_external_id_of_suspended_account_bans_the_previous_value(deployment):
    external_id = generate_username("email")
    account = await deployment.create_account(external_id=external_id)
    await account.suspend_account()

    await account.update_profile(external_id="")

    with expect_error("ACCOUNT_SUSPENDED"):
        await deployment.create_account(external_id=external_id)
    await account.reinstate_account()
    assert await deployment.create_account(external_id=external_id)


async def test_an_imported_deletion_of_a_suspended_account_bans_its_external_id(deployment):
    external_id, user_id = generate_username("email"), generate_user_id()
    row = {"user_id": user_id, "external_id": external_id, "suspended": True, "deleted": True}

    await import_valid_records(deployment, "profiles", row)

    with expect_error("ACCOUNT_SUSPENDED"):
        await deployment.create_account(external_id=external_id)
    await deployment.call(profile_pb2.ReinstateAccountRequest(user_id=user_id, actor="moderator", reason="appeal"))
    await import_valid_records(deployment, "profiles", row)
    assert await deployment.create_account(external_id=external_id)


async def test_a_deleted_external_id_is_stored_only_as_a_keyed_digest(deployment):
    external_id = (await create_deleted_account(deployment, suspended=True)).profile.external_id

    unkeyed_hash = int.from_bytes(blake2b(external_id.encode(), digest_size=8).digest()) >> 1
    for (table,) in await deployment.record.query("SHOW TABLES LIKE 'profile%'"):
        content = repr(await deployment.record.query(f"SELECT * FROM {table}"))
        assert str(unkeyed_hash) not in content
        assert external_id not in content


async def test_barred_external_ids_and_bans_are_preserved_by_export_and_import(deployment, tiny_deployment):
    deleted, banned = [await create_deleted_account(deployment, suspended=suspended) for suspended in (False, True)]
    profiles, barred_ids = transfer_pb2.ROW_KIND_PROFILES, transfer_pb2.ROW_KIND_BARRED_EXTERNAL_IDS
    profile_rows = [row for row in await export_rows(deployment, profiles) if row.user_id in (deleted.id, banned.id)]
    barred_rows = await export_rows(deployment, barred_ids)
    assert await export_rows(deployment, barred_ids, banned.id) == []

    await import_rows(tiny_deployment, profiles, profile_rows)
    await import_rows(tiny_deployment, barred_ids, barred_rows)

    request = FindAccountsRequest(external_ids=[deleted.profile.external_id], create=True)
    assert (await tiny_deployment.call(request)).user_ids == [0]
    with expect_error("ACCOUNT_SUSPENDED"):
        await tiny_deployment.create_account(external_id=banned.profile.external_id)

    await banned.with_deployment(tiny_deployment).reinstate_account()
    await import_rows(tiny_deployment, profiles, profile_rows)
    await import_rows(tiny_deployment, barred_ids, barred_rows)

    assert await tiny_deployment.create_account(external_id=banned.profile.external_id)
    assert await list_decisions(tiny_deployment, banned) == [(False, "appeal"), (True, "spam")]
