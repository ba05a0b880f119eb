"""Measures single-caller search and for-you latency on a million posts, relative to a warm home page."""

import itertools
import random
import string
from collections import defaultdict
from functools import partial

from feedmesh.v1.counter_pb2 import SetLikeRequest
from feedmesh.v1.feed_pb2 import FeedItem, GetForYouFeedRequest, GetHomeFeedRequest, SearchPostsRequest
from feedmesh.v1.post_pb2 import CreatePostRequest
from feedmesh.v1.resources_pb2 import VISIBILITY_PUBLIC
from tests.benchmarks import data
from tests.benchmarks.bench import compute_ratios
from tests.benchmarks.load import open_page_reader, run_concurrently
from tests.benchmarks.meters import measure_median_ms
from tests.harness.discovery import promote_post


class Vocabulary:
    """Synthetic words whose frequencies follow Zipf's law."""

    def __init__(self, rng, size=50_000):
        self._rng = rng
        self.words = ["".join(rng.choices(string.ascii_lowercase, k=rng.randint(4, 9))) for _ in range(size)]
        self._weights = list(itertools.accumulate(1 / rank for rank in range(1, size + 1)))

    def draw_words(self, count):
        return " ".join(self._rng.choices(self.words, cum_weights=self._weights, k=count))

    def generate_post(self, author_id):
        tag = f" #{self.draw_words(1)}" if self._rng.random() < 0.2 else ""
        text = self.draw_words(self._rng.randint(8, 30)) + tag
        return CreatePostRequest(author_id=author_id, text=text, visibility=VISIBILITY_PUBLIC)


async def import_search_dataset(bench, deployment, page_reader, rng, vocabulary):
    """Imports accounts, follows and posts. Returns the viewer ids, each with 10 likes, and 3 post ids to promote."""
    account_count, count = bench.scale_size(5000, min_size=200), bench.scale_size(1_000_000, min_size=2000)
    await data.load_profiles(deployment, range(1, account_count + 1))
    await data.load_follows(deployment, data.generate_graph(rng, account_count))
    await data.load_posts(
        deployment, (vocabulary.generate_post(rng.randint(1, account_count)) for _ in range(count)), count
    )
    viewers = rng.sample(range(1, account_count + 1), bench.scale_size(100, min_size=10))
    search_page = await page_reader.read_page(SearchPostsRequest(query=vocabulary.words[0], page_size=60))
    post_ids = [FeedItem.FromString(item).post.id for item in search_page.items]
    likes = [
        SetLikeRequest(user_id=i, post_id=post_id, liked=True) for i in viewers for post_id in rng.sample(post_ids, 10)
    ]
    await run_concurrently(likes, deployment.call, callers=8)
    await deployment.settle()
    print(f"  {account_count:,} accounts, {count:,} posts")
    return viewers, post_ids[:3]


async def run_scenario(bench):
    rng = random.Random(1)
    vocabulary = Vocabulary(rng)
    async with bench.start_deployment() as deployment, open_page_reader(deployment) as page_reader:
        viewers, promoted_ids = await import_search_dataset(bench, deployment, page_reader, rng, vocabulary)

        def read_page(request_type):
            return page_reader.read_full_page(request_type(viewer_id=rng.choice(viewers)))

        async def run_search(words=1, query="", **fields):
            # Query words have the same Zipf distribution as the post text, and no query is run in advance as a warm-
            # up.
            await deployment.call(
                SearchPostsRequest(viewer_id=rng.choice(viewers), query=query or vocabulary.draw_words(words), **fields)
            )

        calls = {
            "home page": (partial(read_page, GetHomeFeedRequest), None),
            "for-you page": (partial(read_page, GetForYouFeedRequest), 3),
            "search for one word": (run_search, 3),
            "search for two words": (partial(run_search, 2), 3),
            "search by popularity": (partial(run_search, order="SEARCH_ORDER_POPULAR"), 3),
            "search with its total": (partial(run_search, count_total=True), 3),
            "search for the commonest word": (partial(run_search, query=vocabulary.words[0]), None),
        }
        results = defaultdict(list)
        async with promote_post(deployment, *promoted_ids, max_impressions=1000):
            for request_type in (GetHomeFeedRequest, GetForYouFeedRequest):
                await run_concurrently(
                    viewers,
                    lambda i, request_type=request_type: page_reader.read_full_page(request_type(viewer_id=i)),
                    callers=2,
                )
            page_reader.degraded = 0
            for _, (name, (call, _)) in itertools.product(bench.rounds, calls.items()):
                results[name].append(await measure_median_ms(call, bench.scale_size(500, min_size=10)))

    for name, (_, target) in calls.items():
        bench.record_result(f"One caller: median {name}", results[name], "ms")
        if name != "home page":
            bench.record_result(
                "  against a home page", compute_ratios(results[name], results["home page"]), "×", at_most=target
            )
    bench.record_result("Degraded home and for-you pages in all rounds", [page_reader.degraded], "pages")
