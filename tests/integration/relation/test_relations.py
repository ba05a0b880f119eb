"""Follows, requests, blocks, mutes and lists."""

import asyncio

import pytest

from feedmesh.v1 import relation_pb2 as relation
from feedmesh.v1.resources_pb2 import VISIBILITY_FOLLOWERS, VISIBILITY_LISTED, Relationship
from tests.harness.deployment import NONEXISTENT_ID
from tests.harness.errors import expect_error, get_outcome
from tests.harness.waiting import get_future_time, get_near_future_time, wait_until_after


def get_true_flags(relationship):
    return {field.name for field, value in relationship.ListFields() if value is True}


def list_user_ids(deployment, request_type, owner, **fields):
    return deployment.fetch_all(request_type(user_id=owner.id, page_size=2, **fields), "user_ids")


async def test_follow_is_visible_to_both_accounts_and_is_idempotent(deployment):
    a, b = await deployment.create_accounts("a b")

    assert await a.follow(b) == await a.follow(b) == Relationship(user_id=a.id, target_id=b.id, following=True)
    assert get_true_flags(await b.get_relationship(a)) == {"followed_by"}
    assert (await a.list_following(), await b.list_followers()) == ([b.id], [a.id])

    assert await a.unfollow(b) == await a.unfollow(b) == Relationship(user_id=a.id, target_id=b.id)
    assert (await a.list_following(), await b.list_followers()) == ([], [])


async def test_removing_a_nonexistent_edge_succeeds(deployment):
    a, b = await deployment.create_accounts("a b")

    for remove_edge in (a.unfollow, a.unblock, a.unmute, a.reject_follow_request, a.remove_follower):
        assert get_true_flags(await remove_edge(b)) == set()


async def test_account_listings_are_paginated_newest_first(deployment):
    a, c = await deployment.create_accounts("a c")
    private = await deployment.create_account(private=True)
    other_accounts = await deployment.import_accounts(5)
    ordered_accounts = [other_accounts[index] for index in (2, 0, 4, 1, 3)]
    list_id = await a.create_list(*ordered_accounts)
    for other in ordered_accounts:
        await other.follow(a, private)
        await a.follow(other)
        await a.mute(other)
        await c.block(other)
    await ordered_accounts[0].follow(a)

    expected = [other.id for other in reversed(ordered_accounts)]
    assert await a.list_followers(page_size=2) == await a.list_following(page_size=2) == expected
    assert await list_user_ids(deployment, relation.ListMutedRequest, a) == expected
    assert await list_user_ids(deployment, relation.ListBlockedRequest, c) == expected
    assert await list_user_ids(deployment, relation.ListFollowRequestsRequest, private) == expected
    assert await list_user_ids(deployment, relation.ListListMembersRequest, a, list_id=list_id) == expected


async def test_follow_request_is_not_a_follow_until_accepted(deployment):
    a, b = await deployment.create_account(), await deployment.create_account(private=True)
    post = await b.create_post()

    assert get_true_flags(await a.follow(b)) == {"requested"}
    await deployment.settle()
    assert get_true_flags(await b.get_relationship(a)) == {"requested_by"}
    assert await b.list_followers() == await a.get_home_ids() == []
    assert (await b.get_profile_view(b)).counts.followers == 0

    assert (
        get_true_flags(await b.accept_follow_request(a))
        == get_true_flags(await b.accept_follow_request(a))
        == {"followed_by"}
    )
    assert await a.get_home_ids() == [post.id]
    assert get_true_flags(await a.follow(b)) == {"following"}
    assert await list_user_ids(deployment, relation.ListFollowRequestsRequest, b) == []


@pytest.mark.parametrize(
    "remove_request",
    [lambda a, b: b.reject_follow_request(a), lambda a, b: a.unfollow(b), lambda a, b: a.block(b)],
    ids=["rejected", "withdrawn", "blocked"],
)
async def test_removed_follow_request_cannot_be_accepted(deployment, remove_request):
    a, b = await deployment.create_account(), await deployment.create_account(private=True)
    await a.follow(b)

    await remove_request(a, b)

    with expect_error("FOLLOW_REQUEST_NOT_FOUND"):
        await b.accept_follow_request(a)
    assert await b.list_followers() == await list_user_ids(deployment, relation.ListFollowRequestsRequest, b) == []


async def test_follow_of_a_newly_private_account_creates_a_request(deployment):
    a, b, c = await deployment.create_accounts("a b c")
    await c.follow(b)

    await b.update_profile(private=True)

    assert get_true_flags(await a.follow(b)) == {"requested"}
    assert await b.list_followers() == [c.id]


async def test_block_permanently_removes_follows_in_both_directions(deployment):
    a, b = await deployment.create_accounts("a b")
    await a.follow(b)
    await b.follow(a)

    assert get_true_flags(await a.block(b)) == get_true_flags(await a.block(b)) == {"blocking"}
    assert get_true_flags(await b.unblock(a)) == {"blocked_by"}
    assert await get_outcome(a.follow(b)) == await get_outcome(b.follow(a)) == "BLOCKED"

    assert get_true_flags(await a.unblock(b)) == set()
    assert get_true_flags(await b.follow(a)) == {"following"}


async def test_follow_concurrent_with_a_block_is_not_retained(deployment):
    b = await deployment.create_account()
    other_accounts = await deployment.import_accounts(20)

    await asyncio.gather(
        *(get_outcome(call) for a in other_accounts for call in (a.follow(b), b.block(a), b.follow(a)))
    )

    counts = (await b.get_profile_view(b)).counts
    assert await b.list_followers() == await b.list_following() == []
    assert (counts.followers, counts.following) == (0, 0)


async def test_follower_count_equals_follower_list_length_after_concurrent_writes(deployment):
    b, new_follower = await deployment.create_accounts("b new_follower")
    other_accounts = await deployment.import_accounts(3, following=b)

    await asyncio.gather(
        *(call for a in other_accounts for call in (b.remove_follower(a), b.remove_follower(a), a.unfollow(b)))
    )
    await asyncio.gather(new_follower.follow(b), new_follower.follow(b))

    assert (await b.get_profile_view(b)).counts.followers == len(await b.list_followers()) == 1
    assert [(await b.get_profile_view(a)).counts.following for a in (*other_accounts, new_follower)] == [0, 0, 0, 1]


async def test_mute_expires_unless_replaced(deployment):
    a, b, c = await deployment.create_accounts("a b c")
    await a.follow(b, c)
    post = await b.create_post()
    await c.create_post()
    await deployment.settle()
    expires_at = get_near_future_time()

    expiring_mute = await a.mute(b, until=expires_at)
    await a.mute(c, until=expires_at)
    permanent_mute = await a.mute(c)
    assert await a.get_home_ids() == []
    await wait_until_after(expires_at)

    assert (expiring_mute.HasField("mute_expires_at"), permanent_mute.HasField("mute_expires_at")) == (True, False)
    assert await a.get_home_ids() == [post.id]
    assert await a.get_relationship(b) == Relationship(user_id=a.id, target_id=b.id, following=True)
    assert await list_user_ids(deployment, relation.ListMutedRequest, a) == [c.id]


async def test_mute_is_invisible_to_its_target_and_can_be_removed(deployment):
    a, b = await deployment.create_accounts("a b")
    await a.follow(b)
    post = await b.create_post(visibility=VISIBILITY_FOLLOWERS)
    await deployment.settle()

    assert get_true_flags(await a.mute(b, until=get_future_time(days=1))) == {"following", "muting"}
    assert await b.get_relationship(a) == Relationship(user_id=b.id, target_id=a.id, followed_by=True)
    assert await a.get_home_ids() == []

    await a.unmute(b)
    assert await a.get_home_ids() == [post.id]


async def test_mute_expiry_in_the_past_is_rejected(deployment):
    a, b = await deployment.create_accounts("a b")

    with expect_error("INVALID_FIELD", "expires_at"):
        await a.mute(b, until=get_future_time(days=-1))


async def test_batch_get_relationships_returns_one_result_per_target_in_order(deployment):
    a, b, c = await deployment.create_accounts("a b c")
    await a.follow(b)
    await c.block(a)

    response = await deployment.call(
        relation.BatchGetRelationshipsRequest(user_id=a.id, target_ids=[c.id, NONEXISTENT_ID, b.id, c.id])
    )

    assert [(relationship.target_id, get_true_flags(relationship)) for relationship in response.relationships] == [
        (c.id, {"blocked_by"}),
        (NONEXISTENT_ID, set()),
        (b.id, {"following"}),
        (c.id, {"blocked_by"}),
    ]


async def test_create_list_is_idempotent_by_name_and_recreated_list_has_a_new_id(deployment):
    a, b = await deployment.create_accounts("a b")
    friends, family = await b.create_list(a, a), await b.create_list(name="family")
    post = await b.create_post(visibility=VISIBILITY_LISTED, list_id=friends)
    assert await b.create_list() == friends
    lists = await deployment.fetch_all(relation.ListListsRequest(user_id=b.id, page_size=1), "lists")
    assert [(account_list.id, account_list.name) for account_list in lists] == [
        (family, "family"),
        (friends, "friends"),
    ]

    await b.delete_list(friends)
    await b.delete_list(friends)

    assert await b.create_list(a) != friends
    assert not await a.can_see(post)


async def test_new_list_member_can_read_earlier_posts_immediately(deployment):
    a, b = await deployment.create_accounts("a b")
    list_id = await b.create_list()
    post = await b.create_post(visibility=VISIBILITY_LISTED, list_id=list_id)
    assert not await a.can_see(post)

    await b.set_member(list_id, a)

    assert await a.can_see(post)


async def test_list_is_accessible_only_to_its_owner(deployment):
    a, b, c = await deployment.create_accounts("a b c")
    list_id = await b.create_list(c)

    with expect_error("LIST_NOT_FOUND"):
        await a.set_member(list_id, c)
    with expect_error("LIST_NOT_FOUND"):
        await list_user_ids(deployment, relation.ListListMembersRequest, a, list_id=list_id)
    with expect_error("LIST_NOT_FOUND"):
        await a.create_post(visibility=VISIBILITY_LISTED, list_id=list_id)
    await get_outcome(a.delete_list(list_id))

    assert await list_user_ids(deployment, relation.ListListMembersRequest, b, list_id=list_id) == [c.id]


async def test_account_is_limited_to_100_lists(deployment):
    a = await deployment.create_account()

    results = await asyncio.gather(*(get_outcome(a.create_list(name=f"list {number}")) for number in range(103)))

    assert sorted(results) == ["LIMIT_REACHED"] * 3 + ["OK"] * 100


async def test_imported_follows_appear_in_a_cached_feed_and_respect_blocks(deployment):
    a, b, blocker = await deployment.create_accounts("a b blocker")
    post = await b.create_post()
    await blocker.block(a)
    await a.get_home_ids()
    request = relation.ImportFollowsRequest(
        follower_ids=[a.id] * 5, followee_ids=[b.id, a.id, NONEXISTENT_ID, blocker.id, b.id]
    )

    result = await deployment.call(request)

    refusals = {refusal.index: refusal.reason for refusal in result.refusals}
    assert (result.imported, refusals) == (1, {1: "SELF_FOLLOW", 2: "ACCOUNT_NOT_FOUND", 3: "BLOCKED"})
    assert (await deployment.call(request)).imported == 0
    assert await a.get_home_ids() == [post.id]
    assert (await a.get_profile_view(b)).counts.followers == 1
