"""Runs the stages of the pipeline.

A step takes one request from one PaginationState to the next by consuming one batch of entry ids. The steps of
concurrent requests run together, so that they share their calls to the other services. A step mutates no state, so
the batcher may repeat it to isolate an error.
"""

import asyncio
import time
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from functools import partial

from feedmesh.concurrency.batcher import RequestBatcher
from feedmesh.concurrency.circuit_breaker import call_with_timeout
from feedmesh.core.errors import ServiceError, UnavailableError
from feedmesh.feed.hydration.caches import CacheMissError
from feedmesh.feed.hydration.counters import CounterHydrator, HydratedCounters, ReactionVersions
from feedmesh.feed.hydration.enrichers import Enricher, EnrichmentResults, load_enrichments
from feedmesh.feed.hydration.entities import CachedPost, FeedContext
from feedmesh.feed.hydration.hydrator import HydrationRequest, Hydrator, ViewerSnapshot, require_accounts
from feedmesh.feed.pipeline.items import HydratedItem, OptionalData, SelectedItem
from feedmesh.feed.pipeline.pagination import PaginationState, build_initial_state
from feedmesh.feed.pipeline.presentation import FeedPage, present_page
from feedmesh.feed.pipeline.read_mask import ENTRY_ID_MASK
from feedmesh.feed.pipeline.repost_deduplication import find_reposted_post_ids
from feedmesh.feed.pipeline.request import FeedRequest
from feedmesh.feed.pipeline.selection import Selection, select_items
from feedmesh.feed.pipeline.sources import UNAVAILABLE_BATCH, EntryIdBatch, FixedIdSource, Source
from feedmesh.rpc.mesh import Mesh
from feedmesh.telemetry import metrics
from feedmesh.v1 import feed_pb2 as pb

# The timeout of `Source.fetch_batches` while requests with other sources wait for it.
_SHARED_FETCH_TIMEOUT_SECONDS = 0.5
# If the interval between requests exceeds this timeout, the CPU is not saturated and batching only adds latency.
_BATCH_IDLE_TIMEOUT_SECONDS = 0.002

type _Viewers = Mapping[int, ViewerSnapshot]
# Each request that selected items in a step, with the posts of those items.
type _SelectedPosts = Sequence[tuple[FeedRequest, Sequence[CachedPost]]]


class FeedPipeline:
    def __init__(
        self, hydrator: Hydrator, counter_hydrator: CounterHydrator, enrichers: Sequence[Enricher], mesh: Mesh
    ) -> None:
        self._hydrator = hydrator
        self._counter_hydrator = counter_hydrator
        self._enrichers = enrichers
        self._mesh = mesh
        self._batcher = RequestBatcher("feed pass", self._run_steps, _BATCH_IDLE_TIMEOUT_SECONDS)

    async def load_page(self, request: FeedRequest) -> FeedPage:
        """Returns the page for `request`, running every stage except ranking."""
        return present_page(await self.fill_page(build_initial_state(request)))

    async def fill_page(self, state: PaginationState) -> PaginationState:
        """Runs steps until `state.is_done`. Slow fetches run between steps, where they delay no other request."""
        while not state.is_done:
            if state.unchecked_post_ids:
                state = await self.exclude_earlier_reposts(state, state.unchecked_post_ids)
            elif state.fetches_individually:
                batch = await state.request.source.fetch_batch(state.build_source_query())
                state = state._replace(pending_batch=batch)
            state = await self._batcher.submit_request(state)
        return state

    async def exclude_earlier_reposts(self, state: PaginationState, post_ids: Collection[int]) -> PaginationState:
        """Returns a state that excludes those of `post_ids` that earlier pages have shown as reposts."""
        request = state.request

        async def filter_reposts(entry_ids: Sequence[int]) -> Collection[int]:
            source = FixedIdSource(entry_ids)
            reposts = FeedRequest(source, request.rule, request.viewer_id, len(entry_ids), ENTRY_ID_MASK)
            return (await self.fill_page(build_initial_state(reposts))).repost_ids

        reposted_ids = await find_reposted_post_ids(self._mesh, request, post_ids, filter_reposts)
        return state._replace(
            excluded_post_ids=state.excluded_post_ids.union(reposted_ids),
            checked_post_ids=state.checked_post_ids.union(post_ids),
            unchecked_post_ids=(),
        )

    async def _run_steps(self, states: Sequence[PaginationState]) -> list[PaginationState | ServiceError]:
        """Returns the next state, or the error, of each request. Every list here is parallel to `states`."""
        requests = [state.request for state in states]
        counter_sync = None
        if viewer_ids := {request.viewer_id for request in requests if _needs_counters(request)}:
            counter_sync = asyncio.create_task(self._counter_hydrator.sync_caches(viewer_ids))
        try:
            viewers, batches = await asyncio.gather(
                self._hydrator.sync_caches({request.viewer_id for request in requests}), _fetch_batches(states)
            )
            if any(viewer.controls for viewer in viewers.values()):
                batches = await _merge_followed_tags(states, batches, viewers)
            batches = [
                _reject_stale_batch(batch, viewers[request.viewer_id])
                for request, batch in zip(requests, batches, strict=True)
            ]
            selections = await self._hydrate_and_select(states, batches, viewers)
            counters, enrichments = await self._load_optional_data(requests, selections, viewers, counter_sync)
        finally:
            if counter_sync:
                counter_sync.cancel()
        return [
            selection
            if isinstance(selection, ServiceError)
            else _build_next_state(state, batch, viewers[state.request.viewer_id], selection, counters, enrichments)
            for state, batch, selection in zip(states, batches, selections, strict=True)
        ]

    async def _hydrate_and_select(
        self, states: Sequence[PaginationState], batches: Sequence[EntryIdBatch], viewers: _Viewers
    ) -> list[Selection | ServiceError]:
        """Selects from the caches where possible, then loads the missing entities of all other requests at once."""
        selections: dict[int, Selection | ServiceError] = {}
        misses: dict[int, HydrationRequest] = {}
        now = time.time()
        for index, state in enumerate(states):
            viewer, batch = viewers[state.request.viewer_id], batches[index]
            try:
                selections[index] = _run_selection(state, batch, self._hydrator.get_cached_context(viewer, now))
            # An account that is absent from the cache is reported as not found, so that error needs a load too.
            except CacheMissError, ServiceError:
                misses[index] = HydrationRequest(viewer, batch.entry_ids, (state.request.subject_id,))
        metrics.record_cache_lookups("pages", len(selections), len(misses))
        if misses:
            contexts = await self._hydrator.load_contexts(list(misses.values()))
            for index, context in zip(misses, contexts, strict=True):
                try:
                    selections[index] = _run_selection(states[index], batches[index], context)
                except ServiceError as error:
                    selections[index] = error
        return [selections[index] for index in range(len(states))]

    async def _load_optional_data(
        self,
        requests: Sequence[FeedRequest],
        selections: Sequence[Selection | ServiceError],
        viewers: _Viewers,
        counter_sync: asyncio.Task[ReactionVersions | None] | None,
    ) -> tuple[HydratedCounters | None, EnrichmentResults | None]:
        selected_posts = [
            (request, _collect_posts(selection.items))
            for request, selection in zip(requests, selections, strict=True)
            if isinstance(selection, Selection) and selection.items
        ]
        counters = self._load_counters(selected_posts, viewers, counter_sync)
        if not self._enrichers:
            return await counters, None
        return await asyncio.gather(counters, self._load_enrichments(selected_posts))

    async def _load_counters(
        self,
        selected_posts: _SelectedPosts,
        viewers: _Viewers,
        counter_sync: asyncio.Task[ReactionVersions | None] | None,
    ) -> HydratedCounters | None:
        lookups = [
            (viewers[request.viewer_id], [post.id for post in posts])
            for request, posts in selected_posts
            if _needs_counters(request)
        ]
        return await self._counter_hydrator.load_counters(counter_sync, lookups) if counter_sync and lookups else None

    async def _load_enrichments(self, selected_posts: _SelectedPosts) -> EnrichmentResults | None:
        lookups = [(request.viewer_id, posts) for request, posts in selected_posts if request.mask.includes_extensions]
        return await load_enrichments(self._enrichers, lookups) if lookups else None


async def _fetch_batches(states: Sequence[PaginationState]) -> list[EntryIdBatch]:
    """Returns each state's pending batch, or else fetches one, with one call for each source."""
    batches = [state.pending_batch or UNAVAILABLE_BATCH for state in states]
    indexes_by_source: defaultdict[Source, list[int]] = defaultdict(list)
    for index, state in enumerate(states):
        if state.pending_batch is None:
            indexes_by_source[state.request.source].append(index)

    async def fetch_from_source(source: Source, indexes: list[int]) -> None:
        fetch = source.fetch_batches([states[index].build_source_query() for index in indexes])
        # After an error or timeout, only this source's requests fall back to `fetch_batch` and can fail there.
        is_shared = len(indexes) < len(states)
        if fetched_batches := await (call_with_timeout(_SHARED_FETCH_TIMEOUT_SECONDS, fetch) if is_shared else fetch):
            for index, batch in zip(indexes, fetched_batches, strict=True):
                batches[index] = batch

    await asyncio.gather(*(fetch_from_source(source, indexes) for source, indexes in indexes_by_source.items()))
    return batches


async def _merge_followed_tags(
    states: Sequence[PaginationState], batches: Sequence[EntryIdBatch], viewers: _Viewers
) -> list[EntryIdBatch]:
    merged_batches = list(batches)
    indexes_by_source: defaultdict[Source, list[int]] = defaultdict(list)
    for index, state in enumerate(states):
        controls = viewers[state.request.viewer_id].controls
        if controls and controls.tags and batches[index].is_available:
            indexes_by_source[state.request.source].append(index)

    async def merge_in_source(source: Source, indexes: list[int]) -> None:
        queries = [states[index].build_source_query(viewers[states[index].request.viewer_id]) for index in indexes]
        source_batches = await source.merge_followed_tags(queries, [batches[index] for index in indexes])
        for index, batch in zip(indexes, source_batches, strict=True):
            merged_batches[index] = batch

    await asyncio.gather(*(merge_in_source(source, indexes) for source, indexes in indexes_by_source.items()))
    return merged_batches


def _reject_stale_batch(batch: EntryIdBatch, viewer: ViewerSnapshot) -> EntryIdBatch:
    """Returns an unavailable batch if `batch` predates the viewer's own latest follow or post."""
    versions = batch.viewer_versions
    if versions and (
        versions.follows_version < viewer.follows_version or versions.posts_version < viewer.posts_version
    ):
        return UNAVAILABLE_BATCH._replace(watermark=batch.watermark)
    return batch


def _run_selection(state: PaginationState, batch: EntryIdBatch, context: FeedContext) -> Selection:
    request = state.request
    require_accounts(context, (request.subject_id,))
    selection = select_items(state, batch, context)
    if selection.deleted_entry_ids:
        request.source.discard_deleted_entries(request.viewer_id, selection.deleted_entry_ids)
    return selection


def _needs_counters(request: FeedRequest) -> bool:
    """Returns whether `request` needs CounterHydrator, which loads both counters and the viewer's reactions."""
    return request.mask.includes_counters or (request.mask.includes_viewer_state and request.viewer_id > 0)


def _collect_posts(items: Sequence[SelectedItem]) -> list[CachedPost]:
    return [item.post for item in items] + [item.quoted.post for item in items if item.quoted]


def _build_next_state(
    state: PaginationState,
    batch: EntryIdBatch,
    viewer: ViewerSnapshot,
    selection: Selection,
    counters: HydratedCounters | None,
    enrichments: EnrichmentResults | None,
) -> PaginationState | ServiceError:
    """Returns `state` with `selection` applied, or UnavailableError if its items need a failed essential enricher."""
    request, items, degraded = state.request, state.items, set(state.degraded)
    if selection.items:
        mask, get_extension_part = request.mask, None
        if enrichments and mask.includes_extensions:
            get_extension_part = partial(enrichments.get_serialized_part, viewer.id)
            for enricher in enrichments.get_failed_enrichers():
                if enricher.essential:
                    return UnavailableError(f"the enricher {enricher.name}")
                degraded.add(pb.SOURCE_EXTENSIONS)
        if counters and _needs_counters(request):
            viewer_reactions = counters.viewer_reactions.get(viewer.id, {})
            optional_data = OptionalData(counters.counters, viewer_reactions, get_extension_part)
        else:
            optional_data = OptionalData(None, {}, get_extension_part)
            if mask.includes_counters:
                degraded.add(pb.SOURCE_COUNTERS)
            if mask.includes_viewer_state and viewer.id:
                degraded.add(pb.SOURCE_VIEWER_STATE)
        items = [*items, *[HydratedItem(item, optional_data) for item in selection.items]]
    return PaginationState(
        request=request,
        position=selection.position,
        excluded_post_ids=state.excluded_post_ids,
        fetches_individually=state.fetches_individually or not batch.is_available,
        items=items,
        repost_ids=selection.repost_ids,
        examined_count=selection.examined_count,
        is_done=selection.is_done,
        has_more=selection.has_more,
        watermark=state.watermark or batch.watermark,
        degraded=sorted(degraded),
        viewer=viewer,
        pending_batch=batch if selection.unchecked_post_ids else None,
        checked_post_ids=state.checked_post_ids,
        unchecked_post_ids=selection.unchecked_post_ids,
    )
