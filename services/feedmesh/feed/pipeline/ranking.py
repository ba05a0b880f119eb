"""The ranking stage: orders hydrated items by score, and assigns the positions of a page to origins."""

import math
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from feedmesh.core.ids import get_now_ms, get_timestamp_ms
from feedmesh.feed import scoring
from feedmesh.feed.pipeline.items import HydratedItem
from feedmesh.feed.pipeline.presentation import serialize_item
from feedmesh.feed.pipeline.read_mask import FULL_MASK
from feedmesh.v1 import feed_pb2 as pb
from feedmesh.v1.resources_pb2 import Counters

type Origin = pb.Origin.ValueType


class SlotRule(NamedTuple):
    """Reserves every position that is a multiple of `interval` for `origin`, up to `max_per_page` on a page."""

    origin: Origin
    interval: int
    max_per_page: int


def rank_items(
    items: Iterable[HydratedItem], viewer_id: int, affinities: Mapping[int, int], scorer: scoring.Scorer
) -> list[HydratedItem]:
    """Sorts `items` by descending score. `affinities` is by author id. Raises whatever a custom `scorer` raises."""
    now_ms = get_now_ms()

    def score_item(item: HydratedItem) -> float:
        selected, optional_data = item.selected, item.optional_data
        age_seconds = max(0, now_ms - get_timestamp_ms(selected.entry_id)) / 1000
        affinity = affinities.get(selected.post.author_id, 0)
        if scorer is scoring.score:
            # The default scorer reads only the counters, so it needs no FeedItem.
            counters = optional_data.get_counters(selected.post.id)
            return scoring.compute_score(counters.parse_counters() if counters else Counters(), age_seconds, affinity)
        feed_item = pb.FeedItem.FromString(serialize_item(selected, optional_data, FULL_MASK))
        score = scorer(scoring.Candidate(viewer_id, feed_item, age_seconds, affinity))
        if not math.isfinite(score):
            raise ValueError("the scorer returned a score that is not finite")
        return score

    return sorted(items, key=score_item, reverse=True)


def assign_origins(
    slot_rules: Sequence[SlotRule], shown_count: int, page_size: int, candidate_counts: Mapping[Origin, int]
) -> list[Origin]:
    """Returns the origin of each position after the first `shown_count` of the scroll, while candidates remain.

    Each position is assigned the first origin with an unused candidate, in the order `slot_rules`,
    ORIGIN_TIMELINE, ORIGIN_EXPLORE.
    """
    used_counts = Counter[Origin]()
    origins: list[Origin] = []
    for position in range(shown_count + 1, shown_count + page_size + 1):
        slot_origins = [
            rule.origin
            for rule in slot_rules
            if position % rule.interval == 0 and used_counts[rule.origin] < rule.max_per_page
        ]
        for origin in (*slot_origins, pb.ORIGIN_TIMELINE, pb.ORIGIN_EXPLORE):
            if used_counts[origin] < candidate_counts.get(origin, 0):
                break
        else:
            return origins
        used_counts[origin] += 1
        origins.append(origin)
    return origins
