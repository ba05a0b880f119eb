"""Recovery from a partial loss of the event stream, and expiry of the consumers of removed replicas."""

import asyncio
import shutil
from contextlib import asynccontextmanager

import nats
import pytest
from nats.js.errors import APIError, NotFoundError

from feedmesh.events.bus import STREAM_NAME, EventBus, get_event_subject
from feedmesh.events.consumer import Consumer, Subscription
from feedmesh.events.dead_letters import DeadLetterStore
from feedmesh.rpc.settings import SERVICES
from feedmesh.v1.events_pb2 import Event
from tests.harness import faults
from tests.harness.errors import expect_error
from tests.harness.waiting import TIMEOUT_SECONDS, wait_until


@asynccontextmanager
async def open_jetstream(deployment):
    async with await nats.connect(deployment.stack.settings.nats_url) as client:
        yield client.jetstream(timeout=TIMEOUT_SECONDS)


async def wait_until_published(deployment):
    await wait_until(
        lambda: deployment.record.query("SELECT id FROM post_outbox WHERE stream = 0"), lambda rows: not rows
    )


async def test_stream_rejects_purge_and_message_deletion(deployment):
    await (await deployment.create_account()).create_post()
    await deployment.settle()

    async with open_jetstream(deployment) as js:
        last_sequence = (await js.stream_info(STREAM_NAME)).state.last_seq
        for removal in (js.purge_stream(STREAM_NAME), js.delete_msg(STREAM_NAME, last_sequence)):
            with pytest.raises(APIError, match="not permitted"):
                await removal


async def test_counters_are_correct_after_a_stream_rollback(scratch, tmp_path):
    a, b = await scratch.create_accounts("a b")
    post = await b.create_post()
    await scratch.settle()
    store = scratch.stack.data / "nats" / "jetstream"
    async with scratch.freeze_processes("nats"):
        shutil.copytree(store, tmp_path / "old")

    async with scratch.freeze_processes("counter"):
        await a.create_reply(post)
        await wait_until_published(scratch)
        async with faults.kill_processes(scratch.stack, "nats", "counter"):
            shutil.rmtree(store)
            shutil.copytree(tmp_path / "old", store)
            # This event reuses the lost event's sequence number.
            await a.create_quote(post)
    await scratch.wait_until_recovered()

    counters = await b.get_counters(post)
    assert (counters.replies, counters.quotes) == (1, 1)


async def test_counters_are_correct_after_a_gap_in_the_stream(scratch):
    a, b = await scratch.create_accounts("a b")
    post = await b.create_post()
    await scratch.settle()

    async with scratch.kill_processes("counter"), open_jetstream(scratch) as js:
        for _ in range(3):
            await a.create_reply(post)
        await wait_until_published(scratch)
        await scratch.create_account()
        await js.update_stream((await js.stream_info(STREAM_NAME)).config, max_msgs_per_subject=1)

    assert (await b.get_counters(post)).replies == 3


async def test_stream_is_recreated_after_its_files_are_deleted(scratch):
    a, b = await scratch.create_accounts("a b")
    post = await b.create_post()
    await scratch.settle()

    async with scratch.freeze_processes(*SERVICES):
        # NATS keeps the files open until it restarts.
        async with faults.kill_processes(scratch.stack, "nats"):
            pass
        shutil.rmtree(*scratch.stack.data.glob(f"nats/jetstream/*/streams/{STREAM_NAME}"))
        bus = EventBus(scratch.stack.settings.nats_url, 120)
        old_generation = await bus.get_stream_generation()
        with expect_error("SOURCE_UNAVAILABLE"):
            await bus.publish_message("feedmesh.test", b"", "refused")
        assert await bus.get_stream_generation() != old_generation
        await bus.close()
    await a.create_reply(post)
    await scratch.settle()

    assert (await b.get_counters(post)).replies == 1


async def test_event_expiry_does_not_recreate_the_stream(scratch):
    await (await scratch.create_account()).create_post()
    await scratch.settle()

    async with open_jetstream(scratch) as js:
        config = (await js.stream_info(STREAM_NAME)).config
        await js.update_stream(config, max_age=0.2, duplicate_window=0.1)
        await wait_until(lambda: js.stream_info(STREAM_NAME), lambda info: not info.state.messages)
        await js.update_stream(config)
        await scratch.wait_until_recovered()

        assert (await js.stream_info(STREAM_NAME)).config.description == config.description


async def test_inactive_per_replica_consumers_expire(deployment):
    await deployment.create_account()
    await deployment.settle()
    bus = EventBus(deployment.stack.settings.nats_url, 120)
    subscription = Subscription(
        "temporary", get_event_subject("profile"), Event, lambda _: asyncio.sleep(0), inactive_timeout_seconds=1
    )

    async with open_jetstream(deployment) as js:

        async def is_consumer_deleted():
            # consumers_info returns null for a consumer that is being deleted, which nats-py cannot parse.
            try:
                await js.consumer_info(STREAM_NAME, "temporary")
            except NotFoundError:
                return True

        await asyncio.wait_for(
            Consumer(bus, subscription, DeadLetterStore("profile", None)).consume_batch(), TIMEOUT_SECONDS
        )
        await bus.close()
        await wait_until(is_consumer_deleted)
        inactive_thresholds = {
            consumer.name: consumer.config.inactive_threshold for consumer in await js.consumers_info(STREAM_NAME)
        }

    assert {seconds for name, seconds in inactive_thresholds.items() if name.startswith("search-")} == {3600}
    assert not inactive_thresholds["counter-counter"]
