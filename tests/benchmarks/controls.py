"""Measures home page latency for viewers with and without followed tags and keyword filters."""

import random
import statistics
from collections import defaultdict
from functools import partial

from feedmesh.v1.feed_pb2 import GetHomeFeedRequest
from feedmesh.v1.relation_controls_pb2 import DeleteKeywordFilterRequest, SetKeywordFilterRequest, SetTagFollowRequest
from tests.benchmarks.bench import compute_ratios
from tests.benchmarks.load import open_page_reader, run_concurrently
from tests.benchmarks.meters import measure_call_ms
from tests.benchmarks.pages import TrafficGenerator
from tests.benchmarks.search import Vocabulary


async def run_scenario(bench):
    rng, results = random.Random(3), defaultdict(list)
    words = Vocabulary(rng, 100).words
    async with bench.start_deployment() as deployment, open_page_reader(deployment) as page_reader:
        viewers = (await TrafficGenerator.create_with_dataset(bench, deployment, page_reader)).viewers
        kinds = ("no control", "no control, other viewers", "a filter, since deleted", "100 filters", "10 tags")
        groups = {kind: viewers[index :: len(kinds)][:20] for index, kind in enumerate(kinds)}
        requests = [SetKeywordFilterRequest(user_id=i, keyword=w) for i in groups["100 filters"] for w in words]
        requests += [SetKeywordFilterRequest(user_id=i, keyword="once") for i in groups[kinds[2]]]
        requests += [
            SetTagFollowRequest(user_id=i, tag=w, following=True) for i in groups["10 tags"] for w in words[:10]
        ]
        await run_concurrently(requests, deployment.call, callers=4)
        await run_concurrently(
            (DeleteKeywordFilterRequest(user_id=i, keyword="once") for i in groups[kinds[2]]), deployment.call
        )
        for _ in bench.rounds:
            samples = defaultdict(list)
            for _ in range(bench.scale_size(300, min_size=5)):
                for kind in rng.sample(kinds, len(kinds)):
                    request = GetHomeFeedRequest(viewer_id=rng.choice(groups[kind]))
                    samples[kind].append(await measure_call_ms(partial(page_reader.read_full_page, request)))
            for kind in kinds:
                results[kind].append(statistics.median(samples[kind]))

    bench.record_result("One caller: median home page with no control", results[kinds[0]], "ms")
    for kind in kinds[1:]:
        bench.record_result(f"  with {kind}", compute_ratios(results[kind], results[kinds[0]]), "×")
