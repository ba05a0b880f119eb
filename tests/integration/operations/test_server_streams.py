"""Limits, slow readers, authorisation and shutdown of server streams."""

import asyncio
from contextlib import AsyncExitStack, aclosing

import grpc
import pytest

from feedmesh.core.errors import ServiceError
from feedmesh.v1.feed_live_pb2 import WatchHomeFeedRequest, WatchHomeFeedResponse
from feedmesh.v1.feed_pb2 import GetHomeFeedRequest
from tests.harness.errors import expect_error, get_outcome
from tests.harness.live import watch_home_feed
from tests.harness.operations import read_metrics, start_replica
from tests.harness.waiting import TIMEOUT_SECONDS, wait_until
from tests.integration.operations.test_access import build_caller_entry, build_token, replace_file


async def open_stream(streams, mesh, viewer):
    messages = mesh.stream(WatchHomeFeedRequest(viewer_id=viewer.id), timeout=TIMEOUT_SECONDS)
    await anext(await streams.enter_async_context(aclosing(messages)))
    return messages


async def wait_for_stream_count(mesh, count):
    await wait_until(
        lambda: read_metrics(mesh, "feed", "feedmesh_open_streams"), lambda actual_count: actual_count == count
    )


async def test_streams_are_limited_do_not_block_unary_calls_and_end_at_shutdown(deployment):
    a, b, c = await deployment.create_accounts("a b c")
    limits = {"max_open_streams": 8, "max_viewer_streams": 4, "max_connection_calls": 6}
    async with AsyncExitStack() as streams:
        async with start_replica(deployment, "feed", **limits) as connect:
            mesh = await streams.enter_async_context(connect(max_connection_calls=6))
            first, second, *_ = [await open_stream(streams, mesh, a) for _ in range(4)]
            with expect_error("LIMIT_REACHED"):
                await open_stream(streams, mesh, a)
            for _ in range(4):
                await open_stream(streams, mesh, b)
            with expect_error("OVERLOADED"):
                await open_stream(streams, mesh, c)
            assert await get_outcome(mesh.call(GetHomeFeedRequest(viewer_id=c.id))) == "OK"

            await first.aclose()
            await wait_for_stream_count(mesh, 7)
            await open_stream(streams, mesh, a)
        with expect_error("SOURCE_UNAVAILABLE") as caught:
            await anext(second)
    assert "stopping" in caught.value.message


async def test_slow_reader_is_disconnected_and_resumes_without_a_gap(deployment):
    a, b = await deployment.create_accounts("a b")
    await a.follow(b)
    # A small flow-control window, which a few messages fill.
    options = [("grpc.http2.bdp_probe", 0), ("grpc.http2.lookahead_bytes", 1024), ("grpc.enable_http_proxy", 0)]
    async with (
        start_replica(deployment, "feed", slow_reader_seconds=0.2) as connect,
        connect() as mesh,
        grpc.aio.insecure_channel(connect.address, options) as channel,
    ):
        watch = channel.unary_stream(
            "/feedmesh.v1.FeedLiveService/WatchHomeFeed", None, WatchHomeFeedResponse.FromString
        )
        call = watch(WatchHomeFeedRequest(viewer_id=a.id).SerializeToString())
        messages, posts = [await call.read()], []
        while await read_metrics(mesh, "feed", "feedmesh_open_streams"):
            posts += await asyncio.gather(*(b.create_post("字" * 500) for _ in range(5)))
            assert len(posts) < 1000

        with pytest.raises(grpc.aio.AioRpcError) as caught:  # noqa: PT012
            while True:
                messages.append(await call.read())
        error = ServiceError.from_rpc_error(caught.value, "feed")
        assert (error.code, error.reason) == (grpc.StatusCode.RESOURCE_EXHAUSTED, "SLOW_READER")

    missed = {post.id for post in posts} - {item.entry_id for message in messages for item in message.items}
    assert missed
    async with watch_home_feed(deployment, a, resume_token=messages[-1].resume_token) as screen:
        await screen.read_until(lambda: missed <= screen.items.keys())


async def test_stream_requires_a_client_token_and_ends_when_it_is_revoked(deployment, tmp_path):
    a, callers = await deployment.create_account(), tmp_path / "callers.toml"
    callers.write_text(build_caller_entry("web", "client") + build_caller_entry("ops", "operator"))
    async with start_replica(deployment, "feed", callers_file=callers) as connect, AsyncExitStack() as streams:
        web, ops, unknown = [
            await streams.enter_async_context(connect(token=build_token(n))) for n in ("web", "ops", "no")
        ]
        assert await get_outcome(open_stream(streams, ops, a)) == "CALLER_NOT_ALLOWED"
        assert await get_outcome(open_stream(streams, unknown, a)) == "UNAUTHENTICATED"
        messages = await open_stream(streams, web, a)

        replace_file(callers, build_caller_entry("ops", "operator"))
        await wait_until(lambda: get_outcome(web.call(GetHomeFeedRequest(viewer_id=a.id))), "UNAUTHENTICATED".__eq__)
        await a.create_post()
        with expect_error("UNAUTHENTICATED"):
            await anext(messages)
