"""Hydrates the optional part of a feed item: the post's counters and the viewer's reactions to it."""

import asyncio
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from functools import partial
from typing import NamedTuple

from feedmesh.concurrency.circuit_breaker import PROBE_TIMEOUT_SECONDS, CircuitBreaker
from feedmesh.concurrency.tasks import TaskManager
from feedmesh.core.errors import ServiceError
from feedmesh.core.ids import MAX_INT64
from feedmesh.feed.hydration.caches import ChangeLogCache, ViewerCache
from feedmesh.feed.hydration.entities import CachedCounters
from feedmesh.feed.hydration.hydrator import ViewerSnapshot, index_viewer_versions
from feedmesh.reactions.arithmetic import replace_reaction
from feedmesh.reactions.kinds import REPOST
from feedmesh.reactions.viewer_state import ReactionValues
from feedmesh.rpc.mesh import Mesh
from feedmesh.telemetry import metrics
from feedmesh.v1.counter_pb2 import LoadCountersRequest, LoadCountersResponse, Mark, SyncCountersRequest
from feedmesh.v1.post_pb2 import LoadRepostsRequest
from feedmesh.v1.resources_pb2 import Counters
from feedmesh.visibility.account_lookups import build_lookups

_EMPTY_COUNTERS = CachedCounters(0, Counters())
# The version of counters that were adjusted for unflushed reactions. It takes precedence over every stored version.
_ADJUSTED_VERSION = MAX_INT64

# By viewer id: the version of the viewer's reactions, and the highest post id among them.
ReactionVersions = Mapping[int, tuple[int, int]]
# Pairs of a viewer and the ids of the posts to hydrate for that viewer.
type CounterRequests = Sequence[tuple[ViewerSnapshot, Sequence[int]]]


class ViewerReactions(NamedTuple):
    """A viewer's reactions to a post, with counters that include each of them exactly once."""

    values: ReactionValues
    counters: CachedCounters


class HydratedCounters(NamedTuple):
    # The counters shared by all viewers, by post id.
    counters: Mapping[int, CachedCounters]
    # Reactions by viewer id and post id. The entry is absent or None if the viewer has never reacted to the post.
    viewer_reactions: Mapping[int, Mapping[int, ViewerReactions | None]]


class CounterHydrator:
    def __init__(self, mesh: Mesh, tasks: TaskManager, timeout: float, cache_bytes: int) -> None:
        self._mesh = mesh
        probe = partial(mesh.call, SyncCountersRequest(), timeout=PROBE_TIMEOUT_SECONDS)
        self._breaker = CircuitBreaker("counters", timeout, tasks, probe)
        self._counter_cache = ChangeLogCache[CachedCounters](cache_bytes * 2 // 3)
        self._reaction_cache = ViewerCache[ViewerReactions | None](cache_bytes // 3)

    async def sync_caches(self, viewer_ids: Collection[int]) -> ReactionVersions | None:
        """Evicts stale counters, and returns the reaction versions of `viewer_ids`, or None on failure.

        It runs concurrently with the required calls.
        """
        if self._breaker.is_open():
            return None
        try:
            request = SyncCountersRequest(cursor=self._counter_cache.cursor, viewer_ids=viewer_ids)
            response = await self._mesh.call(request)
        except ServiceError:
            return None
        self._counter_cache.apply_changes(response.changes)
        return index_viewer_versions(response.viewers)

    async def load_counters(
        self, sync_task: asyncio.Task[ReactionVersions | None], requests: CounterRequests
    ) -> HydratedCounters | None:
        """Returns the counters for `requests`, or None on an RPC failure or timeout. `sync_task` runs `sync_caches`."""
        hydrated = await self._breaker.call_dependency(partial(self._hydrate_counters, sync_task, requests))
        metrics.DEGRADATIONS.increment_value("counters", amount=0 if hydrated else len(requests))
        return hydrated

    async def _hydrate_counters(
        self, sync_task: asyncio.Task[ReactionVersions | None], requests: CounterRequests
    ) -> HydratedCounters | None:
        if (versions := await sync_task) is None:
            return None
        requested_ids = {post_id for _, post_ids in requests for post_id in post_ids}
        counters, missing_ids = self._counter_cache.get_entries(requested_ids)
        metrics.record_cache_lookups("totals", len(counters), len(missing_ids))
        cached_reactions: dict[int, dict[int, ViewerReactions | None]] = {}
        uncached_ids_by_viewer = defaultdict[int, set[int]](set)
        repost_candidates = {}
        for viewer, post_ids in requests:
            version, highest_reacted_id = versions[viewer.id]
            # The viewer has no reaction to a post whose id exceeds `max_id`, so that post needs no lookup.
            if max_id := max(highest_reacted_id, viewer.highest_reposted_id):
                entries = self._reaction_cache.get_viewer_entries(viewer.id, (version, viewer.posts_version))
                cached_reactions[viewer.id] = entries
                if uncached_ids := [post_id for post_id in post_ids if post_id <= max_id and post_id not in entries]:
                    uncached_ids_by_viewer[viewer.id].update(uncached_ids)
                    repost_candidates[viewer.id] = {
                        post_id
                        for post_id in uncached_ids_by_viewer[viewer.id]
                        if post_id <= viewer.highest_reposted_id
                    }
        if not (missing_ids or uncached_ids_by_viewer):
            return HydratedCounters(counters, cached_reactions)

        fill_cache = self._counter_cache.begin_cache_fill()
        response, reposts = await asyncio.gather(
            self._mesh.call(LoadCountersRequest(post_ids=missing_ids, lookups=build_lookups(uncached_ids_by_viewer))),
            self._load_reposts(repost_candidates),
        )
        loaded = dict.fromkeys(missing_ids, _EMPTY_COUNTERS)
        loaded.update((stored.post_id, CachedCounters(stored.version, stored.counters)) for stored in response.totals)
        fill_cache(loaded)
        counters.update(loaded)
        return HydratedCounters(
            counters, self._merge_reactions(cached_reactions, uncached_ids_by_viewer, response, reposts, counters)
        )

    async def _load_reposts(self, post_ids_by_viewer: Mapping[int, Collection[int]]) -> set[tuple[int, int]]:
        """Returns the (viewer id, post id) pairs for which the viewer has reposted the post."""
        lookups = build_lookups(post_ids_by_viewer)
        reposted = (await self._mesh.call(LoadRepostsRequest(lookups=lookups))).reposted if lookups else ()
        return {(lookup.viewer_id, post_id) for lookup in reposted for post_id in lookup.ids}

    def _merge_reactions(
        self,
        cached_reactions: Mapping[int, dict[int, ViewerReactions | None]],
        uncached_ids_by_viewer: Mapping[int, set[int]],
        response: LoadCountersResponse,
        reposts: set[tuple[int, int]],
        counters: Mapping[int, CachedCounters],
    ) -> dict[int, Mapping[int, ViewerReactions | None]]:
        """Stores the cacheable reactions of `response` in `cached_reactions`, and returns all reactions."""
        rows_by_key = defaultdict[tuple[int, int], list[Mark]](list, {key: [] for key in reposts})
        for row in response.marks:
            rows_by_key[row.user_id, row.totals.post_id].append(row)
        uncacheable = defaultdict[int, dict[int, ViewerReactions]](dict)
        for viewer_id, post_ids in uncached_ids_by_viewer.items():
            self._reaction_cache.record_growth(len(post_ids))
            for post_id in post_ids:
                key, reactions = (viewer_id, post_id), None
                if key in rows_by_key:
                    reactions = _build_viewer_reactions(rows_by_key[key], key in reposts, counters[post_id])
                if reactions and reactions.counters.version == _ADJUSTED_VERSION:
                    # No stored version would supersede adjusted counters, so caching them would keep them stale.
                    uncacheable[viewer_id][post_id] = reactions
                else:
                    cached_reactions[viewer_id][post_id] = reactions
        return {
            **cached_reactions,
            **{viewer_id: {**cached_reactions[viewer_id], **entries} for viewer_id, entries in uncacheable.items()},
        }


def _build_viewer_reactions(
    rows: Sequence[Mark], is_reposted: bool, shared_counters: CachedCounters
) -> ViewerReactions:
    """Builds ViewerReactions from `rows`, one viewer's reactions to one post, and the post service's `is_reposted`."""
    values: dict[int, int] = {row.kind: row.value for row in rows}
    counted_values: dict[int, int] = {row.kind: row.counted for row in rows}
    values[REPOST.number] = int(is_reposted)
    if rows:
        version, counters = rows[0].totals.version, rows[0].totals.counters
    else:
        version, counters = 0, shared_counters.parse_counters()
    for kind_number, value in values.items():
        if value != (counted_value := counted_values.get(kind_number, 0)):
            replace_reaction(counters, kind_number, counted_value, value)
            version = _ADJUSTED_VERSION
    set_values = tuple(sorted((kind_number, value) for kind_number, value in values.items() if value))
    return ViewerReactions(set_values, CachedCounters(version, counters))
