"""The default scorer of the for-you feed's timeline items. FEEDMESH_SCORER names a replacement for `score`."""

import math
from collections.abc import Callable
from typing import NamedTuple

from feedmesh.v1.feed_pb2 import FeedItem
from feedmesh.v1.resources_pb2 import Counters

_HALF_LIFE_SECONDS = 6 * 3600


class Candidate(NamedTuple):
    viewer_id: int
    # Includes every field, regardless of the read mask, except `counters` while that source is degraded.
    item: FeedItem
    # The age of the entry, which may be a repost.
    age_seconds: float
    # The number of the viewer's last 200 engagements that were with the post's author.
    affinity: int


Scorer = Callable[[Candidate], float]


def score(candidate: Candidate) -> float:
    """Returns the score of `candidate`. Items are sorted in descending order of score."""
    return compute_score(candidate.item.counters, candidate.age_seconds, candidate.affinity)


def compute_score(counters: Counters, age_seconds: float, affinity: int) -> float:
    """Returns a score in which doubling `1 + engagement` or `1 + affinity` offsets _HALF_LIFE_SECONDS of age."""
    engagement = counters.likes + 2 * (counters.reposts + counters.replies + counters.quotes)
    return math.log2((1 + engagement) * (1 + affinity)) - age_seconds / _HALF_LIFE_SECONDS
