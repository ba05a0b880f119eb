"""Regression tests for faults that the state machine found, each reduced to its minimal steps."""

from feedmesh.v1.post_pb2 import TakeDownPostRequest
from feedmesh.v1.profile_deletion_pb2 import DeleteAccountRequest
from tests.harness.errors import expect_error


async def test_widening_a_post_is_invalid_argument_even_for_a_suspended_account(deployment):
    a = await deployment.create_account("a")
    post = await a.create_post(visibility="VISIBILITY_FOLLOWERS")
    await a.suspend_account()
    with expect_error("INVALID_FIELD", "visibility"):
        await a.edit_post(post, visibility="VISIBILITY_PUBLIC")


async def test_old_post_of_a_new_followee_is_not_explained_as_pending_delivery(deployment):
    a, b, c = await deployment.create_accounts("a b c")
    await a.follow(c)
    post = await b.create_post()
    await deployment.settle()
    await a.get_home_ids()
    await a.follow(b)
    assert await a.get_delivery_route(post) == "COLD"


async def test_takedown_of_a_deleted_accounts_post_fails_with_post_not_found_before_erasure(deployment):
    a = await deployment.create_account()
    post = await a.create_post()
    await deployment.call(DeleteAccountRequest(user_id=a.id))
    with expect_error("POST_NOT_FOUND"):
        await deployment.call(TakeDownPostRequest(post_id=post.id, actor="moderator", reason="spam"))
