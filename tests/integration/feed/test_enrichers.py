"""Enrichers add external data to feed items."""

import asyncio
import json
from collections import defaultdict

import grpc
import pytest

from examples import enricher as example
from feedmesh.rpc.mesh import Mesh
from feedmesh.v1.enricher_pb2 import EnrichResponse
from feedmesh.v1.feed_pb2 import SOURCE_EXTENSIONS, GetForYouFeedRequest
from feedmesh.v1.resources_pb2 import VISIBILITY_DIRECT
from tests.harness.account import build_mask, get_post_ids
from tests.harness.deployment import Deployment
from tests.harness.errors import expect_error
from tests.harness.replica import find_free_address, run_replica
from tests.harness.waiting import wait_until

TEN = [f"source{number}" for number in range(10)]


class EnricherServer:
    """One server for the example enricher, ten post enrichers, one with a short timeout and an essential one."""

    def __init__(self):
        self.reset_state()

    def reset_state(self):
        self.asked, self.headers = defaultdict(list), {}
        self.broken, self.stuck, self.barrier, self.size = set(), set(), None, 1

    async def enrich(self, request, context):
        self.asked[request.name] += request.ids
        self.headers[request.name] = dict(context.invocation_metadata()).get("authorization")
        if request.name in self.broken:
            await context.abort(grpc.StatusCode.INTERNAL, "broken")
        if request.name in self.stuck:
            await asyncio.Event().wait()
        if self.barrier and request.name in TEN:
            await self.barrier.wait()
        if request.name == "badge":
            return await example.enrich(request, context)
        return EnrichResponse(enrichments=[{"id": i, "data": {"id": str(i) * self.size}} for i in request.ids])


@pytest.fixture(scope="module")
async def joined(deployment):
    sources, address, feed_address = EnricherServer(), find_free_address(), find_free_address()
    server = example.build_server(address, sources.enrich)
    await server.start()
    patient = {"address": address, "budget_ms": 20_000}
    registered = dict.fromkeys(TEN, patient) | {
        "badge": patient | {"key": "author"},
        "wallet": patient | {"essential": True, "token": "the-wallets-token"},
        "hasty": {"address": address},
    }
    settings = deployment.stack.settings.model_copy(update={"feed_address": feed_address})
    async with (
        run_replica(
            deployment.stack, "feed", feed_address, deployment.env | {"FEEDMESH_ENRICHERS": json.dumps(registered)}
        ),
        Mesh(settings) as mesh,
        Deployment(deployment.stack, mesh) as enriched,
    ):
        yield enriched, sources
    await server.stop(0)


@pytest.fixture
def setting(joined):
    joined[1].reset_state()
    return joined


async def test_enrichments_keyed_by_post_author_and_viewer_are_added_to_items_and_quotes(setting):
    deployment, sources = setting
    a, b = await deployment.create_accounts("a b")
    theirs, hidden = await b.create_post(), await b.create_post(visibility=VISIBILITY_DIRECT)
    quote = await a.create_quote(theirs)

    (item,) = await a.batch_get_items(quote, hidden)
    blended = (await deployment.call(GetForYouFeedRequest(viewer_id=a.id, read_mask=build_mask("extensions")))).items[0]

    assert item.extensions["wallet"]["id"] == blended.extensions["wallet"]["id"] == str(quote.id)
    assert item.quoted.extensions["wallet"]["id"] == str(theirs.id)
    assert dict(item.extensions["badge"]) == {"title": "member", "yours": True}
    assert dict(item.quoted.extensions["badge"]) == {"title": "member"}
    assert hidden.id not in sources.asked["wallet"]
    assert (sources.headers["wallet"], sources.headers["badge"]) == ("Bearer the-wallets-token", None)


async def test_ten_enrichers_are_called_concurrently(setting):
    deployment, sources = setting
    a = await deployment.create_account()
    post = await a.create_post()
    # No enricher responds until all ten have been called.
    sources.barrier = asyncio.Barrier(10)

    (item,) = await a.batch_get_items(post)

    assert set(TEN) <= set(item.extensions)


@pytest.mark.parametrize(("fault", "name"), [("broken", "badge"), ("stuck", "hasty")])
async def test_failed_optional_enricher_is_named_in_degraded_and_recovers(setting, fault, name):
    deployment, sources = setting
    a = await deployment.create_account()
    post = await a.create_post()
    getattr(sources, fault).add(name)

    pages = [await a.get_home_page() for _ in range(6)]

    for page in pages:
        assert (get_post_ids(page.items), SOURCE_EXTENSIONS in page.degraded) == ([post.id], True)
        assert name in page.items[0].missing_extensions
        assert name not in page.items[0].extensions
        assert "wallet" in page.items[0].extensions
    assert len(sources.asked[name]) <= 3
    sources.reset_state()
    await wait_until(a.get_home_page, lambda page: name in page.items[0].extensions)


async def test_failed_essential_enricher_fails_only_pages_that_request_extensions(setting):
    deployment, sources = setting
    a = await deployment.create_account()
    post = await a.create_post()
    sources.broken.add("wallet")

    assert await a.get_home_ids(read_mask=build_mask("post")) == [post.id]
    assert "wallet" not in sources.asked
    with expect_error("SOURCE_UNAVAILABLE"):
        await a.get_home_page()


async def test_oversized_enrichment_is_dropped_and_listed_as_missing(setting):
    deployment, sources = setting
    a = await deployment.create_account()
    post = await a.create_post()
    sources.size = 2000

    (item,) = await a.batch_get_items(post)

    assert "source0" in item.missing_extensions
    assert "source0" not in item.extensions
