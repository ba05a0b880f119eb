"""Measures how pushing to a million followers affects the latency of that author's and other authors' posts."""

import asyncio
import time
from collections import defaultdict
from functools import partial

from feedmesh.v1.feed_pb2 import FeedItem, GetHomeFeedRequest
from tests.benchmarks import data
from tests.benchmarks.bench import compute_ratios
from tests.benchmarks.inboxes import DeliveryConfirmations, read_inboxes, seed_inboxes
from tests.benchmarks.load import open_page_reader
from tests.benchmarks.meters import measure_call_ms, measure_median_ms

_HUGE_AUTHOR_ID, _LARGE_AUTHOR_ID, _SMALL_AUTHOR_ID, _READER_ID = 1, 2, 3, 4


async def run_scenario(bench):
    follower_ids = range(20, 20 + bench.scale_size(1_000_000, min_size=30_000))
    follower_subset = follower_ids[: len(follower_ids) // 10]
    async with (
        bench.start_deployment(strategy="push") as deployment,
        open_page_reader(deployment) as page_reader,
        DeliveryConfirmations(deployment) as confirmations,
    ):
        await data.load_profiles(deployment, range(1, follower_ids.stop), named=False)
        await data.load_follows(
            deployment, [(follower, _SMALL_AUTHOR_ID) for follower in range(_READER_ID, _READER_ID + 10)]
        )
        await data.load_follows(deployment, ((follower, _HUGE_AUTHOR_ID) for follower in follower_ids))
        await data.load_follows(deployment, ((follower, _LARGE_AUTHOR_ID) for follower in follower_subset))
        await seed_inboxes(deployment, follower_ids, [])
        await page_reader.read_page(GetHomeFeedRequest(viewer_id=_READER_ID))
        latest_post_ids = {}

        async def publish_post(author_id):
            latest_post_ids[author_id] = (await deployment.call(data.generate_plain_post(author_id))).post.id

        async def push_to_followers(author_id):
            await publish_post(author_id)
            await confirmations.wait_for_entry(latest_post_ids[author_id], poll_interval=0.01)

        async def deliver_to_reader():
            await publish_post(_SMALL_AUTHOR_ID)
            request = GetHomeFeedRequest(viewer_id=_READER_ID, page_size=1)
            async with asyncio.timeout(60):
                while [FeedItem.FromString(i).post.id for i in (await page_reader.read_page(request)).items] != [
                    latest_post_ids[_SMALL_AUTHOR_ID]
                ]:
                    pass

        async def wait_until_delivered():
            """Settles, then delivers a post by _SMALL_AUTHOR_ID, so that every measurement starts on warm processes."""
            await deployment.mesh.settle(300)
            await push_to_followers(_SMALL_AUTHOR_ID)

        results = defaultdict(list)
        for _ in bench.rounds:
            for author_id in (_SMALL_AUTHOR_ID, _HUGE_AUTHOR_ID):
                results["publish", author_id].append(
                    await measure_median_ms(partial(publish_post, author_id), 5, before=wait_until_delivered)
                )
            await wait_until_delivered()
            for author_id in (_LARGE_AUTHOR_ID, _HUGE_AUTHOR_ID):
                results["push", author_id].append(await measure_call_ms(partial(push_to_followers, author_id)) / 1000)
            await publish_post(_HUGE_AUTHOR_ID)
            concurrent_latencies, deadline = [], time.monotonic() + 120
            while time.monotonic() < deadline and (
                not concurrent_latencies or await confirmations.has_pending_entries(latest_post_ids[_HUGE_AUTHOR_ID])
            ):
                concurrent_latencies.append(await measure_call_ms(deliver_to_reader))
                await asyncio.sleep(0.05)
            results["beside"].append(max(concurrent_latencies))
        await wait_until_delivered()
        async for key, entry_ids in read_inboxes(deployment, follower_ids[::97]):
            assert latest_post_ids[_HUGE_AUTHOR_ID] in entry_ids, key

    bench.record_result("Publish latency with 10 followers", results["publish", _SMALL_AUTHOR_ID], "ms")
    bench.record_result(
        f"  with {len(follower_ids):,}",
        compute_ratios(results["publish", _HUGE_AUTHOR_ID], results["publish", _SMALL_AUTHOR_ID]),
        "×",
    )
    bench.record_result(f"A push to {len(follower_ids):,} short live inboxes", results["push", _HUGE_AUTHOR_ID], "s")
    bench.record_result(
        f"  against {len(follower_subset):,}",
        compute_ratios(results["push", _HUGE_AUTHOR_ID], results["push", _LARGE_AUTHOR_ID]),
        "×",
        at_most=12,
    )
    bench.record_result(
        "A small author's post meanwhile, to its reader, at worst", results["beside"], "ms", at_most=1000
    )
