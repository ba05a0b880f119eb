"""The settings for the publish rate limit and the maximum text length."""

import asyncio

from tests.harness.errors import expect_error, get_outcome


async def test_author_above_the_publish_rate_limit_receives_a_retry_delay(tuned_deployment):
    a, b = await tuned_deployment.create_accounts("a b")
    first = await a.create_post(request_id="first")

    results = await asyncio.gather(*(get_outcome(a.create_post()) for _ in range(15)))

    assert sorted(results) == ["OK"] * 9 + ["RATE_LIMITED"] * 6
    with expect_error("RATE_LIMITED") as caught:
        await a.create_post()
    assert 0 < caught.value.retry_after <= 60
    assert len(await a.get_user_feed_ids(a)) == 10
    assert await a.create_post(request_id="first") == first
    assert await get_outcome(b.create_post()) == await get_outcome(a.delete_post(first)) == "OK"


async def test_rejected_posts_do_not_consume_the_rate_limit(tuned_deployment):
    a = await tuned_deployment.create_account()

    for _ in range(12):
        with expect_error("INVALID_FIELD", "text"):
            await a.create_post("字" * 101)

    assert await get_outcome(a.create_post("字" * 100)) == "OK"
