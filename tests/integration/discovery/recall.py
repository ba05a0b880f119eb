"""`make recall FILE=edges.txt.gz`: the recall of suggestions on held-out follows, against a popularity baseline."""

import argparse
import itertools
import random
import statistics
import tempfile
from collections import Counter, defaultdict
from pathlib import Path

import uvloop

from feedmesh.dev.stack import Stack
from feedmesh.rpc.mesh import Mesh
from feedmesh.v1.feed_pb2 import ListSuggestionsRequest
from tests.benchmarks import data
from tests.benchmarks.load import run_concurrently
from tests.harness.deployment import DEFAULT_ENV, Deployment

_SUGGESTION_COUNT = 10


def group_by_follower(follows):
    followees = defaultdict(set)
    for follower, followee in follows:
        followees[follower].add(followee)
    return followees


async def measure_recall(deployment, follows, sample_size):
    rng = random.Random(1)
    rng.shuffle(follows)
    held_out, training_follows = group_by_follower(follows[: len(follows) // 10]), sorted(follows[len(follows) // 10 :])
    await data.load_profiles(deployment, range(1, max(map(max, follows)) + 1), named=False)
    await data.load_follows(deployment, training_follows)
    known_followees = group_by_follower(training_follows)
    most_followed = [user_id for user_id, _ in Counter(followee for _, followee in training_follows).most_common()]
    viewers = rng.sample(sorted(held_out), min(sample_size, len(held_out)))
    hits_by_method = {"Suggestions": {}, "Most followed": {}}

    async def evaluate_viewer(viewer):
        page = await deployment.call(ListSuggestionsRequest(viewer_id=viewer, page_size=_SUGGESTION_COUNT))
        hits_by_method["Suggestions"][viewer] = held_out[viewer] & {
            suggestion.person.profile.user_id for suggestion in page.suggestions
        }
        unfollowed_ids = (i for i in most_followed if i != viewer and i not in known_followees[viewer])
        hits_by_method["Most followed"][viewer] = held_out[viewer].intersection(
            itertools.islice(unfollowed_ids, _SUGGESTION_COUNT)
        )

    await run_concurrently(viewers, evaluate_viewer, callers=8)
    print(f"{len(follows):,} follows, a tenth held out; {len(viewers):,} viewers. Recall at {_SUGGESTION_COUNT}:")
    for name, hits in hits_by_method.items():
        recalls = [len(hits[viewer]) / len(held_out[viewer]) for viewer in viewers]
        error = statistics.stdev(recalls) / len(recalls) ** 0.5
        overall = sum(map(len, hits.values())) / sum(len(held_out[viewer]) for viewer in viewers)
        print(f"  {name:<14} {statistics.mean(recalls):.2%} ± {error:.2%} per viewer, {overall:.2%} of all follows")


async def main():
    parser = argparse.ArgumentParser(prog="make recall", description=__doc__)
    parser.add_argument("graph", type=Path, help="an edge list with ids from 0")
    parser.add_argument(
        "--viewers", type=int, default=2000, help="the sample size among accounts with a held-out follow"
    )
    options = parser.parse_args()
    follows = data.read_graph(options.graph, mutual=False)
    with (
        tempfile.TemporaryDirectory(prefix="feedmesh-recall-") as directory,
        Stack(Path(directory), DEFAULT_ENV) as stack,
    ):
        async with Mesh(stack.settings) as mesh, Deployment(stack, mesh) as deployment:
            await measure_recall(deployment, follows, options.viewers)


if __name__ == "__main__":
    uvloop.run(main())
