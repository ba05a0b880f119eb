"""The cost of GetThread's search for placeholders."""

import pytest

from feedmesh.v1.feed_pb2 import GetThreadRequest
from feedmesh.v1.resources_pb2 import VISIBILITY_DIRECT
from tests.harness.waiting import wait_until

pytestmark = pytest.mark.only_on("dev")


async def test_an_anonymous_read_does_not_search_a_direct_conversation(deployment):
    author, replier = await deployment.create_accounts("author replier")
    root = await author.create_post()
    reply = await replier.create_reply(root, visibility=VISIBILITY_DIRECT)
    for account in (author, replier) * 15:
        reply = await account.create_reply(reply)
    await deployment.settle()

    async def count_selects():
        ((_, select_count),) = await deployment.record.query("SHOW GLOBAL STATUS LIKE 'Com_select'")
        return int(select_count)

    async def measure_selects():
        initial_count = await count_selects()
        assert not (await deployment.call(GetThreadRequest(post_id=root.id))).replies
        return await count_selects() - initial_count

    # Background tasks can inflate the count, so the measurement is retried. A search takes one query for each level.
    await wait_until(measure_selects, lambda select_count: select_count < 25)
