"""Streams in the Python client, and as server-sent events."""

import asyncio
import time
from contextlib import AsyncExitStack

import pytest

from feedmesh.client import AsyncClient, Client, NotFound
from feedmesh.v1.feed_live_pb2 import WatchHomeFeedRequest
from tests.harness.deployment import NONEXISTENT_ID
from tests.harness.operations import read_metrics
from tests.harness.replica import find_free_address, run_replica
from tests.harness.waiting import wait_until
from tests.integration.gateway.http import GatewayClient, create_jwt, read_next_event


async def wait_until_streams_closed(deployment):
    await wait_until(lambda: read_metrics(deployment.mesh, "feed", "feedmesh_open_streams"), lambda count: count == 0)


async def test_client_resumes_stream_after_service_restart(deployment):
    user = await deployment.create_account()
    async with AsyncClient(deployment.stack.settings, timeout=30) as client, asyncio.timeout(60):
        messages = client.watch_home_feed(viewer_id=user.id, read_mask=["post.id"])
        await anext(messages)
        async with deployment.kill_processes("feed"):
            post = await user.create_post()
        while not (message := await anext(messages)).items:
            pass
        assert [item.post.id for item in message.items] == [post.id]

        with pytest.raises(NotFound):
            await anext(client.watch_home_feed(viewer_id=NONEXISTENT_ID))
        with pytest.raises(TypeError, match="stream"):
            await client.call(WatchHomeFeedRequest(viewer_id=user.id))
        pending_read = asyncio.ensure_future(anext(messages, None))
        await asyncio.sleep(0)
    assert await pending_read is None


async def test_exiting_blocking_iterator_closes_stream(deployment):
    user = await deployment.create_account()

    def read_first_post_text(client):
        for index, message in enumerate(client.watch_home_feed(viewer_id=user.id)):
            if index:
                return message.items[0].post.text
            client.create_post(author_id=user.id, text="live")

    with Client(deployment.stack.settings) as client:
        assert await asyncio.to_thread(read_first_post_text, client) == "live"
        await wait_until_streams_closed(deployment)


async def test_server_sent_events_resume_from_last_event_id(deployment, http):
    user, request_line = await deployment.create_account(), "GET /feed/home/stream?fields=entry_id,text"
    async with http.open_request(request_line, user) as response:
        assert response.content_type == "text/event-stream"
        await read_next_event(response)
        first_post = await user.create_post("one\n\ndata: two")
        event = await read_next_event(response)
    assert event["data"] == {
        "success": True,
        "data": {
            "items": [{"entry_id": str(first_post.id), "text": first_post.text}],
            "updated": [],
            "removed_entry_ids": [],
        },
        "meta": {"resume_token": event["id"], "degraded": []},
    }
    await wait_until_streams_closed(deployment)

    await user.delete_post(first_post)
    await user.create_post("missed")
    async with http.open_request(request_line, user, headers={"Last-Event-ID": event["id"]}) as response:
        assert (await read_next_event(response))["data"]["data"]["removed_entry_ids"] == [str(first_post.id)]
        assert [item["text"] for item in (await read_next_event(response))["data"]["data"]["items"]] == ["missed"]
        await user.delete_account()
        final_event = await read_next_event(response)
        assert (final_event["event"], final_event["data"]["error"]["code"]) == ("failure", "ACCOUNT_NOT_FOUND")
        assert await read_next_event(response) is None


async def test_error_before_first_event_returns_http_status(deployment, http):
    user = await deployment.create_account()
    for invalid_token in ("damaged", "é"):
        response = await http("GET /feed/home/stream", user, headers={"Last-Event-ID": invalid_token})
        assert response.error_status == (400, "INVALID_TOKEN")


async def test_stream_ends_when_jwt_expires(deployment, http):
    user = await deployment.create_account()
    # The gateway allows 5 s of clock skew.
    expiry = int(time.time()) - 2
    async with http.open_request(
        "GET /feed/home/stream", bearer=create_jwt(http.secret, user.id, exp=expiry)
    ) as response:
        await read_next_event(response)
        await wait_until(lambda: time.time() > expiry + 5)
        await user.create_post()
        assert (await read_next_event(response))["data"]["error"]["code"] == "UNAUTHENTICATED"


async def test_gateway_limits_open_streams_and_closes_them_on_shutdown(deployment, http):
    user, address, request_line = await deployment.create_account(), find_free_address(), "GET /feed/home/stream"
    limited_gateway = GatewayClient(address, http.secret)
    env = {"FEEDMESH_JWT_SECRET": http.secret, "FEEDMESH_MAX_OPEN_STREAMS": "1"}
    async with AsyncExitStack() as exit_stack:
        async with run_replica(deployment.stack, "gateway", address, env):
            async with limited_gateway.open_request(request_line.replace("GET", "HEAD"), user) as head:
                assert head.status == 200
            response = await exit_stack.enter_async_context(limited_gateway.open_request(request_line, user))
            await read_next_event(response)
            assert (await limited_gateway(request_line, user)).error_status == (503, "OVERLOADED")
        assert await read_next_event(response) is None
