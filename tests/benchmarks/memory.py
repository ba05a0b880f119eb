"""`make memory-soak`: runs 15 minutes of mixed traffic, and fails if a service's memory grows in the second half."""

import statistics
from collections import defaultdict

import psutil

from feedmesh.rpc.settings import SERVICES
from tests.benchmarks.load import open_page_reader, run_closed_loop
from tests.benchmarks.pages import TrafficGenerator

_SAMPLES = 60
_TOLERANCE_RATIO, _TOLERANCE_MEGABYTES = 0.03, 3


async def run_scenario(bench):
    seconds, sizes, call_count = bench.scale_size(900.0, min_size=6), defaultdict(list), 0
    # The caches are small enough to fill early, so that later growth indicates a leak.
    async with bench.start_deployment(cache_megabytes=64) as deployment, open_page_reader(deployment) as page_reader:
        mix = (await TrafficGenerator.create_with_dataset(bench, deployment, page_reader)).build_weighted_workload(
            read_home=60, read_user_feed=30, publish_post=10, like_post=10, toggle_follow=1
        )
        processes = {name: psutil.Process(deployment.stack.pids(name)[0]) for name in SERVICES}
        for _ in range(_SAMPLES):
            call_count += await run_closed_loop(mix, seconds / _SAMPLES, callers=32)
            for name, process in processes.items():
                # Excludes mapped files, such as a search index, because the kernel can reclaim them.
                memory = process.memory_info()
                sizes[name].append((memory.rss - memory.shared) / 2**20)

    print(f"  {call_count:,} calls in {seconds:,.0f} s")
    leaking_services = []
    for name, samples in sizes.items():
        midpoint_size, final_size = statistics.median(samples[_SAMPLES // 2 :][:6]), statistics.median(samples[-6:])
        max_size = round(midpoint_size * (1 + _TOLERANCE_RATIO) + _TOLERANCE_MEGABYTES, 1)
        bench.record_result(
            f"Resident memory of {name} at the end; {midpoint_size:.1f} half-way", [final_size], "MiB", at_most=max_size
        )
        leaking_services += [name] * (final_size > max_size)
    assert not leaking_services, f"memory grew beyond the tolerance in: {', '.join(leaking_services)}"
