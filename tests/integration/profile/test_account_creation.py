"""Id generation and name validation for new accounts and lists."""

from collections import Counter

import pytest

from feedmesh.core.ids import PARTITION_COUNT
from feedmesh.v1 import profile_pb2
from feedmesh.v1.profile_transfer_pb2 import FindAccountsRequest
from tests.harness.deployment import generate_user_id, generate_username
from tests.harness.errors import expect_error
from tests.integration.cli.import_helpers import import_valid_records


async def test_generated_ids_are_distributed_over_all_partitions(deployment):
    accounts = [await deployment.create_account() for _ in range(16)]
    request = FindAccountsRequest(
        external_ids=[generate_username("uuid") for _ in range(4 * PARTITION_COUNT)], create=True
    )
    imported_ids = (await deployment.call(request)).user_ids

    assert len({account.id % PARTITION_COUNT for account in accounts}) >= 8
    assert len(set(imported_ids)) == 4 * PARTITION_COUNT
    assert Counter(user_id % PARTITION_COUNT for user_id in imported_ids) == dict.fromkeys(range(PARTITION_COUNT), 4)
    for account in accounts[:2]:
        assert (
            (await account.create_post()).id % PARTITION_COUNT
            == await account.create_list() % PARTITION_COUNT
            == account.id % PARTITION_COUNT
        )


@pytest.mark.parametrize("name", ["\u200b", " \u2060\ufeff", "\u3164"])
async def test_name_with_only_invisible_characters_is_rejected(deployment, name):
    account = await deployment.create_account(display_name="")

    with expect_error("INVALID_FIELD", "display_name"):
        await deployment.create_account(display_name=name)
    with expect_error("INVALID_FIELD", "profile.display_name"):
        await account.update_profile(display_name=name)
    with expect_error("INVALID_FIELD", "name"):
        await account.create_list(name=name)


async def test_only_placeholders_are_restricted_and_a_profile_row_overwrites_them(deployment):
    placeholder_id, imported_id, created_id = user_ids = [generate_user_id() for _ in range(3)]
    await deployment.call(profile_pb2.CreateProfileRequest(user_id=created_id))
    await deployment.call(FindAccountsRequest(user_ids=user_ids, create=True))
    await import_valid_records(deployment, "profiles", {"user_id": imported_id, "private": False})
    request = FindAccountsRequest(user_ids=user_ids, create=True, restrict_placeholders=True)

    assert (await deployment.call(request)).restricted_ids == [placeholder_id]

    await import_valid_records(deployment, "profiles", {"user_id": placeholder_id, "bio": "imported"})
    assert (await deployment.call(request)).restricted_ids == []
    profiles = (await deployment.call(profile_pb2.BatchGetProfilesRequest(user_ids=user_ids))).profiles
    assert [(profile.private, profile.bio) for profile in profiles] == [(False, "imported"), (False, ""), (False, "")]
