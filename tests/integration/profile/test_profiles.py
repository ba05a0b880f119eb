"""Creating, updating, retrieving and upserting profiles."""

import asyncio

import pytest

from feedmesh.v1.profile_pb2 import (
    BatchGetProfilesRequest,
    CreateProfileRequest,
    UpdateProfileRequest,
    UpsertProfilesRequest,
    VersionedProfile,
)
from feedmesh.v1.resources_pb2 import Profile
from tests.harness.account import build_mask
from tests.harness.deployment import NONEXISTENT_ID, generate_user_id, generate_username
from tests.harness.errors import expect_error, get_outcome
from tests.harness.waiting import wait_until

INVALID_FIELDS = [
    ("username", "has space"),
    ("username", "张三"),
    ("username", "line\n"),
    ("username", "a" * 31),
    ("display_name", "a" * 101),
    ("avatar_url", "javascript:alert(1)"),
    ("avatar_url", "ftp://example.com/a.png"),
    ("avatar_url", "https://"),
    ("external_id", "a" * 129),
    ("bio", "a" * 1001),
]


async def get_profiles(deployment, **keys):
    return list((await deployment.call(BatchGetProfilesRequest(**keys))).profiles)


async def upsert_profiles(deployment, *rows):
    profiles = [VersionedProfile(profile=Profile(**fields), source_version=version) for version, fields in rows]
    return await deployment.call(UpsertProfilesRequest(profiles=profiles))


async def test_profile_stores_every_field_at_its_maximum_length(deployment):
    fields = {
        "user_id": 2**63 - 1,
        "username": generate_username("A" * 19),
        "display_name": "😀" * 100,
        "avatar_url": "https://example.com/a.png",
        "external_id": generate_username("é" * 117),
        "private": True,
        "bio": "字" * 1000,
    }

    a = await deployment.create_account(**fields)

    assert (
        await get_profiles(deployment, user_ids=[a.id]) == [a.profile] == [Profile(**fields, version=a.profile.version)]
    )
    post = await a.create_post()
    assert await a.get_home_ids() == [post.id]


async def test_accounts_without_username_get_distinct_generated_ids(deployment):
    responses = await asyncio.gather(*(deployment.call(CreateProfileRequest()) for _ in range(5)))

    ids = {response.profile.user_id for response in responses}
    assert len(ids) == 5
    assert min(ids) > 0


@pytest.mark.parametrize("key", ["user_id", "external_id"])
async def test_create_profile_is_idempotent_and_rejects_different_fields(deployment, key):
    fields = {key: generate_user_id() if key == "user_id" else generate_username("a")}

    responses = await asyncio.gather(*(deployment.call(CreateProfileRequest(**fields, bio="one")) for _ in range(4)))

    assert responses == responses[:1] * 4
    with expect_error("ACCOUNT_EXISTS"):
        await deployment.call(CreateProfileRequest(**fields, bio="another"))


async def test_create_profile_with_duplicate_username_is_rejected(deployment):
    request = CreateProfileRequest(username=generate_username("a"))
    await deployment.call(request)

    with expect_error("ACCOUNT_EXISTS"):
        await deployment.call(request)


async def test_username_is_unique_case_insensitively_until_released(deployment):
    a, b = await deployment.create_accounts("a b")
    name = a.profile.username.upper()

    assert (
        await get_outcome(deployment.create_account(username=name))
        == await get_outcome(b.update_profile(username=name))
        == "ACCOUNT_EXISTS"
    )
    assert (await a.update_profile(username=name)).username == name
    await a.update_profile(username="")
    await b.update_profile(username=name)
    assert [profile.user_id for profile in await get_profiles(deployment, usernames=[name.lower()])] == [b.id]


async def test_external_ids_are_compared_exactly(deployment):
    name = generate_username("id")
    accounts = [await deployment.create_account(external_id=variant) for variant in (name, name.upper(), f"{name} ")]

    for account in accounts:
        assert await get_profiles(deployment, external_ids=[account.profile.external_id]) == [account.profile]


@pytest.mark.parametrize(("field", "value"), INVALID_FIELDS, ids=lambda value: value[:14])
async def test_invalid_field_is_rejected_without_changing_the_profile(deployment, field, value):
    a = await deployment.create_account()

    with expect_error("INVALID_FIELD", field):
        await deployment.create_account(**{field: value})
    with expect_error("INVALID_FIELD", field):
        await a.update_profile(**{"private": True, field: value})

    assert await get_profiles(deployment, user_ids=[a.id]) == [a.profile]


async def test_update_changes_only_masked_fields_and_increments_version(deployment):
    a = await deployment.create_account(bio="kept")
    request = UpdateProfileRequest(
        profile=Profile(user_id=a.id, display_name="New"), update_mask=build_mask("display_name")
    )

    profile = (await deployment.call(request)).profile

    assert (profile.display_name, profile.bio, profile.username) == ("New", "kept", a.profile.username)
    assert profile.version > a.profile.version


@pytest.mark.parametrize("paths", [[], ["nonsense"], ["suspended"], ["version"], ["bio", "user_id"]], ids=str)
async def test_update_mask_must_contain_only_writable_fields(deployment, paths):
    with expect_error("INVALID_FIELD", "update_mask"):
        await deployment.call(
            UpdateProfileRequest(profile=Profile(user_id=NONEXISTENT_ID), update_mask=build_mask(*paths))
        )


async def test_batch_get_preserves_request_order_and_omits_duplicates_and_unknown_accounts(deployment):
    a, b, c = await deployment.create_accounts("a b c")
    d = await deployment.create_account(external_id=generate_username("d"))

    profiles = await get_profiles(
        deployment,
        user_ids=[b.id, NONEXISTENT_ID, a.id, b.id],
        usernames=[a.profile.username, generate_username("nobody"), c.profile.username.upper()],
        external_ids=["nobody", d.profile.external_id],
    )

    assert profiles == [b.profile, a.profile, c.profile, d.profile]


async def test_updated_display_name_and_avatar_appear_in_existing_posts(deployment):
    a, b = await deployment.create_accounts("a b")
    post = await b.create_post()
    await a.get_item(post)

    profile = await b.update_profile(display_name="New", avatar_url="https://example.com/new.png")

    assert await wait_until(lambda: a.get_item(post), lambda item: item.author == profile)


@pytest.mark.parametrize("key", ["user_id", "external_id"])
async def test_an_upsert_never_overwrites_the_same_or_a_later_source_version(deployment, key):
    fields = {key: generate_user_id() if key == "user_id" else generate_username("a")}

    states = []
    for version, bio in ((5, "made"), (4, "older"), (5, "the same"), (6, "later")):
        states += (await upsert_profiles(deployment, (version, fields | {"bio": bio}))).profiles

    assert [profile.bio for profile in states] == ["made", "made", "made", "later"]
    assert len({profile.user_id for profile in states}) == 1


async def test_concurrent_upserts_store_the_highest_source_version(deployment):
    user_id = generate_user_id()

    await asyncio.gather(
        *(upsert_profiles(deployment, (version, {"user_id": user_id, "bio": str(version)})) for version in (3, 9, 1, 5))
    )

    assert [profile.bio for profile in await get_profiles(deployment, user_ids=[user_id])] == ["9"]


async def test_upsert_reports_duplicate_username_and_stores_the_other_rows(deployment):
    a = await deployment.create_account()
    ids = [generate_user_id() for _ in range(3)]
    rows = [{"user_id": ids[0]}, {"user_id": ids[1], "username": a.profile.username.upper()}, {"user_id": ids[2]}]

    result = await upsert_profiles(deployment, *((1, row) for row in rows))

    assert [(refusal.index, refusal.reason) for refusal in result.refusals] == [(1, "ACCOUNT_EXISTS")]
    assert [profile.user_id for profile in result.profiles] == ids[::2]
    assert await get_profiles(deployment, user_ids=ids) == list(result.profiles)


async def test_upsert_applies_privacy_immediately_and_preserves_suspension(deployment):
    a, b = await deployment.create_accounts("a b")
    post = await b.create_post()
    assert await a.can_see(post)

    await upsert_profiles(deployment, (1, {"user_id": b.id, "private": True}))
    assert not await a.can_see(post)

    await b.suspend_account()
    assert (await upsert_profiles(deployment, (2, {"user_id": b.id, "suspended": False}))).profiles[0].suspended


@pytest.mark.parametrize(
    "row", [(0, {"user_id": 1}), (1, {}), (1, {"user_id": -1}), (1, {"user_id": 1, "username": "?"})]
)
async def test_upsert_with_an_invalid_row_stores_nothing(deployment, row):
    user_id = generate_user_id()

    with expect_error("INVALID_FIELD"):
        await upsert_profiles(deployment, (1, {"user_id": user_id}), row)

    assert await get_profiles(deployment, user_ids=[user_id]) == []


async def test_upsert_with_a_response_above_4_mib_is_rejected_and_300_rows_always_fit(deployment):
    user_id, other_id = generate_user_id(), generate_user_id()
    largest_fields = {
        "user_id": user_id,
        "username": generate_username("A" * 19),
        "display_name": "😀" * 100,
        "avatar_url": "https://a.b/" + "😀" * 2036,
        "external_id": generate_username("😀" * 117),
        "bio": "😀" * 1000,
    }
    await upsert_profiles(deployment, (2, largest_fields))
    # The response to a stale row is the stored profile, so a small request can have a large response.
    stale_row = (1, {"user_id": user_id})

    with expect_error("INVALID_FIELD", "profiles"):
        await upsert_profiles(deployment, (1, {"user_id": other_id}), *[stale_row] * 999)

    assert await get_profiles(deployment, user_ids=[other_id]) == []
    assert (await upsert_profiles(deployment, *[stale_row] * 300)).ByteSize() < 4 << 20
