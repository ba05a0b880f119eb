"""Runs the `wide` scenario on over 20 million rows and measures page latency. It is not a default scenario."""

import statistics
from functools import partial

from feedmesh.v1.feed_pb2 import GetHomeFeedRequest
from tests.benchmarks.load import open_page_reader, run_concurrently
from tests.benchmarks.meters import measure_call_ms
from tests.benchmarks.wide import measure_interfaces


async def run_scenario(bench):
    account_count = bench.scale_size(200_000, min_size=2000)

    async def measure_page_latency(deployment, _, rng):
        tables = [table for (table,) in await deployment.record.query("SHOW TABLES")]
        viewers = rng.sample(range(1, account_count + 1), 1500)
        async with open_page_reader(deployment) as page_reader:
            for callers, viewer_ids in ((1, viewers[:500]), (16, viewers[500:])):
                requests = [GetHomeFeedRequest(viewer_id=viewer_id) for viewer_id in viewer_ids]
                await _measure_latency(
                    bench,
                    f"a first page, nothing cached, {callers} at once",
                    page_reader.read_full_page,
                    requests,
                    callers,
                )
                await _measure_latency(
                    bench, f"the same page again, {callers} at once", page_reader.read_full_page, requests, callers
                )
                for request in requests:
                    request.page_token = (await page_reader.read_full_page(request)).next_page_token
                await _measure_latency(
                    bench, f"the next page, {callers} at once", page_reader.read_page, requests, callers
                )
        row_count = sum([(await deployment.record.query(f"SELECT COUNT(*) FROM {table}"))[0][0] for table in tables])
        bench.record_result("Rows in MySQL", [row_count], "rows")

    await measure_interfaces(bench, account_count, "huge", measure_page_latency)


async def _measure_latency(bench, title, read, requests, callers):
    latencies = []

    async def time_call(request):
        latencies.append(await measure_call_ms(partial(read, request)))

    await run_concurrently(requests, time_call, callers)
    bench.record_result(f"Median of {title}", [statistics.median(latencies)], "ms")
    bench.record_result("  p99", [statistics.quantiles(latencies, n=100)[-1]], "ms")
