"""Measures single-caller latency for high follow counts, deep pages and expired inboxes, relative to a warm page."""

import random
from collections import defaultdict
from functools import partial

from feedmesh.fanout.inbox_cache import get_inbox_keys
from feedmesh.v1.feed_pb2 import GetHomeFeedRequest
from tests.benchmarks import data
from tests.benchmarks.bench import compute_ratios
from tests.benchmarks.load import open_page_reader
from tests.benchmarks.meters import measure_median_ms

# A low threshold, so that 500 pulled authors do not need five million follows. Page content does not depend on it.
_CELEBRITY_FOLLOWERS = 20
_SKIPPED_PAGE_COUNT = 7  # At page_size=100, this many pages exceed the inbox capacity.


async def run_scenario(bench):
    rng = random.Random(2)
    authors = range(1, bench.scale_size(10_000, min_size=400) + 1)
    celebrities = authors[-bench.scale_size(500, min_size=101) :]
    typical_viewer_id, high_follow_viewer_id, *follower_ids = range(
        len(authors) + 1, len(authors) + 3 + _CELEBRITY_FOLLOWERS
    )
    followed = rng.sample(authors[: -len(celebrities)], 295) + list(celebrities[:5])
    follows = [(typical_viewer_id, author) for author in followed] + [
        (high_follow_viewer_id, author) for author in authors
    ]
    follows += [(follower_id, celebrity) for follower_id in follower_ids for celebrity in celebrities]
    count = bench.scale_size(150_000, min_size=8000)
    sample_count = bench.scale_size(30, min_size=3)

    async with (
        bench.start_deployment(celebrity_followers=_CELEBRITY_FOLLOWERS) as deployment,
        open_page_reader(deployment) as page_reader,
    ):
        await data.load_profiles(deployment, range(1, follower_ids[-1] + 1))
        await data.load_follows(deployment, follows)
        await data.load_posts(
            deployment, (data.generate_rich_post(rng, rng.choice(authors), len(authors)) for _ in range(count)), count
        )

        async def read_first_page(viewer_id):
            await page_reader.read_full_page(GetHomeFeedRequest(viewer_id=viewer_id))

        async def read_next_page(request):
            request.page_token = (await page_reader.read_full_page(request)).next_page_token

        deep_requests = {}
        for viewer_id in (typical_viewer_id, high_follow_viewer_id):
            deep_requests[viewer_id] = request = GetHomeFeedRequest(viewer_id=viewer_id, page_size=100)
            for _ in range(_SKIPPED_PAGE_COUNT):
                request.page_token = (await page_reader.read_page(request)).next_page_token
            request.page_size = 0

        results = defaultdict(list)
        for _ in bench.rounds:
            for viewer_id in (typical_viewer_id, high_follow_viewer_id):
                delete_inbox = partial(deployment.redis.delete, *get_inbox_keys([viewer_id]))
                results["warm", viewer_id].append(
                    await measure_median_ms(partial(read_first_page, viewer_id), sample_count * 10)
                )
                # Each deep page is read for the first time, so its posts are also cache misses.
                results["deep", viewer_id].append(
                    await measure_median_ms(partial(read_next_page, deep_requests[viewer_id]), sample_count)
                )
                results["expired", viewer_id].append(
                    await measure_median_ms(partial(read_first_page, viewer_id), sample_count, before=delete_inbox)
                )

    warm_latencies = results["warm", typical_viewer_id]
    bench.record_result("An ordinary warm page: 300 follows, 5 of them celebrities", warm_latencies, "ms")
    follow_label = f"{len(authors):,} follows"
    for name, key, target in (
        (
            f"A warm page with {follow_label}, {len(celebrities)} of them celebrities",
            ("warm", high_follow_viewer_id),
            2,
        ),
        ("A page beyond the inbox, 300 follows", ("deep", typical_viewer_id), 5),
        ("The first page after expiry, 300 follows", ("expired", typical_viewer_id), 5),
        (f"A page beyond the inbox, {follow_label}", ("deep", high_follow_viewer_id), 25),
        (f"The first page after expiry, {follow_label}", ("expired", high_follow_viewer_id), 25),
    ):
        bench.record_result(name, compute_ratios(results[key], warm_latencies), "×", at_most=target)
