"""An error in one request fails only that request, and a repeated internal call takes effect once."""

import asyncio

import pytest

from feedmesh.concurrency.batcher import RequestBatcher
from feedmesh.core.errors import ServiceError, UnavailableError
from feedmesh.v1.discovery_pb2 import ClaimImpressionsRequest
from feedmesh.v1.feed_pb2 import GetPostRequest
from tests.harness.discovery import promote_post


@pytest.mark.parametrize("error", [KeyError(5), ServiceError("INTERNAL", "another service failed on item 5")])
async def test_an_error_caused_by_one_item_fails_only_that_item(error):
    stored_items = []

    async def store_items(items):
        if 5 in items:
            raise error
        stored_items.extend(items)
        return [None] * len(items)

    groups = RequestBatcher("test", store_items)
    outcomes = await asyncio.gather(*map(groups.submit_request, range(8)), return_exceptions=True)

    assert outcomes == [None] * 5 + [error] + [None] * 2
    assert stored_items == [0, 1, 2, 3, 4, 6, 7]


async def test_a_pass_is_not_repeated_after_an_outage():
    pass_sizes, error = [], UnavailableError("MySQL")

    async def store_items(items):
        pass_sizes.append(len(items))
        raise error

    groups = RequestBatcher("test", store_items)

    assert await asyncio.gather(*map(groups.submit_request, range(4)), return_exceptions=True) == [error] * 4
    assert pass_sizes == [4]


async def test_a_corrupt_post_fails_only_the_reads_and_writes_that_name_it(deployment):
    a, *readers = await deployment.import_accounts(9)
    corrupt_id, valid_id = await a.create_posts(2)
    await deployment.settle()
    ((record,),) = await deployment.record.query("SELECT record FROM post_posts WHERE id = %s", corrupt_id)
    update_sql = "UPDATE post_posts SET record = %s WHERE id = %s"

    await deployment.record.query(update_sql, b"\xff", corrupt_id)
    try:
        for call in (
            lambda reader, post_id: deployment.call(GetPostRequest(viewer_id=reader.id, post_id=post_id)),
            lambda reader, post_id: reader.like(post_id),
            lambda reader, post_id: reader.create_reply(post_id),
        ):
            post_ids = [valid_id, corrupt_id] * 4
            outcomes = await asyncio.gather(*map(call, readers, post_ids, strict=True), return_exceptions=True)
            assert [isinstance(outcome, ServiceError) for outcome in outcomes] == [False, True] * 4
    finally:
        await deployment.record.query(update_sql, record, corrupt_id)

    await deployment.settle()
    counters = await a.get_counters(valid_id)
    assert (counters.likes, counters.replies) == (4, 4)


async def test_a_repeated_claim_counts_one_impression(deployment):
    viewer, seller = await deployment.create_accounts("viewer seller")
    post = await seller.create_post()

    async def claim_impression(claim_id):
        request = ClaimImpressionsRequest(viewer_id=viewer.id, post_ids=[post.id], count=1, claim_id=claim_id)
        return list((await deployment.call(request)).post_ids)

    async with promote_post(deployment, post.id, max_impressions=2):
        assert await asyncio.gather(*map(claim_impression, [1, 1, 1])) == [[post.id]] * 3
        assert [await claim_impression(claim_id) for claim_id in (2, 2, 3)] == [[post.id], [post.id], []]
