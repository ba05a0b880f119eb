"""A client that applies every stream message has the same groups as ListNotifications returns."""

import asyncio
from contextlib import asynccontextmanager

import pytest

from feedmesh.v1 import notification_pb2 as pb
from tests.harness.deployment import NONEXISTENT_ID
from tests.harness.errors import expect_error
from tests.harness.notifications import get_unread_count, list_groups, mark_read, summarize_group
from tests.harness.waiting import TIMEOUT_SECONDS
from tests.integration.gateway.http import read_next_event


class StreamClient:
    """Applies stream messages to a local copy of the groups."""

    def __init__(self, deployment, viewer):
        self._deployment = deployment
        self._viewer = viewer
        self._groups = {}
        self.token = ""
        self.messages = []

    @asynccontextmanager
    async def open_stream(self, **fields):
        request = pb.WatchNotificationsRequest(viewer_id=self._viewer.id, resume_token=self.token, **fields)
        async with self._deployment.stream(request) as self._stream:
            yield await self.receive_message()

    async def receive_message(self):
        async with asyncio.timeout(TIMEOUT_SECONDS):
            message = await anext(self._stream)
        self._groups |= {(group.kind, group.post_id): group for group in message.groups}
        for key in message.removed:
            del self._groups[key.kind, key.post_id]
        self.token = message.resume_token
        self.messages.append(message)
        return message

    async def wait_until_synced(self):
        """Receives messages until the groups and unread count match the unary RPCs. Returns the group summaries."""
        await self._deployment.settle()
        listed_groups = await list_groups(self._deployment, self._viewer, page_size=100)
        count = await self._deployment.call(pb.GetUnreadNotificationCountRequest(viewer_id=self._viewer.id))
        while (self._get_sorted_groups(), self.messages[-1].unread_count) != (listed_groups, count.count):
            await self.receive_message()
        return [summarize_group(group) for group in listed_groups]

    def _get_sorted_groups(self):
        return sorted(self._groups.values(), key=lambda group: -group.notification_id)


async def test_stream_sends_new_edited_removed_and_read_groups(deployment):
    a, b, c = await deployment.create_accounts("a b c")
    post, client = await a.create_post(), StreamClient(deployment, a)
    await b.like(post)
    await deployment.settle()

    async with client.open_stream() as first:
        assert ([summarize_group(group) for group in first.groups], first.unread_count) == (
            [("LIKE", post.id, [b.id])],
            1,
        )
        await c.like(post)
        reply = await c.create_reply(post)
        assert len(await client.wait_until_synced()) == 2
        await c.edit_post(reply, "edited")
        await client.wait_until_synced()
        assert [group.post.text for group in client.messages[-1].groups] == ["edited"]
        await mark_read(deployment, a)
        await client.wait_until_synced()
        await c.delete_post(reply)
        assert await client.wait_until_synced() == [("LIKE", post.id, [c.id, b.id])]
        await c.like(post, False)
        assert await client.wait_until_synced() == [("LIKE", post.id, [b.id])]
        await b.suspend_account()
        assert await client.wait_until_synced() == []
        await b.reinstate_account()
        assert await client.wait_until_synced() == [("LIKE", post.id, [b.id])]
        await a.mute(b)
        assert await client.wait_until_synced() == []


async def test_stream_omits_hidden_notifications(deployment):
    a, b, muted, blocked = await deployment.create_accounts("a b muted blocked")
    post, client = await a.create_post(), StreamClient(deployment, a)
    await asyncio.gather(a.mute(muted), a.block(blocked))

    async with client.open_stream():
        await asyncio.gather(
            muted.like(post), blocked.create_post(a.at), b.create_quote(post, visibility="VISIBILITY_FOLLOWERS")
        )
        await deployment.settle()
        await b.follow(a)
        await client.wait_until_synced()

    assert [[summarize_group(group) for group in message.groups] for message in client.messages] == [
        [],
        [("FOLLOW", 0, [b.id])],
    ]


async def test_resuming_after_any_message_leaves_no_gap(deployment):
    a, b, muted = await deployment.create_accounts("a b muted")
    post, deleted_post, client = await a.create_post(), await b.create_post(a.at), StreamClient(deployment, a)
    await a.mute(muted)
    await deployment.settle()
    async with client.open_stream(window=5):
        pass

    # The like is the oldest missed notification, but the muted like makes its group's head the newest.
    await asyncio.gather(b.delete_post(deleted_post), b.like(post))
    await deployment.settle()
    await asyncio.gather(*(b.create_post(a.at) for _ in range(130)))
    await deployment.settle()
    await muted.like(post)
    await deployment.settle()

    async with client.open_stream(window=5) as first:
        assert [key.post_id for key in first.removed] == [deleted_post.id]
    async with client.open_stream(window=5):
        assert len(await client.wait_until_synced()) == 131
    async with client.open_stream(window=5) as last:
        assert not last.groups


async def test_invalid_stream_requests_are_rejected(deployment):
    a, b = await deployment.create_accounts("a b")
    token = (await deployment.read_first_message(pb.WatchNotificationsRequest(viewer_id=a.id))).resume_token

    for reason, fields in (
        ("INVALID_FIELD", {}),
        ("INVALID_FIELD", {"viewer_id": a.id, "window": -1}),
        ("INVALID_TOKEN", {"viewer_id": b.id, "resume_token": token}),
        ("ACCOUNT_NOT_FOUND", {"viewer_id": NONEXISTENT_ID}),
    ):
        with expect_error(reason):
            await deployment.read_first_message(pb.WatchNotificationsRequest(**fields))


@pytest.mark.only_on("dev")
async def test_gateway_streams_lists_and_marks_notifications(deployment, http):
    a, b = await deployment.create_accounts("a b")
    async with http.open_request("GET /notifications/stream", a) as response:
        first = await read_next_event(response)
        await b.follow(a)
        (sent,) = (await read_next_event(response))["data"]["data"]["groups"]

    resumed = await http("GET /notifications/stream", a, headers={"Last-Event-ID": first["id"]})
    assert resumed.data["groups"] == (await http("GET /notifications", a)).data == [sent]
    assert (sent["kind"], sent["actors"][0]["user_id"]) == ("NOTIFICATION_KIND_FOLLOW", str(b.id))
    await http("PUT /notifications/read", a, json={"notification_id": sent["notification_id"]})
    assert await get_unread_count(deployment, a) == 0
