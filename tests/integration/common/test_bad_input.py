"""Every RPC validates ids and batch sizes in the same way."""

import pytest

from feedmesh.v1 import counter_pb2 as counter
from feedmesh.v1 import fanout_pb2 as fanout
from feedmesh.v1 import feed_pb2 as feed
from feedmesh.v1 import post_pb2 as post
from feedmesh.v1 import profile_pb2 as profile
from feedmesh.v1 import relation_pb2 as relation
from feedmesh.v1.resources_pb2 import Poll, Profile
from tests.harness.account import build_mask
from tests.harness.deployment import NONEXISTENT_ID
from tests.harness.errors import expect_error, get_outcome

PAIRS = [
    relation.FollowRequest,
    relation.UnfollowRequest,
    relation.BlockRequest,
    relation.UnblockRequest,
    relation.MuteRequest,
    relation.UnmuteRequest,
    relation.AcceptFollowRequest,
    relation.RejectFollowRequest,
    relation.RemoveFollowerRequest,
]
DECISION = {"actor": "moderator", "reason": "spam"}
# The fields that each request requires in addition to its ids.
CALLS = dict.fromkeys(PAIRS, {}) | {  # noqa: RUF024
    relation.ListFollowersRequest: {},
    relation.ListFollowingRequest: {},
    relation.ListFollowRequestsRequest: {},
    relation.ListBlockedRequest: {},
    relation.ListMutedRequest: {},
    relation.ListListsRequest: {},
    relation.CreateListRequest: {"name": "friends"},
    profile.SuspendAccountRequest: DECISION,
    profile.ReinstateAccountRequest: DECISION,
    profile.ListAccountModerationRequest: {},
    post.CreatePostRequest: {"text": "hello"},
    post.RepostRequest: {},
    post.TakeDownPostRequest: DECISION,
    post.RestorePostRequest: DECISION,
    post.ListPostModerationRequest: {},
    counter.SetLikeRequest: {"liked": True},
    counter.SetBookmarkRequest: {"bookmarked": True},
    counter.SetVoteRequest: {"options": [0]},
    feed.GetHomeFeedRequest: {},
    feed.GetUnreadCountRequest: {},
    feed.MarkReadRequest: {},
    feed.OpenSessionRequest: {},
    feed.ListLikedPostsRequest: {},
    feed.ListBookmarksRequest: {},
}
OPEN_TO_ANONYMOUS = [
    feed.GetUserFeedRequest,
    feed.GetPostRequest,
    feed.BatchGetPostsRequest,
    feed.GetThreadRequest,
    feed.ListPostRevisionsRequest,
    feed.GetProfileViewRequest,
    feed.ListFollowerProfilesRequest,
    feed.ListFollowingProfilesRequest,
    feed.ListLikersRequest,
    feed.ListRepostersRequest,
]
OVERSIZED = [
    feed.BatchGetPostsRequest(post_ids=range(1, 102)),
    profile.BatchGetProfilesRequest(user_ids=range(1, 61), usernames=[f"name{number}" for number in range(41)]),
    profile.UpsertProfilesRequest(
        profiles=[{"profile": {"user_id": user_id}, "source_version": 1} for user_id in range(1, 1002)]
    ),
    relation.BatchGetRelationshipsRequest(user_id=NONEXISTENT_ID, target_ids=range(1, 102)),
    relation.ImportFollowsRequest(follower_ids=[1] * 10_001, followee_ids=[2] * 10_001),
    counter.RecordViewsRequest(views=[counter.View(post_id=1)] * 1001),
]
MALFORMED = [
    feed.BatchGetPostsRequest(post_ids=[1, 0]),
    feed.MarkReadRequest(viewer_id=NONEXISTENT_ID, entry_id=-1),
    profile.CreateProfileRequest(user_id=-1),
    profile.BatchGetProfilesRequest(user_ids=[-1]),
    profile.UpdateProfileRequest(update_mask=build_mask("bio")),
    relation.BatchGetRelationshipsRequest(user_id=NONEXISTENT_ID, target_ids=[0]),
    relation.CreateListRequest(user_id=NONEXISTENT_ID),
    relation.CreateListRequest(user_id=NONEXISTENT_ID, name="a" * 101),
    relation.ImportFollowsRequest(follower_ids=[1, 2], followee_ids=[3]),
    post.EditPostRequest(author_id=NONEXISTENT_ID, text="hello"),
    post.DeletePostRequest(post_id=NONEXISTENT_ID),
    post.UnrepostRequest(user_id=NONEXISTENT_ID, post_id=-1),
    counter.RecordViewsRequest(views=[counter.View(viewer_id=-1, post_id=1)]),
    counter.RecordViewsRequest(views=[counter.View(post_id=1)], request_id="a" * 129),
    fanout.SetStrategyRequest(strategy="sideways"),
]


def get_request_name(request):
    return request.DESCRIPTOR.name.removesuffix("Request")


@pytest.fixture(scope="module")
async def good_ids(deployment):
    a, b = await deployment.create_accounts("a b")
    poll = await b.create_post(poll=Poll(options=["yes", "no"]))
    return {"viewer_id": a.id, "user_id": a.id, "author_id": a.id, "target_id": b.id, "post_id": poll.id}


@pytest.mark.parametrize("kind", [*CALLS, *OPEN_TO_ANONYMOUS], ids=get_request_name)
async def test_an_id_must_be_positive_and_known(deployment, good_ids, kind):
    ids = {field: value for field, value in good_ids.items() if field in kind.DESCRIPTOR.fields_by_name}

    def send_request(**changes):
        return deployment.call(kind(**CALLS.get(kind, {}) | ids | changes))

    for field in ids:
        with expect_error("INVALID_FIELD", field):
            await send_request(**dict.fromkeys(ids, NONEXISTENT_ID) | {field: -1})
        anonymous = field == "viewer_id" and kind in OPEN_TO_ANONYMOUS
        assert await get_outcome(send_request(**{field: 0})) == ("OK" if anonymous else "INVALID_FIELD"), field
        unknown = "POST_NOT_FOUND" if field == "post_id" else "ACCOUNT_NOT_FOUND"
        assert await get_outcome(send_request(**{field: NONEXISTENT_ID})) == unknown, field


@pytest.mark.parametrize(
    "kind", [relation.FollowRequest, relation.BlockRequest, relation.MuteRequest], ids=get_request_name
)
async def test_an_account_cannot_be_its_own_target(deployment, good_ids, kind):
    with expect_error("INVALID_FIELD"):
        await deployment.call(kind(user_id=good_ids["user_id"], target_id=good_ids["user_id"]))


@pytest.mark.parametrize("message", OVERSIZED + MALFORMED, ids=get_request_name)
async def test_an_oversized_or_malformed_request_is_refused_before_anything_is_looked_up(deployment, message):
    with expect_error("INVALID_FIELD") as caught:
        await deployment.call(message)

    assert caught.value.field


async def test_an_unknown_account_cannot_be_updated(deployment):
    with expect_error("ACCOUNT_NOT_FOUND"):
        await deployment.call(
            profile.UpdateProfileRequest(profile=Profile(user_id=NONEXISTENT_ID), update_mask=build_mask("bio"))
        )


async def test_not_found_comes_before_permission_denied(deployment):
    a = await deployment.create_account()
    await a.suspend_account()

    assert await get_outcome(a.create_post("")) == "INVALID_FIELD"
    assert await get_outcome(a.follow(NONEXISTENT_ID)) == "ACCOUNT_NOT_FOUND"
    assert [await get_outcome(act(NONEXISTENT_ID)) for act in (a.create_reply, a.repost, a.like)] == [
        "POST_NOT_FOUND"
    ] * 3


async def test_account_is_usable_immediately_after_creation_despite_an_earlier_failed_lookup(deployment):
    b = await deployment.create_account()
    user_id = NONEXISTENT_ID - 1
    assert (
        await get_outcome(b.follow(user_id)) == await get_outcome(b.get_user_feed_ids(user_id)) == "ACCOUNT_NOT_FOUND"
    )
    assert (
        await get_outcome(deployment.call(post.CreatePostRequest(author_id=user_id, text="hello")))
        == "ACCOUNT_NOT_FOUND"
    )

    a = await deployment.create_account(user_id=user_id)

    made = await a.create_post()
    await b.follow(a)
    assert await b.get_user_feed_ids(a) == await b.get_home_ids() == [made.id]
