"""Reads a viewer's entry ids: from Redis for the range in which every list is complete, and otherwise from MySQL."""

import asyncio
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import partial

from feedmesh.concurrency.circuit_breaker import CircuitBreaker
from feedmesh.concurrency.tasks import TaskManager, retry_until_success
from feedmesh.core.errors import ServiceError, UnavailableError
from feedmesh.core.ids import MAX_INT64
from feedmesh.fanout.inbox_cache import InboxCache, get_inbox_keys, get_recent_keys
from feedmesh.fanout.inbox_format import InboxSnapshot
from feedmesh.fanout.inbox_rebuilder import InboxRebuilder
from feedmesh.fanout.policy import DeliveryPolicy
from feedmesh.rpc.mesh import Mesh
from feedmesh.telemetry import metrics
from feedmesh.v1 import fanout_pb2 as pb
from feedmesh.v1.post_pb2 import EntryRange, LoadEntriesRequest
from feedmesh.v1.relation_pb2 import LoadFolloweesRequest

# Above this number of pulled authors, one MySQL query is cheaper than reading their recent-entry lists.
_MAX_PULLED_AUTHORS = 500
_MAX_CONCURRENT_COLD_READS = 8
_UNCOVERED = pb.TimelineSlice()

RecentLists = Mapping[int, InboxSnapshot | None]


class TimelineReader:
    def __init__(
        self, cache: InboxCache, rebuilder: InboxRebuilder, policy: DeliveryPolicy, mesh: Mesh, tasks: TaskManager
    ) -> None:
        self._cache = cache
        self._rebuilder = rebuilder
        self._policy = policy
        self._mesh = mesh
        # One failed read opens the circuit breaker, so reads skip Redis until a probe succeeds.
        probe = partial(retry_until_success, self.probe_redis)
        self._redis_breaker = CircuitBreaker("Redis", None, tasks, probe, max_failures=1)
        self._cold_read_semaphore = asyncio.Semaphore(_MAX_CONCURRENT_COLD_READS)

    async def read_cached_slices(self, request: pb.ReadInboxesRequest) -> list[pb.TimelineSlice]:
        try:
            inboxes = await self._read_valid_inboxes(request.viewer_ids)
            pulled = list(map(_get_pulled_authors, inboxes))
            recent_lists = await self._read_recent_lists(
                {author_id for authors in pulled if len(authors) <= _MAX_PULLED_AUTHORS for author_id in authors}
            )
        except ServiceError:
            metrics.DEGRADATIONS.increment_value("redis", amount=len(request.viewer_ids))
            return [_UNCOVERED] * len(request.viewer_ids)
        missing = inboxes.count(None)
        metrics.record_cache_lookups("inboxes", len(inboxes) - missing, missing)
        reads = zip(inboxes, pulled, request.befores, request.limits, strict=True)
        return [_merge_lists(inbox, authors, recent_lists, before, limit) for inbox, authors, before, limit in reads]

    async def read_timeline(self, request: pb.ReadTimelineRequest) -> pb.TimelineSlice:
        async with self._cold_read_semaphore:
            # MySQL returns the same result without Redis. If a service failed instead, `_read_from_database` raises.
            with suppress(ServiceError):
                timeline = await self._read_after_rebuild(request)
                if timeline.covered:
                    return timeline
            return await self._read_from_database(request)

    async def warm_inbox(self, viewer_id: int) -> None:
        with suppress(ServiceError):
            (inbox,) = await self._read_valid_inboxes([viewer_id])
            if inbox is None:
                self._rebuilder.start_full_rebuild(viewer_id)

    async def find_route(
        self, viewer_id: int, entry_id: int, author_id: int, follows_version: int
    ) -> pb.Route.ValueType:
        if author_id == viewer_id:
            return pb.ROUTE_OWN
        (inbox,) = await self._cache.read_lists(get_inbox_keys([viewer_id]), refresh_ttl=False)
        if inbox and inbox.header.follows_version < follows_version:
            return pb.ROUTE_COLD
        source, route = inbox, pb.ROUTE_PUSHED
        if inbox and author_id in _get_pulled_authors(inbox):
            source, route = (
                (await self._cache.read_lists(get_recent_keys([author_id]), refresh_ttl=False))[0],
                pb.ROUTE_PULLED,
            )
        if not (
            inbox
            and _is_valid(inbox, time.time())
            and source
            and source.has_current_replication_id
            and entry_id > source.header.floor
        ):
            return pb.ROUTE_COLD
        return route if source.get_newest_ids(entry_id - 1, entry_id + 1, 1) else pb.ROUTE_PENDING

    async def probe_redis(self) -> None:
        await self._cache.read_lists(get_inbox_keys([0]), refresh_ttl=False)

    async def _read_lists(self, keys: Sequence[bytes]) -> list[InboxSnapshot | None]:
        snapshots = await self._redis_breaker.call_dependency(partial(self._cache.read_lists, keys))
        if snapshots is None:
            raise UnavailableError("Redis")
        return snapshots

    async def _read_valid_inboxes(self, viewer_ids: Sequence[int]) -> list[InboxSnapshot | None]:
        """Returns None for a missing or invalid inbox, and starts a rebuild of one that is outdated but valid."""
        now, policy = time.time(), self._policy
        renewal_deadline = now + policy.settings.active_seconds
        inboxes = await self._read_lists(get_inbox_keys(viewer_ids))
        for index, inbox in enumerate(inboxes):
            if inbox is None or not _is_valid(inbox, now):
                inboxes[index] = None
            elif (
                inbox.header.policy != policy.fingerprint
                or 0 < inbox.header.lease_end < renewal_deadline
                or inbox.get_newly_pulled_authors()
            ):
                self._rebuilder.start_full_rebuild(viewer_ids[index])
        return inboxes

    async def _read_recent_lists(self, author_ids: set[int]) -> dict[int, InboxSnapshot | None]:
        lists = await self._read_lists(get_recent_keys(author_ids))
        return {
            author_id: snapshot if snapshot and snapshot.has_current_replication_id else None
            for author_id, snapshot in zip(author_ids, lists, strict=True)
        }

    async def _read_after_rebuild(self, request: pb.ReadTimelineRequest) -> pb.TimelineSlice:
        viewer_id = request.viewer_id
        (inbox,) = await self._read_valid_inboxes([viewer_id])
        if inbox is None or inbox.header.follows_version < request.follows_version:
            await self._rebuilder.rebuild_inbox(viewer_id, request.posts_version)
            (inbox,) = await self._read_valid_inboxes([viewer_id])
        if inbox and inbox.header.posts_version < request.posts_version:
            await self._rebuilder.add_own_entries(viewer_id, inbox, request.posts_version)
            (inbox,) = await self._read_valid_inboxes([viewer_id])
        pulled = _get_pulled_authors(inbox)
        if inbox is None or len(pulled) > _MAX_PULLED_AUTHORS or not _is_current(inbox.header, request):
            return _UNCOVERED
        recent_lists = await self._read_recent_lists(set(pulled))
        if missing := {author_id for author_id, snapshot in recent_lists.items() if snapshot is None}:
            await self._rebuilder.fill_recent_lists(missing)
            recent_lists.update(await self._read_recent_lists(missing))
        return _merge_lists(inbox, pulled, recent_lists, request.before, request.limit)

    async def _read_from_database(self, request: pb.ReadTimelineRequest) -> pb.TimelineSlice:
        follows = await self._mesh.call(LoadFolloweesRequest(viewer_id=request.viewer_id))
        entry_range = EntryRange(subject_ids=follows.followee_ids, before=request.before, limit=request.limit)
        entry_range.subject_ids.append(request.viewer_id)
        (entries,) = (await self._mesh.call(LoadEntriesRequest(ranges=[entry_range]))).lists
        return pb.TimelineSlice(
            covered=True,
            entry_ids=entries.entry_ids,
            end=len(entries.entry_ids) < request.limit,
            follows_version=follows.follows_version,
            posts_version=request.posts_version,
        )


def _is_valid(inbox: InboxSnapshot, now: float) -> bool:
    return inbox.has_current_replication_id and not 0 < inbox.header.lease_end <= now


def _is_current(header: pb.InboxHeader, request: pb.ReadTimelineRequest) -> bool:
    return header.follows_version >= request.follows_version and header.posts_version >= request.posts_version


def _get_pulled_authors(inbox: InboxSnapshot | None) -> list[int]:
    return [*inbox.header.pulled_ids, *inbox.get_newly_pulled_authors()] if inbox else []


def _merge_lists(
    inbox: InboxSnapshot | None, pulled: Sequence[int], recent_lists: RecentLists, before: int, limit: int
) -> pb.TimelineSlice:
    if inbox is None:
        return _UNCOVERED
    header, before = inbox.header, before or MAX_INT64
    lower_bound_id, sources = header.floor, []
    for author_id in pulled:
        if (recent := recent_lists.get(author_id)) is None:
            return _UNCOVERED
        lower_bound_id = max(lower_bound_id, recent.header.floor)
        sources.append(recent)
    candidate_ids = inbox.get_newest_ids(lower_bound_id, before, limit)
    # When the inbox alone has `limit` ids, older ids of the other lists cannot be in the result.
    above = sorted(set(candidate_ids))[-limit] if sources and len(set(candidate_ids)) >= limit else lower_bound_id
    for recent in sources:
        candidate_ids += recent.get_newest_ids(above, before, limit)
    entry_ids = sorted(set(candidate_ids), reverse=True)
    return pb.TimelineSlice(
        covered=bool(entry_ids) or not lower_bound_id,
        entry_ids=entry_ids[:limit],
        end=not lower_bound_id and len(entry_ids) < limit,
        follows_version=header.follows_version,
        posts_version=header.posts_version,
    )
