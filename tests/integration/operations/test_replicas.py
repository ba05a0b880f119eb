import asyncio
from contextlib import AsyncExitStack

from feedmesh.rpc.mesh import Mesh
from tests.harness.deployment import Deployment
from tests.harness.replica import find_free_address, run_replica
from tests.harness.waiting import wait_until


async def test_a_rolling_restart_under_load_fails_no_call(deployment):
    a, b = await deployment.create_accounts("a b")
    addresses = [find_free_address(), find_free_address()]
    address_list = ",".join(addresses).replace("127.0.0.1", "localhost", 1)
    published = []

    async with AsyncExitStack() as resources:
        replicas = [await resources.enter_async_context(AsyncExitStack()) for _ in addresses]
        for replica, address in zip(replicas, addresses, strict=True):
            await replica.enter_async_context(run_replica(deployment.stack, "post", address, deployment.env))
        mesh = await resources.enter_async_context(
            Mesh(deployment.stack.settings.model_copy(update={"post_address": address_list}))
        )
        balanced = await resources.enter_async_context(Deployment(deployment.stack, mesh))
        restarting = True

        async def publish_posts(author):
            while restarting:
                published.append((await author.with_deployment(balanced).create_post()).id)

        async def wait_for_progress():
            target_count = len(published) + 20
            await wait_until(lambda: len(published) >= target_count)

        async with asyncio.TaskGroup() as load:
            for author in (a, b) * 2:
                load.create_task(publish_posts(author))
            for replica, address in zip(replicas, addresses, strict=True):
                await wait_for_progress()
                await replica.aclose()
                await wait_for_progress()
                await replica.enter_async_context(run_replica(deployment.stack, "post", address, deployment.env))
            await wait_for_progress()
            restarting = False

    assert sorted(await a.get_user_feed_ids(a, page_size=100) + await b.get_user_feed_ids(b, page_size=100)) == sorted(
        published
    )
