"""The for-you feed falls back to its default order if a custom scorer fails."""

import math
from pathlib import Path

from feedmesh.v1 import feed_pb2 as pb
from tests.harness.deployment import Deployment

INVALID_SCORES = {"nan": math.nan, "infinity": math.inf, "none": None, "text": "1"}


def score_oldest_first(candidate):
    text = candidate.item.post.text
    if text == "raise":
        raise KeyError(text)
    return INVALID_SCORES.get(text, candidate.age_seconds)


async def test_failing_scorer_falls_back_to_default_order_and_is_reported_as_degraded(deployment):
    env = {"FEEDMESH_SCORER": f"{__name__}:score_oldest_first", "PYTHONPATH": str(Path(__file__).parents[3])}
    async with (
        Deployment(deployment.stack, deployment.mesh, deployment.env | env) as configured,
        configured.run_replica("feed") as replica,
    ):
        for text in ("raise", *INVALID_SCORES):
            a = await deployment.create_account()
            post_ids = [(await a.create_post(post_text)).id for post_text in ("first", text, "last")]

            page = await replica.call(pb.GetForYouFeedRequest(viewer_id=a.id))

            assert [item.post.id for item in page.items if item.origin == pb.ORIGIN_TIMELINE] == post_ids[::-1]
            assert pb.SOURCE_SCORER in page.degraded
