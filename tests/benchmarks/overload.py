"""Measures goodput under open-loop load at 1× and 3× capacity, with the load generator pinned to separate CPUs."""

import asyncio
import itertools
import os
import time
from collections import Counter, defaultdict
from contextlib import contextmanager, suppress

import grpc
import psutil

from feedmesh.rpc.channels import SHEDDING_OPTIONS
from feedmesh.v1.feed_pb2 import GetHomeFeedRequest
from tests.benchmarks import data
from tests.benchmarks.bench import compute_ratios
from tests.benchmarks.load import open_page_reader, run_closed_loop
from tests.benchmarks.meters import get_server_processes
from tests.benchmarks.pages import TrafficGenerator

_TIMEOUT_SECONDS = 1
_TICK_SECONDS = 0.005


async def run_open_loop(call, rate, seconds):
    """Starts `call` `rate` times per second for `seconds`, without waiting for responses.

    Returns the rate of started calls and the rate of each status code, excluding a warm-up of `seconds` / 3.
    """
    status_counts, pending_tasks, started_count, measured_count = Counter(), set(), 0, 0
    start = time.monotonic()

    async def make_call():
        try:
            await call()
            code = grpc.StatusCode.OK
        except grpc.aio.AioRpcError as error:
            code = error.code()
        status_counts[code.name] += seconds / 3 <= time.monotonic() - start < seconds

    while (elapsed := time.monotonic() - start) < seconds:
        # A generator that cannot sustain the rate delays its schedule instead of accumulating tasks.
        due_count = min(int(elapsed * rate) - started_count, 500)
        for _ in range(due_count):
            task = asyncio.create_task(make_call())
            pending_tasks.add(task)
            task.add_done_callback(pending_tasks.discard)
        started_count += due_count
        measured_count += due_count * (elapsed >= seconds / 3)
        await asyncio.sleep(_TICK_SECONDS)
    await asyncio.gather(*pending_tasks)
    window = seconds * 2 / 3
    return measured_count / window, Counter({code: count / window for code, count in status_counts.items()})


@contextmanager
def pin_to_separate_cpus(stack):
    """Pins the load generator and the servers to disjoint CPUs, so that the generator does not reduce goodput."""

    def set_affinity(pid, cpus):
        for thread in psutil.Process(pid).threads():
            with suppress(ProcessLookupError):
                os.sched_setaffinity(thread.id, cpus)

    cpus = sorted(os.sched_getaffinity(0))
    for pids in get_server_processes(stack).values():
        for pid in pids:
            set_affinity(pid, cpus[: len(cpus) // 2] or cpus)
    set_affinity(os.getpid(), cpus[len(cpus) // 2 :])
    try:
        yield
    finally:
        set_affinity(os.getpid(), cpus)


async def run_scenario(bench):
    # Calls that queue in the client cannot be rejected by the server, and arrive with little of their deadline left.
    await _run_on_stack(bench, {"callers that shed": SHEDDING_OPTIONS, "callers that queue": ()})
    await _run_on_stack(bench, {"callers that queue, 300 pending calls": ()}, max_pending_calls=300)


async def _run_on_stack(bench, callers, **settings):
    async with bench.start_deployment(**settings) as deployment, open_page_reader(deployment) as page_reader:
        viewers = (await TrafficGenerator.create_with_dataset(bench, deployment, page_reader)).viewers
        home_requests = [GetHomeFeedRequest(viewer_id=viewer_id) for viewer_id in viewers]
        post_requests = [data.generate_plain_post(viewer_id) for viewer_id in viewers]
        with pin_to_separate_cpus(deployment.stack):
            for kind, options in callers.items():
                await _measure_goodput(
                    bench, deployment, f"Home, {kind}", "feed", "FeedService/GetHomeFeed", home_requests, options
                )
            for kind, options in callers.items():
                await _measure_goodput(
                    bench, deployment, f"Publish, {kind}", "post", "PostService/CreatePost", post_requests, options
                )


async def _measure_goodput(bench, deployment, title, service, rpc, requests, options):
    seconds, results = bench.scale_size(12.0, min_size=1.5), defaultdict(list)
    payloads = itertools.cycle([request.SerializeToString() for request in requests])
    async with grpc.aio.insecure_channel(deployment.stack.settings.address(service), options) as channel:
        send = channel.unary_unary(f"/feedmesh.v1.{rpc}")
        for _ in bench.rounds:
            start = time.monotonic()
            call_count = await run_closed_loop(lambda: send(next(payloads), timeout=30), seconds / 2, callers=256)
            capacity = call_count / (time.monotonic() - start)
            results["capacity"].append(capacity)
            for load_factor in (1, 3):
                await deployment.settle()
                offered_rate, status_counts = await run_open_loop(
                    lambda: send(next(payloads), timeout=_TIMEOUT_SECONDS), load_factor * capacity, seconds
                )
                results[load_factor].append(status_counts["OK"])
            results["offered"].append(offered_rate / capacity)
            await deployment.settle()

    peaks = list(map(max, results["capacity"], results[1], strict=True))
    bench.record_result(f"{title}: capacity with 256 callers", results["capacity"], "/s")
    bench.record_result(f"  answered within {_TIMEOUT_SECONDS} s, open loop at capacity", results[1], "/s")
    bench.record_result("  load that the callers reached, aiming at 3×", results["offered"], "×", at_least=2.9)
    bench.record_result(
        "  goodput then, of the peak", [100 * ratio for ratio in compute_ratios(results[3], peaks)], "%", at_least=80
    )
    print("    " + ", ".join(f"{code} {rate:,.0f}/s" for code, rate in status_counts.most_common()))
