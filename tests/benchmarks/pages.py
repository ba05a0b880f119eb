"""Measures CPU per home page at 64 callers, and single-caller latency, relative to the baseline in floor.py."""

import itertools
import random
from collections import Counter, defaultdict

from feedmesh.v1.counter_pb2 import SetLikeRequest
from feedmesh.v1.feed_pb2 import FeedItem, GetHomeFeedRequest, GetUserFeedRequest
from feedmesh.v1.relation_pb2 import FollowRequest, UnfollowRequest
from tests.benchmarks import data
from tests.benchmarks.bench import compute_ratios
from tests.benchmarks.floor import run_baseline_server
from tests.benchmarks.load import PAGE_SIZE, open_page_reader, run_closed_loop, run_concurrently
from tests.benchmarks.meters import CpuMeter, get_server_processes, measure_median_ms

_MAX_VIEWERS = 10_000


class TrafficGenerator:
    """Generates read and write requests for the accounts of an imported data set."""

    def __init__(self, deployment, page_reader, rng, account_count, followees, viewers, active_author_ids):
        self._deployment = deployment
        self._page_reader = page_reader
        self._rng = rng
        self._account_count = account_count
        self._followees = followees
        self._active_author_ids = active_author_ids
        self._unfollowed_pair = None
        self._like_candidates = []
        self.viewers = viewers

    @classmethod
    async def create_with_dataset(cls, bench, deployment, page_reader):
        """Imports a follow graph and posts, warms the caches for each viewer, and returns a TrafficGenerator."""
        rng, options = random.Random(1), bench.options
        if options.graph:
            follows = data.read_graph(options.graph, options.mutual)
        else:
            follows = data.generate_graph(rng, bench.scale_size(5000, min_size=200))
        account_count = max(map(max, follows))
        count = options.posts or bench.scale_size(30_000, min_size=3000)
        # Accounts 1 to 100 write 20% of the posts, so that their user feeds contain at least PAGE_SIZE items.
        authors = [rng.randint(1, 100 if index % 5 == 0 else account_count) for index in range(count)]
        await data.load_profiles(deployment, range(1, account_count + 1))
        await data.load_follows(deployment, follows)
        await data.load_posts(
            deployment, (data.generate_rich_post(rng, author, account_count) for author in authors), count
        )
        post_counts, followees = Counter(authors), defaultdict(list)
        for follower, followee in follows:
            followees[follower].append(followee)
        # Selects the viewers whose home feed still has PAGE_SIZE items after any one unfollow.
        eligible_ids = [
            i
            for i, followee_ids in followees.items()
            if sum(sorted(post_counts[followee_id] for followee_id in followee_ids)[:-1]) >= PAGE_SIZE
        ]
        viewers = rng.sample(eligible_ids, min(len(eligible_ids), _MAX_VIEWERS))
        active_author_ids = [author for author, post_count in post_counts.items() if post_count >= PAGE_SIZE]
        traffic = cls(deployment, page_reader, rng, account_count, followees, viewers, active_author_ids)
        await run_concurrently(viewers, traffic._warm_caches)
        print(f"  {account_count:,} accounts, {len(follows):,} follows, {count:,} posts, {len(viewers):,} viewers")
        return traffic

    async def read_home(self):
        await self._page_reader.read_full_page(GetHomeFeedRequest(viewer_id=self._rng.choice(self.viewers)))

    async def read_user_feed(self):
        assert self._active_author_ids, f"no author has {PAGE_SIZE} posts; increase --posts"
        viewer_id, user_id = self._rng.choice(self.viewers), self._rng.choice(self._active_author_ids)
        await self._page_reader.read_full_page(GetUserFeedRequest(viewer_id=viewer_id, user_id=user_id))

    async def publish_post(self):
        await self._deployment.call(
            data.generate_rich_post(self._rng, self._rng.randint(1, self._account_count), self._account_count)
        )

    async def like_post(self):
        viewer_id, post_id = self._rng.choice(self._like_candidates)
        await self._deployment.call(SetLikeRequest(user_id=viewer_id, post_id=post_id, liked=True))

    async def toggle_follow(self):
        """Alternates between unfollow and follow, so that the graph does not change."""
        if pair := self._unfollowed_pair:
            self._unfollowed_pair = None
            await self._deployment.call(FollowRequest(user_id=pair[0], target_id=pair[1]))
        else:
            viewer_id = self._rng.choice(self.viewers)
            target_id = self._rng.choice(self._followees[viewer_id])
            await self._deployment.call(UnfollowRequest(user_id=viewer_id, target_id=target_id))
            self._unfollowed_pair = viewer_id, target_id

    def build_weighted_workload(self, **weights):
        """Returns a function that calls one of the methods named in `weights`, in proportion to its weight."""
        calls = [getattr(self, name) for name, weight in weights.items() for _ in range(weight)]
        self._rng.shuffle(calls)
        call_cycle = itertools.cycle(calls)
        return lambda: next(call_cycle)()

    async def _warm_caches(self, viewer_id):
        page = await self._page_reader.read_full_page(GetHomeFeedRequest(viewer_id=viewer_id))
        self._like_candidates.append((viewer_id, FeedItem.FromString(self._rng.choice(page.items)).post.id))


async def run_scenario(bench):
    seconds = bench.scale_size(8.0, min_size=0.5)
    async with (
        bench.start_deployment() as deployment,
        open_page_reader(deployment) as page_reader,
        run_baseline_server() as (call_baseline, baseline_pid),
    ):
        traffic = await TrafficGenerator.create_with_dataset(bench, deployment, page_reader)
        mixes = {
            "home": traffic.build_weighted_workload(read_home=297, publish_post=1, like_post=1, toggle_follow=1),
            "mixed": traffic.build_weighted_workload(read_home=60, read_user_feed=30, publish_post=10, like_post=10),
        }
        await run_closed_loop(mixes["home"], seconds)
        page_reader.degraded = 0
        results, shares = defaultdict(list), {}
        for _ in bench.rounds:
            with CpuMeter({"floor": [baseline_pid]}) as cpu:
                calls = await run_closed_loop(call_baseline, seconds / 2)
            results["floor"].append(cpu.seconds / calls * 1000)
            for name in ("home", "mixed"):
                with CpuMeter(get_server_processes(deployment.stack)) as cpu:
                    calls = await run_closed_loop(mixes[name], seconds)
                    await deployment.settle()
                # 1% of the "home" mix is writes, which count toward CPU time but not toward the page count.
                results[name].append(cpu.seconds / (calls * 0.99 if name == "home" else calls) * 1000)
                results[f"{name} rate"].append(calls / seconds)
                shares[name] = cpu.format_shares()
            await run_concurrently(
                traffic.viewers, lambda viewer_id: page_reader.read_full_page(GetHomeFeedRequest(viewer_id=viewer_id))
            )
            results["lone empty"].append(await measure_median_ms(call_baseline, bench.scale_size(500, min_size=20)))
            results["lone page"].append(await measure_median_ms(traffic.read_home, bench.scale_size(500, min_size=20)))

    target = 3 if (bench.options.posts or 0) >= 1_000_000 else 2
    bench.record_result("The floor: CPU per empty call", results["floor"], "ms")
    bench.record_result("CPU per rich home page, 1% writes beside", results["home"], "ms")
    bench.record_result("  against the floor", compute_ratios(results["home"], results["floor"]), "×", at_most=target)
    bench.record_result("  calls a second, the callers sharing the machine", results["home rate"], "/s")
    print(f"    {shares['home']}")
    bench.record_result("CPU per call: 60 home, 30 user feed, 10 publish, 10 like", results["mixed"], "ms")
    bench.record_result("  against the floor", compute_ratios(results["mixed"], results["floor"]), "×", at_most=5)
    print(f"    {shares['mixed']}")
    bench.record_result("One caller: median home page", results["lone page"], "ms")
    bench.record_result(
        "  against a lone empty call", compute_ratios(results["lone page"], results["lone empty"]), "×", at_most=5
    )
    bench.record_result("Degraded pages in all rounds", [page_reader.degraded], "pages")
