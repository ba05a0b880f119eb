"""One trace covers a write up to the inbox, and one covers a page with its downstream calls."""

import asyncio
from functools import partial

import pytest

from feedmesh.v1.feed_pb2 import GetHomeFeedRequest, GetPostRequest
from feedmesh.v1.post_pb2 import CreatePostRequest
from tests.harness.deployment import NONEXISTENT_ID
from tests.harness.errors import expect_error
from tests.harness.waiting import wait_until
from tests.integration.gateway.http import GatewayClient, get_jwt_secret


async def create_follower_and_author(deployment):
    a, b = await deployment.create_accounts("a b")
    await a.follow(b)
    await b.follow(a)
    await a.get_home_ids()
    await deployment.settle()
    return a, b


async def test_one_trace_covers_a_publish_through_nats_to_the_inbox(tuned_deployment, collector):
    _, b = await create_follower_and_author(tuned_deployment)
    trace = collector.create_trace()

    await tuned_deployment.call(CreatePostRequest(author_id=b.id, text="traced"), metadata=trace.metadata)

    for step, service in (("publish", "post"), ("consume fanout", "fanout"), ("push", "fanout")):
        span, *_ = await wait_until(partial(trace.find_spans, step))
        assert (span.service, trace.get_span_path(span)[0].name) == (service, "feedmesh.v1.PostService/CreatePost")


async def test_one_trace_covers_a_page_with_its_parallel_calls(tuned_deployment, collector):
    a, b = await create_follower_and_author(tuned_deployment)
    await b.create_post()
    await tuned_deployment.settle()
    trace = collector.create_trace()

    # One service is frozen, so spans from the others prove that the calls are concurrent.
    async with tuned_deployment.freeze_processes("profile"):
        page = asyncio.ensure_future(tuned_deployment.call(GetHomeFeedRequest(viewer_id=a.id), metadata=trace.metadata))
        await wait_until(lambda: {span.service for span in trace.spans.values()} >= {"relation", "post", "fanout"})
    await page

    services = {"feed", "profile", "relation", "post", "counter", "fanout"}
    await wait_until(
        lambda: {span.service for span in trace.find_spans("")}, lambda service_names: service_names == services
    )
    assert {trace.get_span_path(span)[0].name for span in trace.find_spans("")} == {
        "feedmesh.v1.FeedService/GetHomeFeed"
    }


async def test_a_failed_call_is_recorded_as_failed_and_unsampled_calls_are_not_recorded(tuned_deployment, collector):
    await create_follower_and_author(tuned_deployment)
    trace = collector.create_trace()

    with expect_error("POST_NOT_FOUND"):
        await tuned_deployment.call(GetPostRequest(post_id=NONEXISTENT_ID), metadata=trace.metadata)

    [span] = await wait_until(lambda: trace.find_spans("FeedService/GetPost"))
    assert span.failed
    assert collector.strays == []


@pytest.mark.only_on("dev")
async def test_gateway_propagates_a_trace_context_and_ignores_a_malformed_one(tuned_deployment, collector):
    a, trace = await tuned_deployment.create_account(), collector.create_trace()
    http = GatewayClient(tuned_deployment.stack.settings.gateway_address, get_jwt_secret(tuned_deployment.stack, "jwt"))

    assert (await http("GET /feed/home", a, headers={"traceparent": "né"})).data == []
    for line, rpc in (("GET /feed/home", "GetHomeFeed"), ("GET /feed/home/stream", "WatchHomeFeed")):
        await http(line, a, headers=dict(trace.metadata))
        await wait_until(partial(trace.find_spans, rpc))
