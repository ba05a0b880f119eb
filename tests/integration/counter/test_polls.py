"""Poll votes and their counters."""

import pytest

from feedmesh.v1.resources_pb2 import Poll
from tests.harness.errors import expect_error, get_outcome
from tests.harness.waiting import get_near_future_time, wait_until_after

OPTIONS = ["red", "green", "blue"]


async def get_poll_state(viewer, post):
    item = await viewer.get_item(post)
    return item.counters.voters, list(item.counters.poll_votes), list(item.viewer.voted_options)


async def test_vote_can_be_repeated_changed_and_withdrawn(deployment):
    a, b, c = await deployment.create_accounts("a b c")
    post = await b.create_post(poll=Poll(options=OPTIONS))
    assert await get_poll_state(a, post) == (0, [0, 0, 0], [])
    await c.set_vote(post, 0)
    await deployment.settle()

    for options, voters, votes in (([0], 2, [2, 0, 0]), ([0], 2, [2, 0, 0]), ([2], 2, [1, 0, 1]), ([], 1, [1, 0, 0])):
        await a.set_vote(post, *options)
        assert await get_poll_state(a, post) == (voters, votes, options)
        await deployment.settle()
        assert await get_poll_state(a, post) == (voters, votes, options)
        assert await get_poll_state(b, post) == (voters, votes, [])


async def test_voter_with_multiple_options_is_counted_once(deployment):
    a, b = await deployment.create_accounts("a b")
    post = await b.create_post(poll=Poll(options=map(str, range(10)), multiple=True))

    await a.set_vote(post, 9, 0)
    await b.set_vote(post, 9)
    await deployment.settle()

    assert await get_poll_state(a, post) == (2, [1, *[0] * 8, 2], [0, 9])


@pytest.mark.parametrize("options", [[3], [-1], [0, 1], [2**31 - 1]], ids=str)
async def test_vote_with_invalid_options_is_rejected(deployment, options):
    b = await deployment.create_account()
    post = await b.create_post(poll=Poll(options=OPTIONS))

    with expect_error("INVALID_FIELD", "options"):
        await b.set_vote(post, *options)

    assert await get_poll_state(b, post) == (0, [0, 0, 0], [])


async def test_vote_on_a_post_without_a_poll_is_rejected(deployment):
    b = await deployment.create_account()

    with expect_error("INVALID_FIELD"):
        await b.set_vote(await b.create_post(), 0)


async def test_closed_poll_rejects_votes_and_keeps_its_counters(deployment):
    a, b = await deployment.create_accounts("a b")
    closing_time = get_near_future_time()
    post = await b.create_post(poll=Poll(options=OPTIONS, closes_at=closing_time))
    await a.set_vote(post, 1)

    await wait_until_after(closing_time)

    assert [await get_outcome(vote) for vote in (b.set_vote(post, 0), a.set_vote(post, 0), a.set_vote(post))] == [
        "POLL_CLOSED"
    ] * 3
    assert await get_poll_state(a, post) == (1, [0, 1, 0], [1])
