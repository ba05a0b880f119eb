"""GetForYouFeed: the home timeline, ranked page by page, with recommendations in fixed slots.

No post repeats, because recommendations exclude the timeline's posts and the token lists those that were shown.
The timeline's cursor advances only over timeline entries that were shown.
"""

import asyncio
import random
from collections import defaultdict
from collections.abc import Callable, Collection, Mapping, Sequence
from functools import cache, partial
from typing import NamedTuple

from cachetools import TTLCache

from feedmesh.concurrency.circuit_breaker import PROBE_TIMEOUT_SECONDS, CircuitBreaker
from feedmesh.concurrency.tasks import TaskManager, report_task_error
from feedmesh.core.paging import count_fitting_items, get_page_size
from feedmesh.core.tokens import decode_token, encode_token
from feedmesh.core.validation import check_id
from feedmesh.feed import scoring
from feedmesh.feed.pipeline.cursors import ScrollCursor
from feedmesh.feed.pipeline.items import HydratedItem
from feedmesh.feed.pipeline.pagination import PaginationState, build_initial_state
from feedmesh.feed.pipeline.presentation import serialize_item
from feedmesh.feed.pipeline.ranking import Origin, SlotRule, assign_origins, rank_items
from feedmesh.feed.pipeline.read_mask import FULL_MASK, parse_read_mask
from feedmesh.feed.pipeline.request import FeedRequest
from feedmesh.feed.pipeline.sources import InMemoryListSource
from feedmesh.feed.surfaces import Surface, SurfaceDependencies
from feedmesh.feed.surfaces.home import HomeSource
from feedmesh.rpc.mesh import Mesh, RpcRequest
from feedmesh.telemetry import metrics
from feedmesh.v1 import discovery_pb2 as discovery
from feedmesh.v1 import feed_pb2 as pb
from feedmesh.v1.cursors_pb2 import ForYouCursor
from feedmesh.v1.encoded_pb2 import EncodedPage
from feedmesh.visibility.rules import VisibilityContext
from feedmesh.visibility.surfaces import get_recommendation_exclusion

# The maximum number of recommendations in a page token. Later pages contain only timeline entries.
_MAX_RECOMMENDATIONS = 200
# Recommendations hydrated beyond the slots, to replace those that the timeline shows as reposts on the same page.
_OVERFETCH_COUNT = 3
_MAX_PROMOTION_CANDIDATES = 20
# The cache TTL of the trends and promotions responses, which are the same for all viewers.
_SHARED_RESPONSE_TTL_SECONDS = 1
_ORIGIN_PARTS = {origin: pb.FeedItem(origin=origin).SerializeToString() for origin in pb.Origin.values()}

# By origin, the hydrated items that the page may show, in the source's order.
type CandidatePool = Mapping[Origin, Sequence[HydratedItem]]


class Recommendations(NamedTuple):
    post_ids: Mapping[Origin, Sequence[int]]
    affinities: Mapping[int, int]
    """The number of the viewer's recent engagements with each author, by author id."""
    degraded: Sequence[pb.Source.ValueType]


class RecommendationClient:
    """Calls the discovery service. All its data is optional, so a failure or timeout only degrades the page."""

    def __init__(self, mesh: Mesh, tasks: TaskManager, timeout_seconds: float) -> None:
        self._mesh = mesh
        probe = partial(mesh.call, discovery.LoadPromotedRequest(), timeout=PROBE_TIMEOUT_SECONDS)
        # One circuit breaker per request type, because one RPC may time out while the others respond.
        self._circuit_breakers = defaultdict[type, CircuitBreaker](
            lambda: CircuitBreaker("discovery", timeout_seconds, tasks, probe)
        )
        self._trends_cache: TTLCache[None, discovery.LoadTrendsResponse] = TTLCache(1, _SHARED_RESPONSE_TTL_SECONDS)
        self._promotions_cache: TTLCache[None, discovery.LoadPromotedResponse] = TTLCache(
            1, _SHARED_RESPONSE_TTL_SECONDS
        )

    async def load_recommendations(self, viewer_id: int) -> Recommendations:
        trends, interests, promotions = responses = await asyncio.gather(
            self._call_cached(discovery.LoadTrendsRequest(), self._trends_cache),
            self._call_discovery(discovery.LoadInterestsRequest(viewer_id=viewer_id)),
            self._call_cached(discovery.LoadPromotedRequest(), self._promotions_cache),
        )
        sources = pb.SOURCE_TRENDING, pb.SOURCE_INTEREST, pb.SOURCE_PROMOTED
        degraded = [source for source, response in zip(sources, responses, strict=True) if response is None]
        trends, interests = trends or discovery.LoadTrendsResponse(), interests or discovery.LoadInterestsResponse()
        promoted_ids = [promotion.post_id for promotion in promotions.promotions] if promotions else []
        # No other origin may supply a promoted post, which is shown only with its label and within its impression cap.
        assigned_ids = set(promoted_ids)
        trending_ids = [post_id for post_id in trends.post_ids if post_id not in assigned_ids]
        recent_ids = [post_id for post_id in trends.recent_ids if post_id not in assigned_ids]
        assigned_ids.update(trending_ids)
        interest_ids = [post_id for post_id in interests.post_ids if post_id not in assigned_ids]
        post_ids = {
            pb.ORIGIN_PROMOTED: random.sample(promoted_ids, min(len(promoted_ids), _MAX_PROMOTION_CANDIDATES)),
            pb.ORIGIN_TRENDING: trending_ids,
            pb.ORIGIN_INTEREST: interest_ids,
            pb.ORIGIN_EXPLORE: trending_ids + interest_ids + recent_ids,
        }
        return Recommendations(post_ids, interests.affinities, degraded)

    async def claim_impressions(self, viewer_id: int, post_ids: Sequence[int], count: int) -> Sequence[int] | None:
        """Counts an impression for up to `count` promoted posts and returns their ids; None if the call fails."""
        request = discovery.ClaimImpressionsRequest(
            viewer_id=viewer_id, post_ids=post_ids, count=count, claim_id=random.randrange(1, 2**63)
        )
        response = await self._call_discovery(request)
        return None if response is None else response.post_ids[:]

    async def _call_discovery[R](self, request: RpcRequest[R]) -> R | None:
        return await self._circuit_breakers[type(request)].call_dependency(lambda: self._mesh.call(request))

    async def _call_cached[R](self, request: RpcRequest[R], response_cache: TTLCache[None, R]) -> R | None:
        response = response_cache.get(None)
        if response is None and (response := await self._call_discovery(request)) is not None:
            response_cache[None] = response
        return response


class PageLayout(NamedTuple):
    """The positions of one page, which follow the first `shown_count` of the scroll."""

    slot_rules: Sequence[SlotRule]
    shown_count: int
    page_size: int

    def assign_origins(self, pool: CandidatePool) -> list[Origin]:
        candidate_counts = {origin: len(items) for origin, items in pool.items()}
        return assign_origins(self.slot_rules, self.shown_count, self.page_size, candidate_counts)

    def count_slots(self, rule: SlotRule) -> int:
        slot_count = (self.shown_count + self.page_size) // rule.interval - self.shown_count // rule.interval
        return min(slot_count, rule.max_per_page)

    def limit_page_size(self, pool: CandidatePool, serialize: Callable[[HydratedItem], bytes]) -> PageLayout:
        """Returns a layout whose `page_size` keeps the items of `pool` within the response size limit."""
        origins = self.assign_origins(pool)
        item_count = count_fitting_items(map(len, _interleave_items(origins, pool, serialize)))
        return self._replace(page_size=item_count) if item_count < len(origins) else self


class HydratedCandidates(NamedTuple):
    timeline: PaginationState
    pool: CandidatePool
    degraded: Sequence[pb.Source.ValueType]


class ForYouSurface(Surface):
    def __init__(self, dependencies: SurfaceDependencies) -> None:
        super().__init__(dependencies)
        mesh, tasks, settings = dependencies.mesh, dependencies.tasks, dependencies.settings
        self._home_source = HomeSource(mesh, tasks)
        self._client = RecommendationClient(mesh, tasks, settings.optional_budget_ms / 1000)
        self._scorer = settings.scorer
        self._slot_rules = [
            SlotRule(pb.ORIGIN_PROMOTED, settings.promoted_every, settings.promoted_per_page),
            SlotRule(pb.ORIGIN_TRENDING, settings.trending_every, settings.trending_per_page),
            SlotRule(pb.ORIGIN_INTEREST, settings.interest_every, settings.interest_per_page),
        ]

    async def get_for_you_feed(self, request: pb.GetForYouFeedRequest) -> EncodedPage:
        viewer_id, mask = check_id(request.viewer_id, "viewer_id"), parse_read_mask(request.read_mask)
        page_size, token_scope = get_page_size(request), f"for you {viewer_id}"
        start = decode_token(token_scope, request.page_token, ForYouCursor)
        layout = PageLayout(self._slot_rules, start.item_count, page_size)
        recommendation_quota = _MAX_RECOMMENDATIONS - len(start.extra_post_ids)

        recommendations, timeline = await asyncio.gather(
            self._client.load_recommendations(viewer_id), self._prefetch_timeline(viewer_id, page_size, start)
        )
        if start.timeline.reposts_truncated and recommendation_quota > 0:
            post_ids = set[int]().union(*recommendations.post_ids.values())
            timeline = await self._pipeline.exclude_earlier_reposts(timeline, post_ids)
        candidates = await self._hydrate_candidates(timeline, recommendations, layout, recommendation_quota)
        degraded = [*candidates.timeline.degraded, *recommendations.degraded, *candidates.degraded]

        @cache
        def serialize_once(item: HydratedItem) -> bytes:
            return serialize_item(item.selected, item.optional_data, mask)

        # `limit_page_size` precedes the claim, so that no impression is counted for a promotion beyond the size limit.
        layout = layout.limit_page_size(candidates.pool, serialize_once)
        promoted_items = await self._claim_promotions(viewer_id, candidates.pool, layout)
        if promoted_items is None:
            degraded.append(pb.SOURCE_PROMOTED)
        pool = {**candidates.pool, pb.ORIGIN_PROMOTED: promoted_items or ()}
        layout = layout.limit_page_size(pool, serialize_once)

        origins = layout.assign_origins(pool)
        page_items = {origin: items[: origins.count(origin)] for origin, items in pool.items()}
        rank_timeline = partial(rank_items, page_items[pb.ORIGIN_TIMELINE], viewer_id, recommendations.affinities)
        try:
            page_items[pb.ORIGIN_TIMELINE] = rank_timeline(self._scorer)
        # A custom scorer that calls sys.exit must not stop the service either.
        except (Exception, SystemExit) as error:
            report_task_error("score for-you items", error)
            degraded.append(pb.SOURCE_SCORER)
            page_items[pb.ORIGIN_TIMELINE] = rank_timeline(scoring.score)

        metrics.DEGRADATIONS.increment_value("for-you", amount=bool(degraded))
        cursor = _build_next_cursor(start, candidates.timeline, pool, page_items, layout.page_size)
        return EncodedPage(
            items=_interleave_items(origins, page_items, serialize_once),
            next_page_token=encode_token(token_scope, cursor) if cursor else "",
            degraded=dict.fromkeys(degraded),
        )

    async def _prefetch_timeline(self, viewer_id: int, page_size: int, start: ForYouCursor) -> PaginationState:
        """Fetches the timeline's first batch, so that this call runs concurrently with those to discovery."""
        request = FeedRequest(
            self._home_source,
            VisibilityContext.get_home_exclusion,
            viewer_id,
            page_size,
            # A custom scorer receives every field, so the caller's read mask applies only to presentation.
            FULL_MASK,
            start=ScrollCursor.from_message(start.timeline),
            excluded_post_ids=frozenset(start.extra_post_ids),
            rule_excludes_muted=True,
        )
        state = build_initial_state(request)
        (batch,) = await self._home_source.fetch_batches([state.build_source_query()])
        return state._replace(pending_batch=batch)

    async def _hydrate_candidates(
        self, timeline: PaginationState, recommendations: Recommendations, layout: PageLayout, quota: int
    ) -> HydratedCandidates:
        """Hydrates the timeline and the slots in shared steps, then explore items if the timeline has ended.

        `quota` is the number of recommendations that the scroll may still show.
        """
        viewer_id, post_ids = timeline.request.viewer_id, recommendations.post_ids
        candidate_limits, unassigned_count = {}, quota
        for rule in layout.slot_rules:
            if (slot_count := min(layout.count_slots(rule), unassigned_count)) > 0:
                unassigned_count -= slot_count
                # Every promotion is a candidate, because any of them may have reached its impression cap.
                is_promoted = rule.origin == pb.ORIGIN_PROMOTED
                candidate_limits[rule.origin] = len(post_ids[rule.origin]) if is_promoted else slot_count
        slot_states = [
            _build_recommendation_state(
                viewer_id, post_ids[origin], limit + _OVERFETCH_COUNT, timeline.excluded_post_ids
            )
            for origin, limit in candidate_limits.items()
        ]
        timeline, *slot_states = await asyncio.gather(*map(self._pipeline.fill_page, (timeline, *slot_states)))

        shown_ids = timeline.excluded_post_ids.union(timeline.repost_ids)
        pool: dict[Origin, Sequence[HydratedItem]] = {
            origin: [item for item in state.items if item.selected.entry_id not in shown_ids][:limit]
            for (origin, limit), state in zip(candidate_limits.items(), slot_states, strict=True)
        }
        slot_ids = [item.selected.entry_id for items in pool.values() for item in items]
        pool[pb.ORIGIN_TIMELINE] = timeline.items
        degraded = [source for state in slot_states for source in state.degraded]
        if timeline.has_more:
            return HydratedCandidates(timeline, pool, degraded)

        # Slot items consume `quota` first. One item beyond `page_size` detects whether the feed continues.
        limit = min(layout.page_size + 1, quota - len(slot_ids))
        explore = await self._pipeline.fill_page(
            _build_recommendation_state(viewer_id, post_ids[pb.ORIGIN_EXPLORE], limit, shown_ids.union(slot_ids))
        )
        pool[pb.ORIGIN_EXPLORE] = explore.items
        is_partial_page = len(explore.items) + len(timeline.items) < layout.page_size
        return HydratedCandidates(
            timeline,
            _reassign_unreachable_items(pool, layout) if is_partial_page else pool,
            [*explore.degraded, *degraded],
        )

    async def _claim_promotions(
        self, viewer_id: int, pool: CandidatePool, layout: PageLayout
    ) -> Sequence[HydratedItem] | None:
        """Returns the promoted items for which an impression was counted; None if the claim failed."""
        items = pool.get(pb.ORIGIN_PROMOTED, ())
        if not (slot_count := layout.assign_origins(pool).count(pb.ORIGIN_PROMOTED)):
            return ()
        items_by_id = {item.selected.entry_id: item for item in items}
        granted_ids = await self._client.claim_impressions(viewer_id, list(items_by_id), slot_count)
        return None if granted_ids is None else [items_by_id[post_id] for post_id in granted_ids]


def _build_recommendation_state(
    viewer_id: int, post_ids: Sequence[int], limit: int, shown_ids: Collection[int]
) -> PaginationState:
    """Returns a state that selects up to `limit` of `post_ids`. It is already done if there is nothing to select."""
    unseen_ids = [post_id for post_id in dict.fromkeys(post_ids) if post_id not in shown_ids]
    source = InMemoryListSource(unseen_ids)
    request = FeedRequest(source, get_recommendation_exclusion, viewer_id, limit, FULL_MASK, rule_excludes_muted=True)
    return build_initial_state(request)._replace(is_done=not unseen_ids or limit <= 0)


def _reassign_unreachable_items(pool: CandidatePool, layout: PageLayout) -> CandidatePool:
    """Returns `pool` with the interest and trending items whose slots are beyond a partial page in ORIGIN_EXPLORE."""
    new_pool = {origin: list(items) for origin, items in pool.items()}
    for origin in (pb.ORIGIN_INTEREST, pb.ORIGIN_TRENDING):
        while layout.assign_origins(new_pool).count(origin) < len(new_pool.get(origin, ())):
            new_pool[pb.ORIGIN_EXPLORE].append(new_pool[origin].pop())
    return new_pool


def _interleave_items(
    origins: Sequence[Origin], pool: CandidatePool, serialize: Callable[[HydratedItem], bytes]
) -> list[bytes]:
    """Returns, for each position, the next item of its origin, serialised with that origin."""
    iterators = {origin: iter(items) for origin, items in pool.items()}
    return [serialize(next(iterators[origin])) + _ORIGIN_PARTS[origin] for origin in origins]


def _build_next_cursor(
    start: ForYouCursor, timeline: PaginationState, pool: CandidatePool, page_items: CandidatePool, page_size: int
) -> ForYouCursor | None:
    """Returns the next page's cursor, or None if the feed ends with `page_items`, the returned subset of `pool`."""
    recommended_ids = start.extra_post_ids[:]
    for origin, items in page_items.items():
        if origin != pb.ORIGIN_TIMELINE:
            recommended_ids += (item.selected.entry_id for item in items)
    # A promotion that was not shown does not extend the feed.
    has_unshown_items = any(
        item.selected.entry_id not in recommended_ids
        for origin, items in pool.items()
        if origin not in (pb.ORIGIN_TIMELINE, pb.ORIGIN_PROMOTED)
        for item in items
    )
    item_count = sum(map(len, page_items.values()))
    timeline = timeline.truncate_items(len(page_items[pb.ORIGIN_TIMELINE]))
    can_recommend = has_unshown_items and item_count == page_size and len(recommended_ids) < _MAX_RECOMMENDATIONS
    if not (timeline.has_more or can_recommend):
        return None
    return ForYouCursor(
        timeline=timeline.build_next_cursor().to_message(),
        item_count=start.item_count + item_count,
        extra_post_ids=recommended_ids,
    )
