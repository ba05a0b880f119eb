"""Tests failover of one Redis or NATS cluster node under load."""

import asyncio
from contextlib import asynccontextmanager
from types import SimpleNamespace

import psutil
import pytest

from feedmesh.events.bus import STREAM_NAME, EventBus
from feedmesh.storage.urls import parse_url
from tests.harness import faults
from tests.harness.waiting import retry_transient_errors, wait_until

pytestmark = pytest.mark.only_on("cluster")


def kill_one_process(stack, store, port):
    (pid,) = [
        pid
        for pid in stack.pids(store)
        if any(connection.laddr.port == port for connection in psutil.Process(pid).net_connections())
    ]
    return faults.kill_processes(
        SimpleNamespace(pids=lambda _: [pid], process=stack.process, wait_restarted=stack.wait_restarted), store
    )


@asynccontextmanager
async def run_traffic(deployment):
    """Publishes and reads for the duration of the block, then verifies every home feed. Yields (readers, post ids)."""
    regular_author, celebrity = await deployment.create_accounts("b star")
    await deployment.import_accounts(10, following=celebrity)
    readers = await deployment.import_accounts(4, following=regular_author)
    await asyncio.gather(*(reader.follow(celebrity) for reader in readers))
    await asyncio.gather(*(reader.get_home_ids() for reader in readers))
    post_ids, stop_event = [], asyncio.Event()

    async def publish_and_read_feeds():
        while not stop_event.is_set():
            for author in (regular_author, celebrity):
                post_ids.append((await author.create_post()).id)
            await asyncio.gather(*(retry_transient_errors(reader.get_home_page) for reader in readers))

    async with asyncio.TaskGroup() as tasks:
        tasks.create_task(publish_and_read_feeds())
        await wait_until(lambda: len(post_ids) > 2)
        yield readers, post_ids
        initial_count = len(post_ids)
        await wait_until(lambda: len(post_ids) > initial_count + 2)
        stop_event.set()
    await deployment.settle()
    assert [await reader.get_home_ids() for reader in readers] == [sorted(post_ids, reverse=True)] * len(readers)


async def test_feeds_stay_exact_when_a_redis_master_is_replaced_by_a_replica_that_missed_pushes(tiny_deployment):
    redis = tiny_deployment.redis
    async with run_traffic(tiny_deployment) as (readers, post_ids):
        await redis.initialize()
        await redis.nodes_manager.initialize()
        master = redis.get_node_from_key(readers[0].inbox_key)

        async def find_replica_of_master():
            return (await redis.info("replication", target_nodes=master)).get("slave0", {})

        port = (await wait_until(find_replica_of_master, lambda replica: replica.get("state") == "online"))["port"]
        replica = redis.get_node("127.0.0.1", port)

        async def get_role():
            return (await redis.info("replication", target_nodes=replica))["role"]

        # An incorrect `masterauth` prevents the replica from reconnecting, so it misses subsequent writes.
        password = (await redis.config_get("masterauth", target_nodes=replica))["masterauth"]
        await redis.config_set("masterauth", "wrong", target_nodes=replica)
        await redis.execute_command("CLIENT KILL", "TYPE", "replica", target_nodes=master)
        first_missed_index = len(post_ids)
        await wait_until(lambda: len(post_ids) > first_missed_index + 2)
        await wait_until(
            lambda: readers[0].get_delivery_route(post_ids[first_missed_index + 1]), {"PUSHED", "PULLED"}.__contains__
        )
        await wait_until(
            lambda: readers[0].get_delivery_route(post_ids[first_missed_index + 2]), {"PUSHED", "PULLED"}.__contains__
        )
        async with kill_one_process(tiny_deployment.stack, "redis", master.port):
            await wait_until(get_role, lambda role: role == "master")
            await redis.config_set("masterauth", password, target_nodes=replica)

            async def get_route_of_new_post():
                return await retry_transient_errors(lambda: readers[0].get_delivery_route(post_ids[-3]))

            # Reads use the inbox cache again while the previous master is still down.
            await wait_until(get_route_of_new_post, {"PUSHED", "PULLED"}.__contains__)


async def test_delivery_continues_after_the_stream_leader_is_killed(tiny_deployment):
    url = tiny_deployment.stack.settings.nats_url
    bus = EventBus(url, 120)
    async with bus.open_jetstream() as jetstream:
        info = await jetstream.stream_info(STREAM_NAME)
    await bus.close()
    assert (info.config.num_replicas, len(info.cluster.replicas)) == (3, 2)
    _, port = parse_url("NATS", url, ["nats"], ["replicas"]).servers[int(info.cluster.leader[1:])]

    async with (
        run_traffic(tiny_deployment) as (readers, post_ids),
        kill_one_process(tiny_deployment.stack, "nats", port),
    ):
        initial_count = len(post_ids)
        await wait_until(lambda: len(post_ids) > initial_count + 2)
        await tiny_deployment.settle()
        assert post_ids[initial_count + 2] in await readers[0].get_home_ids()
