"""A write that hides a notification affects the next list and count, before any event is consumed."""

import asyncio

import pytest

from feedmesh.v1.notification_pb2 import ListNotificationsRequest
from feedmesh.v1.post_pb2 import TakeDownPostRequest
from tests.harness.errors import expect_error
from tests.harness.notifications import get_kind_name, get_unread_count, list_group_summaries, list_groups, mark_read

ALL_KINDS = {"LIKE", "REPOST", "REPLY", "QUOTE", "MENTION", "FOLLOW"}


class NotificationScenario:
    """Two accounts, of which `a` has one notification of each kind from `b`."""

    async def create_notifications(self, deployment):
        self.deployment = deployment
        self.a, self.b = a, b = await deployment.create_accounts("a b")
        self.post = post = await a.create_post()
        self.reply, self.quote, self.mention, *_ = await asyncio.gather(
            b.create_reply(post), b.create_quote(post), b.create_post(a.at), b.like(post), b.repost(post), b.follow(a)
        )
        return self

    def take_down_post(self, post):
        return self.deployment.call(TakeDownPostRequest(post_id=post.id, actor="moderator", reason="spam"))


# Each write, and the notification kinds that it hides.
CHANGES = {
    "unlike": (lambda scenario: scenario.b.like(scenario.post, False), {"LIKE"}),
    "unrepost": (lambda scenario: scenario.b.unrepost(scenario.post), {"REPOST"}),
    "unfollow": (lambda scenario: scenario.b.unfollow(scenario.a), {"FOLLOW"}),
    "remove_follower": (lambda scenario: scenario.a.remove_follower(scenario.b), {"FOLLOW"}),
    "delete_own_post": (lambda scenario: scenario.a.delete_post(scenario.post), {"LIKE", "REPOST"}),
    "restrict_own_post": (
        lambda scenario: scenario.a.edit_post(scenario.post, visibility="VISIBILITY_FOLLOWERS"),
        {"REPOST"},
    ),
    "viewer_becomes_private": (lambda scenario: scenario.a.update_profile(private=True), {"REPOST"}),
    "delete_reply": (lambda scenario: scenario.b.delete_post(scenario.reply), {"REPLY"}),
    "take_down_reply": (lambda scenario: scenario.take_down_post(scenario.reply), {"REPLY"}),
    "restrict_quote": (
        lambda scenario: scenario.b.edit_post(scenario.quote, visibility="VISIBILITY_FOLLOWERS"),
        {"QUOTE"},
    ),
    "remove_mention": (lambda scenario: scenario.b.edit_post(scenario.mention, "nobody"), {"MENTION"}),
    "actor_becomes_private": (lambda scenario: scenario.b.update_profile(private=True), {"LIKE", "REPOST", "QUOTE"}),
    "mute": (lambda scenario: scenario.a.mute(scenario.b), ALL_KINDS),
    "block": (lambda scenario: scenario.a.block(scenario.b), ALL_KINDS),
    "blocked_by_actor": (lambda scenario: scenario.b.block(scenario.a), ALL_KINDS),
    "suspension": (lambda scenario: scenario.b.suspend_account(), ALL_KINDS),
    "account_deletion": (lambda scenario: scenario.b.delete_account(), ALL_KINDS),
    "muted_by_actor": (lambda scenario: scenario.b.mute(scenario.a), set()),
}


@pytest.fixture(scope="module")
async def scenarios(deployment):
    created_scenarios = await asyncio.gather(
        *(NotificationScenario().create_notifications(deployment) for _ in CHANGES)
    )
    await deployment.settle()
    return dict(zip(CHANGES, created_scenarios, strict=True))


@pytest.mark.parametrize("name", CHANGES)
async def test_write_hides_exactly_the_expected_kinds(deployment, scenarios, name):
    scenario, (change, hidden_kinds) = scenarios[name], CHANGES[name]
    assert set(map(get_kind_name, await list_groups(deployment, scenario.a))) == ALL_KINDS

    await change(scenario)

    assert set(map(get_kind_name, await list_groups(deployment, scenario.a))) == ALL_KINDS - hidden_kinds
    assert await get_unread_count(deployment, scenario.a) == len(ALL_KINDS - hidden_kinds)


async def test_edited_text_is_replaced_in_next_read(deployment):
    a, b = await deployment.create_accounts("a b")
    post = await b.create_post(f"{a.at} a secret")
    await deployment.settle()
    await list_groups(deployment, a)

    await b.edit_post(post, a.at)

    assert "secret" not in str(await list_groups(deployment, a))


async def test_follow_request_is_hidden_after_accept_reject_or_cancel(deployment):
    a, *requesters = await deployment.create_accounts("a b c d e")
    await a.update_profile(private=True)
    await asyncio.gather(*(requester.follow(a) for requester in requesters))
    await deployment.settle()

    await asyncio.gather(
        a.accept_follow_request(requesters[0]), a.reject_follow_request(requesters[1]), requesters[2].unfollow(a)
    )

    assert await list_group_summaries(deployment, a) == [("FOLLOW_REQUEST", 0, [requesters[3].id])]


async def test_muted_actor_affects_neither_count_nor_group_order(deployment):
    a, b, muted = await deployment.create_accounts("a b muted")
    old, new = await a.create_post(), await a.create_post()
    await b.like(old)
    await b.like(new)
    await deployment.settle()
    await mark_read(deployment, a)
    before = await list_groups(deployment, a)

    await a.mute(muted)
    await muted.like(old)
    await deployment.settle()

    assert (await list_groups(deployment, a, page_size=1), await get_unread_count(deployment, a)) == (before, 0)
    await a.unmute(muted)
    assert await list_group_summaries(deployment, a) == [("LIKE", old.id, [muted.id, b.id]), ("LIKE", new.id, [b.id])]


async def test_list_fails_when_counter_service_is_unavailable(deployment):
    a, b = await deployment.create_accounts("a b")
    await b.like(await a.create_post())
    await deployment.settle()
    assert await get_unread_count(deployment, a) == 1

    async with deployment.freeze_processes("counter"):
        with expect_error("SOURCE_UNAVAILABLE"):
            await deployment.call(ListNotificationsRequest(viewer_id=a.id), timeout=1)
    await deployment.wait_until_recovered()
