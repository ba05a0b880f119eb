"""Take-downs and suspensions: they are reversible and logged, and the author's edits do not undo them."""

import pytest

from feedmesh.v1.post_pb2 import ListPostModerationRequest, RestorePostRequest, TakeDownPostRequest
from feedmesh.v1.profile_pb2 import ListAccountModerationRequest
from feedmesh.v1.resources_pb2 import Profile
from tests.harness.errors import expect_error, get_outcome


async def list_decisions(deployment, request):
    records = await deployment.fetch_all(request, "records")
    assert all(record.HasField("decided_at") for record in records)
    return [(record.hidden, record.actor, record.reason) for record in records]


async def test_taken_down_post_is_visible_only_to_its_author_until_restored(deployment):
    a, b, c = await deployment.create_accounts("a b c")
    await a.follow(b, c)
    post = await b.create_post(a.at)
    entry_id = await c.repost(post)
    await deployment.settle()
    take_down = TakeDownPostRequest(post_id=post.id, actor="first", reason="spam")

    await deployment.call(take_down)
    await deployment.call(take_down)
    await b.edit_post(post, f"harmless {a.at}")
    assert await a.get_home_ids() == []
    assert (await b.get_item(post)).post.taken_down
    assert await get_outcome(a.list_revisions(post)) == "POST_NOT_FOUND"
    await deployment.settle()

    await deployment.call(RestorePostRequest(post_id=post.id, actor="second", reason="appeal"))
    assert [(item.entry_id, item.post.taken_down) for item in await a.get_home_items()] == [(entry_id, False)]
    assert [revision.text for revision in await a.list_revisions(post)] == [a.at]
    log = await list_decisions(deployment, ListPostModerationRequest(post_id=post.id, page_size=1))
    assert log == [(False, "second", "appeal"), (True, "first", "spam")]


async def test_suspended_account_entries_are_visible_only_to_itself_until_reinstated(deployment):
    a, b, c = await deployment.create_accounts("a b c")
    await a.follow(b)
    post, reposted_post = await b.create_post(), await c.create_post()
    await b.repost(reposted_post)
    await deployment.settle()
    await a.get_home_ids()

    await b.suspend_account("first", "spam")
    await b.suspend_account("first", "spam")
    await b.update_profile(bio="harmless")
    assert await a.get_home_ids() == await a.get_user_feed_ids(b) == []
    assert await b.can_see(post)
    assert (await a.get_profile_view(b)).profile == Profile(user_id=b.id, username=b.profile.username, suspended=True)
    assert (await b.get_profile_view(b)).profile.bio == "harmless"

    await b.reinstate_account("second", "appeal")
    assert await a.get_home_ids() == [reposted_post.id, post.id]
    log = await list_decisions(deployment, ListAccountModerationRequest(user_id=b.id, page_size=1))
    assert log == [(False, "second", "appeal"), (True, "first", "spam")]


async def test_suspended_account_cannot_post_follow_or_like_but_can_unlike_and_delete(deployment):
    b, c = await deployment.create_accounts("b c")
    own_post, other = await b.create_post(), await c.create_post()
    await b.like(own_post)
    actions = [b.create_post, lambda: b.repost(other), lambda: b.follow(c), lambda: b.like(other)]

    await b.suspend_account()

    assert [await get_outcome(action()) for action in actions] == ["ACCOUNT_SUSPENDED"] * 4
    assert not (await b.get_item(other)).viewer.can_reply
    await b.like(own_post, False)
    await b.delete_post(own_post)
    await b.reinstate_account()
    assert [await get_outcome(action()) for action in actions] == ["OK"] * 4


@pytest.mark.parametrize(("field", "length"), [("actor", 0), ("actor", 201), ("reason", 0), ("reason", 2001)])
async def test_moderation_decision_requires_valid_actor_and_reason(deployment, field, length):
    b = await deployment.create_account()
    post = await b.create_post()
    decision = {"actor": "moderator", "reason": "spam", field: "a" * length}

    with expect_error("INVALID_FIELD", field):
        await deployment.call(TakeDownPostRequest(post_id=post.id, **decision))
    with expect_error("INVALID_FIELD", field):
        await b.suspend_account(**decision)

    assert await deployment.anonymous.can_see(post)
