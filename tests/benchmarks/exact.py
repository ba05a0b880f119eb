"""Imports a graph with `feedmesh import`, publishes posts, and compares complete home feeds with _REFERENCE_SQL."""

import asyncio
import random
import time

from feedmesh.dev.service import FEEDMESH_COMMAND
from feedmesh.v1.feed_pb2 import GetHomeFeedRequest
from feedmesh.v1.relation_pb2 import EDGE_KIND_FOLLOWING
from tests.benchmarks import data
from tests.benchmarks.load import run_concurrently

_REFERENCE_SQL = (
    "SELECT entry_id FROM post_entries WHERE author_id = %s"
    " OR author_id IN (SELECT other_id FROM relation_edges WHERE user_id = %s AND kind = %s) ORDER BY entry_id DESC"
)


async def run_scenario(bench):
    rng = random.Random(1)
    async with bench.start_deployment() as deployment:
        graph = bench.options.graph
        if not graph:
            graph = deployment.stack.data / "graph.txt"
            follows = data.generate_graph(rng, bench.scale_size(5000, min_size=200))
            graph.write_text("".join(f"{a - 1} {b - 1}\n" for a, b in follows))
        options = ("--create-profiles", "--id-offset", "1", "--data", deployment.stack.data)
        start = time.perf_counter()
        command = await asyncio.create_subprocess_exec(*FEEDMESH_COMMAND, "import", "follows", graph, *options)
        assert await command.wait() == 0
        bench.record_result("Importing the graph", [time.perf_counter() - start], "s", at_most=60)

        follows = data.read_graph(graph, mutual=False)
        stored = await deployment.record.query(
            "SELECT COUNT(*) FROM relation_edges WHERE kind = %s", EDGE_KIND_FOLLOWING
        )
        assert stored == [(len(follows),)]
        account_ids = sorted({user_id for follow in follows for user_id in follow})
        viewers = rng.sample(account_ids, bench.scale_size(200, min_size=20))
        # Half of the viewers have an inbox that receives the pushes; the others rebuild theirs afterwards.
        await run_concurrently(
            viewers[::2], lambda viewer_id: deployment.call(GetHomeFeedRequest(viewer_id=viewer_id)), callers=8
        )
        authors = rng.choices(account_ids, k=bench.scale_size(10_000, min_size=200))
        await run_concurrently(map(data.generate_plain_post, authors), deployment.call)
        await deployment.settle()

        await _compare_feeds(bench, deployment, viewers, "before")
        await deployment.redis.flushall()
        await _compare_feeds(bench, deployment, viewers, "after")


async def _compare_feeds(bench, deployment, viewers, phase):
    mismatched_viewer_ids, entry_count = [], 0
    for viewer_id in viewers:
        expected = [
            entry
            for (entry,) in await deployment.record.query(_REFERENCE_SQL, viewer_id, viewer_id, EDGE_KIND_FOLLOWING)
        ]
        items = await deployment.fetch_all(GetHomeFeedRequest(viewer_id=viewer_id))
        entry_count += len(expected)
        mismatched_viewer_ids += [viewer_id] * ([item.entry_id for item in items] != expected)
    name = f"Wrong feeds of {len(viewers)} ({entry_count:,} entries) {phase} a Redis flush"
    bench.record_result(name, [len(mismatched_viewer_ids)], "feeds", at_most=0)
    assert entry_count
    assert not mismatched_viewer_ids, f"the feeds of {mismatched_viewer_ids} differ from the _REFERENCE_SQL result"
