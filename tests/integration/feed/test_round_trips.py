"""The number of store round trips for a page. Background tasks can inflate a count, so each measurement is retried."""

import pytest

from feedmesh.v1.relation_pb2 import ImportFollowsRequest
from tests.harness.waiting import wait_until

pytestmark = pytest.mark.only_on("dev")


async def get_command_counts(deployment):
    ((_, selects),) = await deployment.record.query("SHOW GLOBAL STATUS LIKE 'Com_select'")
    return int(selects), (await deployment.redis.info("commandstats"))["cmdstat_evalsha"]["calls"]


@pytest.mark.parametrize(("follows", "page_size"), [(1, 5), (300, 100)])
async def test_a_warm_home_page_takes_four_queries_and_one_script_whatever_its_size(deployment, follows, page_size):
    a, b = await deployment.create_accounts("a b")
    await a.follow(b)
    others = [followee.id for followee in await deployment.import_accounts(follows)]
    await deployment.call(ImportFollowsRequest(follower_ids=[a.id] * follows, followee_ids=others))
    await a.get_home_ids()
    await b.create_posts(page_size + 10)
    await deployment.settle()

    async def measure_round_trips():
        before = await get_command_counts(deployment)
        assert len((await a.get_home_page(page_size=page_size)).items) == page_size
        return [after - earlier for after, earlier in zip(await get_command_counts(deployment), before, strict=True)]

    await wait_until(measure_round_trips, [4, 1].__eq__)
