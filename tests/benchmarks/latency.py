"""Measures home page latency as a function of throughput under open-loop load."""

import asyncio
import random
import statistics
import time
from collections import defaultdict

from tests.benchmarks.bench import compute_ratios
from tests.benchmarks.load import open_page_reader, run_closed_loop
from tests.benchmarks.pages import TrafficGenerator

_PERCENTS = (10, 30, 50, 70, 90)


async def run_poisson_load(call, rate, seconds):
    """Returns each call's latency in milliseconds from its scheduled time, which avoids coordinated omission."""
    rng, latencies = random.Random(1), []

    async def time_call(scheduled_time):
        await call()
        latencies.append((time.perf_counter() - scheduled_time) * 1000)

    scheduled_time = start = time.perf_counter()
    async with asyncio.TaskGroup() as calls:
        while (scheduled_time := scheduled_time + rng.expovariate(rate)) < start + seconds:
            while (delay := scheduled_time - time.perf_counter()) > 0:
                await asyncio.sleep(max(delay, 0.001))
            calls.create_task(time_call(scheduled_time))
    return latencies


async def run_scenario(bench):
    seconds, results = bench.scale_size(5.0, min_size=1), defaultdict(list)
    async with bench.start_deployment() as deployment, open_page_reader(deployment) as page_reader:
        mix = (await TrafficGenerator.create_with_dataset(bench, deployment, page_reader)).build_weighted_workload(
            read_home=297, publish_post=1, like_post=1, toggle_follow=1
        )
        await run_closed_loop(mix, seconds)
        for _ in bench.rounds:
            peak = await run_closed_loop(mix, seconds) / seconds
            results["peak"].append(peak)
            for percent in _PERCENTS:
                quantiles = statistics.quantiles(await run_poisson_load(mix, peak * percent / 100, seconds), n=100)
                results[percent, "rate"].append(peak * percent / 100)
                results[percent, "median"].append(quantiles[49])
                results[percent, "p99"].append(quantiles[98])

    bench.record_result("Peak with 64 callers", results["peak"], "/s")
    for percent in _PERCENTS:
        for name, unit in (("rate", "/s"), ("median", "ms"), ("p99", "ms")):
            bench.record_result(f"Open loop at {percent}%: {name}", results[percent, name], unit)
    bench.record_result(
        "p99 at 70%, against the median", compute_ratios(results[70, "p99"], results[70, "median"]), "×", at_most=4
    )
