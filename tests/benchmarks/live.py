"""Measures publish-to-stream latency relative to a single home read, and memory usage under stream churn."""

import asyncio
import random
import statistics
import time
from collections import Counter, defaultdict
from contextlib import aclosing

import psutil

from feedmesh.v1.feed_live_pb2 import WatchHomeFeedRequest
from feedmesh.v1.feed_pb2 import GetHomeFeedRequest
from tests.benchmarks import data
from tests.benchmarks.bench import compute_ratios
from tests.benchmarks.load import open_page_reader, run_concurrently
from tests.benchmarks.meters import CpuMeter, get_server_processes, measure_median_ms
from tests.harness.operations import read_metrics
from tests.harness.waiting import wait_until

_POSTS_PER_SECOND = 50
_TOLERANCE_RATIO, _TOLERANCE_MEGABYTES = 0.03, 3


async def run_scenario(bench):
    rng, account_count = random.Random(1), bench.scale_size(5000, min_size=200)
    follows, count = data.generate_graph(rng, account_count), 4 * account_count
    viewers = rng.sample(range(1, account_count + 1), bench.scale_size(2000, min_size=20))
    async with bench.start_deployment() as deployment, open_page_reader(deployment) as page_reader:
        await data.load_profiles(deployment, range(1, account_count + 1))
        await data.load_follows(deployment, follows)
        await data.load_posts(
            deployment,
            (data.generate_rich_post(rng, 1 + i % account_count, account_count) for i in range(count)),
            count,
        )

        def read_home(viewer_id=None):
            return page_reader.read_full_page(GetHomeFeedRequest(viewer_id=viewer_id or rng.choice(viewers)))

        await run_concurrently(viewers, read_home)
        viewer_set = set(viewers)
        recipient_counts = Counter(followee for follower, followee in follows if follower in viewer_set) + Counter(
            viewer_set
        )
        results = defaultdict(list)
        for _ in bench.rounds:
            results["lone"].append(await measure_median_ms(read_home, bench.scale_size(500, min_size=20)))
            for name, value in (
                await _run_round(bench, deployment, rng, viewers, recipient_counts, account_count)
            ).items():
                results[name].append(value)
            await deployment.settle()
        bench.record_result("A lone home read", results["lone"], "ms")
        bench.record_result(f"Items sent to {len(viewers):,} streams", results["rate"], "a second")
        for name, upper_limit in (("median", 10), ("p99", 30)):
            bench.record_result(f"Publish to stream, {name}", results[name], "ms")
            bench.record_result(
                "  in lone reads", compute_ratios(results[name], results["lone"]), "×", at_most=upper_limit
            )
        bench.record_result("CPU of the feed service while they are idle", results["idle"], "% of a core")
        await _churn_streams(bench, deployment, viewers)


async def _run_round(bench, deployment, rng, viewers, recipient_counts, account_count):
    """Publishes _POSTS_PER_SECOND in an open loop, and measures latency from each post's scheduled time."""
    arrivals, scheduled_times, readers = [], {}, []

    async def read_stream(messages):
        async with aclosing(messages):
            async for message in messages:
                now = time.perf_counter()
                arrivals.extend((item.entry_id, now) for item in message.items)

    async def open_stream(viewer_id):
        messages = deployment.mesh.stream(WatchHomeFeedRequest(viewer_id=viewer_id), timeout=60)
        await anext(messages)
        readers.append(asyncio.create_task(read_stream(messages)))

    async def publish_post(request, scheduled_time):
        scheduled_times[(await deployment.call(request)).post.id] = scheduled_time

    await run_concurrently(viewers, open_stream, callers=32)
    # A new stream runs one or two refreshes for entries that were still being delivered.
    await asyncio.sleep(bench.scale_size(6.0, min_size=3))
    seconds = bench.scale_size(5.0, min_size=1)
    with CpuMeter({"feed": deployment.stack.pids("feed")}) as idle_cpu:
        await asyncio.sleep(seconds)
    results = {"idle": 100 * idle_cpu.seconds / seconds}

    seconds = bench.scale_size(20, min_size=2)
    posts = [
        data.generate_rich_post(rng, rng.randint(1, account_count), account_count)
        for _ in range(seconds * _POSTS_PER_SECOND)
    ]
    start = time.perf_counter()
    with CpuMeter(get_server_processes(deployment.stack)) as load_cpu:
        async with asyncio.TaskGroup() as publishers:
            for index, request in enumerate(posts):
                scheduled_time = start + index / _POSTS_PER_SECOND
                await asyncio.sleep(scheduled_time - time.perf_counter())
                publishers.create_task(publish_post(request, min(scheduled_time, time.perf_counter())))
    expected = sum(recipient_counts[request.author_id] for request in posts)
    await wait_until(
        lambda: sum(entry_id in scheduled_times for entry_id, _ in arrivals),
        lambda received_count: received_count == expected,
    )
    assert not any(reader.done() for reader in readers), "a WatchHomeFeed stream ended before it was cancelled"
    for reader in readers:
        reader.cancel()
    await asyncio.wait(readers)
    print(f"  {load_cpu.seconds / seconds:.0%} of a core: {load_cpu.format_shares()}")
    latencies = [
        (arrival_time - scheduled_times[entry_id]) * 1000
        for entry_id, arrival_time in arrivals
        if entry_id in scheduled_times
    ]
    p99 = statistics.quantiles(latencies, n=100)[98]
    return results | {"median": statistics.median(latencies), "p99": p99, "rate": expected / seconds}


async def _churn_streams(bench, deployment, viewers):
    """Opens and cancels streams in five batches, and records the feed service's RSS. The first batch is a warm-up."""
    process, batch_size, sizes = (
        psutil.Process(deployment.stack.pids("feed")[0]),
        bench.scale_size(5000, min_size=50),
        [],
    )

    async def open_and_cancel(index):
        await deployment.read_first_message(WatchHomeFeedRequest(viewer_id=viewers[index % len(viewers)]))

    for _ in range(5):
        await run_concurrently(range(batch_size), open_and_cancel, callers=16)
        await wait_until(
            lambda: read_metrics(deployment.mesh, "feed", "feedmesh_open_streams"), lambda count: count == 0
        )
        sizes.append(process.memory_info().rss / 2**20)
    upper_limit = round(sizes[0] * (1 + _TOLERANCE_RATIO) + _TOLERANCE_MEGABYTES, 1)
    bench.record_result(
        f"Memory of feed after {4 * batch_size:,} streams; {sizes[0]:.1f} before",
        sizes[-1:],
        "MiB",
        at_most=upper_limit,
    )
