"""Measures the storage size of each kind of entity: python -m tests.cluster.sizes."""

import asyncio
import random
import tempfile
from pathlib import Path

from feedmesh.dev.stack import Stack
from feedmesh.rpc.mesh import Mesh
from feedmesh.v1.resources_pb2 import Profile
from tests.benchmarks import data
from tests.benchmarks.load import run_concurrently
from tests.harness.account import Account
from tests.harness.deployment import DEFAULT_ENV, Deployment
from tests.harness.waiting import retry_transient_errors

ACCOUNT_COUNT, POST_COUNT, LIKE_COUNT = 2000, 5000, 5000


async def get_used_page_bytes(database, tables):
    """Returns the bytes of the buffer pool pages of `tables`, which fit in memory.

    File sizes would be dominated by the empty extents of small tables.
    """
    sql = "SELECT COUNT(*) * @@innodb_page_size FROM information_schema.innodb_buffer_page WHERE table_name IN %s"
    ((total,),) = await database.query(sql, [f"`feedmesh`.`{table}`" for table in tables])
    return int(total)


async def measure_sizes(deployment):
    rng = random.Random(1)
    accounts = [Account(deployment, Profile(user_id=i)) for i in range(1, ACCOUNT_COUNT + 1)]

    async def report_size(label, count, tables, load_coroutine):
        before = await get_used_page_bytes(deployment.record, tables.split())
        await load_coroutine
        await deployment.settle()
        print(
            f"{label:<32}{(await get_used_page_bytes(deployment.record, tables.split()) - before) / count:8.0f}",
            flush=True,
        )

    ids = [account.id for account in accounts]
    await report_size("profile", ACCOUNT_COUNT, "profile_profiles profile_names", data.load_profiles(deployment, ids))
    follows = data.generate_graph(rng, ACCOUNT_COUNT)
    rng.shuffle(follows)
    await report_size("follow", len(follows), "relation_edges", data.load_follows(deployment, follows))
    for label, generate_post in (
        ("short post", data.generate_plain_post),
        ("rich post", lambda i: data.generate_rich_post(rng, i, ACCOUNT_COUNT)),
    ):
        posts = map(generate_post, rng.choices(ids, k=POST_COUNT))
        await report_size(
            label, POST_COUNT, "post_posts post_entries post_topics", data.load_posts(deployment, posts, POST_COUNT)
        )

    post_ids = [row[0] for row in await deployment.record.query("SELECT id FROM post_posts ORDER BY id LIMIT 500")]
    likes = {(rng.choice(ids), rng.choice(post_ids)) for _ in range(LIKE_COUNT)}
    like_coroutine = run_concurrently(
        likes, lambda like: retry_transient_errors(lambda: accounts[like[0] - 1].like(like[1])), callers=64
    )
    await report_size("like", len(likes), "counter_marks counter_user_marks", like_coroutine)

    reader, author = await deployment.create_accounts("reader author")
    await reader.follow(author)
    await retry_transient_errors(reader.get_home_page)
    # The last size is an inbox's maximum: its capacity plus the appends that precede a trim.
    for pushes, count in ((50, 50), (500, 450), (624, 124)):
        await data.load_posts(deployment, (data.generate_plain_post(author.id) for _ in range(count)), count)
        print(
            f"{f'inbox after {pushes} pushes':<32}{await deployment.redis.memory_usage(reader.inbox_key, samples=0):8}"
        )


async def main():
    with tempfile.TemporaryDirectory() as directory, Stack(Path(directory), DEFAULT_ENV) as stack:
        async with Mesh(stack.settings) as mesh, Deployment(stack, mesh) as deployment:
            await measure_sizes(deployment)


if __name__ == "__main__":
    asyncio.run(main())
