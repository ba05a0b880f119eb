import asyncio
import json
from contextlib import AsyncExitStack
from functools import partial

from feedmesh.v1.operations_pb2 import GetStatusRequest
from feedmesh.v1.post_pb2 import CreatePostRequest
from tests.harness.commands import run_feedmesh
from tests.harness.errors import get_outcome
from tests.harness.operations import read_metrics, start_replica
from tests.harness.waiting import retry_transient_errors, wait_until

READ_INBOXES = "FanoutInternalService/ReadInboxes"


async def run_status_command(deployment, *options):
    return await asyncio.to_thread(run_feedmesh, "status", "--data", deployment.stack.data, *options)


async def test_services_start_before_their_dependencies(deployment):
    a, b = await deployment.create_accounts("a b")
    await a.follow(b)
    request = CreatePostRequest(author_id=b.id, text="early", request_id="early")

    async with AsyncExitStack() as resources:
        async with deployment.kill_processes("mysql", "redis", "nats", "profile"):
            connect = await resources.enter_async_context(start_replica(deployment, "post"))
            mesh = await resources.enter_async_context(connect())
            await resources.enter_async_context(start_replica(deployment, "fanout"))
            assert await get_outcome(mesh.call(request, timeout=1)) == "SOURCE_UNAVAILABLE"
        post = (await retry_transient_errors(lambda: mesh.call(request))).post
        await wait_until(
            lambda: mesh.call(GetStatusRequest(), service="post"), lambda status: all(status.stores.values())
        )

    await deployment.settle()
    assert await a.get_home_ids() == [post.id]


async def test_writes_succeed_during_a_nats_outage_and_status_reports_the_backlog(deployment):
    a, b = await deployment.create_accounts("a b")
    await a.follow(b)
    await a.get_home_ids()
    await deployment.settle()

    async with deployment.kill_processes("nats"):
        posts = await b.create_posts(3)
        result = await run_status_command(deployment, "--json")

    (row,) = [row for row in json.loads(result.stdout) if row["service"] == "post"]
    assert (result.returncode, row["problem"], row["outbox"]["events"]) == (1, "no answer from nats", 3)
    assert row["outbox"]["oldest_seconds"] > 0
    assert await a.get_home_ids() == posts
    result = await run_status_command(deployment)
    assert result.returncode == 0
    assert {line.split()[-1] for line in result.stdout.splitlines()[1:]} == {"ok"}


async def test_frozen_redis_is_skipped_after_a_timeout_and_status_reports_the_lag(deployment):
    a, b = await deployment.create_accounts("a b")
    await a.follow(b)
    old = await b.create_post()
    await deployment.settle()
    await a.get_home_ids()

    async def count_slow_calls():
        """Counts ReadInboxes calls that exceeded the 1 s Redis timeout."""
        read_bucket = partial(
            read_metrics, deployment.mesh, "fanout", "feedmesh_rpc_duration_seconds_bucket", rpc=READ_INBOXES
        )
        return await read_bucket(le="+Inf") - await read_bucket(le="1.0")

    before = await count_slow_calls()
    async with deployment.freeze_processes("redis"):
        new = await b.create_post()
        for _ in range(10):
            assert await a.get_home_ids() == [new.id, old.id]
        status = await deployment.call(GetStatusRequest(), service="fanout")

    assert await count_slow_calls() - before < 5
    (backlog,) = [consumer for consumer in status.consumers if consumer.name == "fanout-live"]
    assert (status.stores["redis"], backlog.events) == (False, 1)
    assert backlog.oldest_seconds > 0
    await deployment.wait_until_recovered()

    async def count_cache_hits():
        await a.get_home_ids()
        return await read_metrics(
            deployment.mesh, "fanout", "feedmesh_cache_lookups_total", cache="inboxes", result="hit"
        )

    await wait_until(count_cache_hits, (await count_cache_hits()).__lt__)


async def test_concurrent_mysql_reads_are_limited_during_a_redis_outage(deployment):
    b = await deployment.create_account()
    followers = await deployment.import_accounts(24, following=b)
    post = await b.create_post()
    await deployment.settle()

    async with deployment.freeze_processes("redis"):
        await followers[0].get_home_ids()
        async with deployment.record.hold_locks("LOCK TABLES post_entries WRITE"):
            before = await read_metrics(deployment.mesh, "fanout", "feedmesh_degradations_total")
            pages = asyncio.gather(*(account.get_home_ids() for account in followers))
            await wait_until(
                lambda: read_metrics(deployment.mesh, "fanout", "feedmesh_degradations_total"), (before + 24).__le__
            )
            await deployment.record.wait_until_blocked(b.id, 8)
            assert len(await deployment.record.find_waiting_connections(b.id)) == 8
        assert await pages == [[post.id]] * 24
    await deployment.wait_until_recovered()
