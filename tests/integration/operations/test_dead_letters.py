import asyncio
from contextlib import asynccontextmanager

import nats

from feedmesh.events.bus import get_event_subject
from feedmesh.v1.events_pb2 import Event
from feedmesh.v1.operations_pb2 import GetStatusRequest, ListParkedEventsRequest
from tests.harness.commands import get_command_error, run_feedmesh
from tests.harness.waiting import wait_until


async def run_events_command(deployment, *arguments):
    return await asyncio.to_thread(run_feedmesh, "events", *arguments, "--data", deployment.stack.data)


async def list_parked_events(deployment):
    return list((await deployment.call(ListParkedEventsRequest(), service="counter")).events)


@asynccontextmanager
async def fail_counter_writes(deployment, post):
    """Makes counter writes fail for `post` only."""
    await deployment.record.query(
        "CREATE TRIGGER fault BEFORE INSERT ON counter_totals FOR EACH ROW"
        f" IF NEW.post_id = {post.id} THEN SIGNAL SQLSTATE '22003' SET MYSQL_ERRNO = 1690; END IF"
    )
    try:
        yield
    finally:
        await deployment.record.query("DROP TRIGGER fault")


async def test_only_the_failing_event_is_dead_lettered_and_it_can_be_replayed(deployment):
    a, b = await deployment.create_accounts("a b")
    failing_post, valid_post = await b.create_post(), await b.create_post()
    await deployment.settle()

    async with fail_counter_writes(deployment, failing_post):
        await a.like(failing_post)
        await a.like(valid_post)
        await deployment.settle()

        (event,) = await list_parked_events(deployment)
        assert [(await b.get_counters(post)).likes for post in (failing_post, valid_post)] == [0, 1]
        assert (await deployment.call(GetStatusRequest(), service="counter")).parked_events == 1
        assert "stay parked" in get_command_error(await run_events_command(deployment, "replay"))

    assert f"{event.id}" in (await run_events_command(deployment, "replay", event.id)).stdout
    assert (await b.get_counters(failing_post)).likes == 1
    assert await list_parked_events(deployment) == []


async def test_undecodable_message_is_dead_lettered_until_discarded(deployment):
    a, b = await deployment.create_accounts("a b")
    post = await b.create_post()
    async with await nats.connect(deployment.stack.settings.nats_url) as client:
        await client.jetstream().publish(get_event_subject("counter", "live"), b"\xff\xff\xff")
    await a.like(post)
    await deployment.settle()

    assert (await b.get_counters(post)).likes == 1
    output_rows = [line.split() for line in (await run_events_command(deployment)).stdout.splitlines()]
    assert ["counter-counter", "3", "bytes", "google.protobuf.message.DecodeError"] in [
        [line[1], *line[3:]] for line in output_rows
    ]

    await run_events_command(deployment, "discard", *(line[0] for line in output_rows))
    assert await list_parked_events(deployment) == []


async def test_oversized_event_is_dead_lettered_without_blocking_other_events(deployment):
    a, b = await deployment.create_accounts("a b")
    post = await b.create_post()
    oversized_payload = Event(id=1, traceparent="x" * 2_000_000).SerializeToString()
    await deployment.record.query(
        "INSERT INTO counter_outbox (shard_key, id, bulk, event) VALUES (1, 1, 0, %s)", oversized_payload
    )
    await a.like(post)
    await deployment.settle()

    (event,) = await list_parked_events(deployment)
    assert (event.consumer, event.size) == ("counter-relay-live", len(oversized_payload))
    assert (await b.get_counters(post)).likes == 1
    assert "stay parked" in get_command_error(await run_events_command(deployment, "replay"))
    await run_events_command(deployment, "discard", event.id)
    await deployment.record.query("DELETE FROM counter_outbox WHERE shard_key = 1 AND id = 1")


async def test_outage_produces_no_dead_letters(deployment):
    a, b = await deployment.create_accounts("a b")
    await a.follow(b)
    await a.get_home_ids()

    async with await nats.connect(deployment.stack.settings.nats_url) as client, deployment.kill_processes("redis"):

        async def count_deliveries():
            return (await client.jetstream().consumer_info("FEEDMESH", "fanout-live")).delivered.consumer_seq

        before = await count_deliveries()
        post = await b.create_post()
        await wait_until(count_deliveries, lambda count: count > before + 5)
        assert (await deployment.call(GetStatusRequest(), service="fanout")).parked_events == 0

    assert await a.get_home_ids() == [post.id]
