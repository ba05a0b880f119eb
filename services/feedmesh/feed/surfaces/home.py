"""The home feed: GetHomeFeed, RefreshHomeFeed and OpenSession."""

from collections.abc import Iterable, Sequence
from functools import partial
from typing import override

from feedmesh.concurrency.tasks import TaskManager
from feedmesh.core.errors import ServiceError
from feedmesh.core.paging import get_page_size
from feedmesh.core.tokens import decode_token, encode_token
from feedmesh.core.validation import check_id
from feedmesh.feed.pipeline.cursors import ScrollCursor
from feedmesh.feed.pipeline.read_mask import parse_read_mask
from feedmesh.feed.pipeline.request import FeedRequest, build_feed_request
from feedmesh.feed.pipeline.sources import (
    UNAVAILABLE_BATCH,
    EntryIdBatch,
    Source,
    SourceQuery,
    ViewerVersions,
    load_entry_ranges,
)
from feedmesh.feed.surfaces import Surface, SurfaceDependencies
from feedmesh.rpc.mesh import Mesh
from feedmesh.v1 import feed_pb2 as pb
from feedmesh.v1.cursors_pb2 import RefreshCursor, RefreshPageCursor
from feedmesh.v1.encoded_pb2 import EncodedPage
from feedmesh.v1.fanout_pb2 import DropEntriesRequest, ReadInboxesRequest, ReadTimelineRequest, WarmInboxRequest
from feedmesh.v1.post_pb2 import TOPIC_TAG, EntryRange
from feedmesh.v1.relation_pb2 import LoadFolloweesRequest
from feedmesh.visibility.account_lookups import require_profiles
from feedmesh.visibility.rules import VisibilityContext

# The maximum length of a refresh token's `shown_entry_ids`. A refresh returns the unlisted entries again.
_MAX_SHOWN_ENTRY_IDS = 100
_DROP_ENTRIES_TIMEOUT_SECONDS = 2


class HomeSource(Source):
    """The viewer's timeline from the fanout service, and the posts of followed tags. An entry's position is its id."""

    supports_batching = True

    def __init__(self, mesh: Mesh, tasks: TaskManager) -> None:
        self._mesh = mesh
        self._tasks = tasks

    @override
    async def fetch_batches(self, queries: Sequence[SourceQuery]) -> list[EntryIdBatch]:
        """Returns a batch per query from cached inboxes, with `is_available` false if none covers the query."""
        response = await self._mesh.call(
            ReadInboxesRequest(
                viewer_ids=[query.viewer_id for query in queries],
                befores=[query.position for query in queries],
                limits=[query.limit for query in queries],
            )
        )
        batches, watermark = [], response.watermark
        for inbox in response.slices:
            if inbox.covered:
                entry_ids, versions = inbox.entry_ids[:], ViewerVersions(inbox.follows_version, inbox.posts_version)
                batches.append(EntryIdBatch(entry_ids, entry_ids, inbox.end, versions, watermark))
            else:
                batches.append(UNAVAILABLE_BATCH._replace(watermark=watermark))
        return batches

    @override
    async def fetch_batch(self, query: SourceQuery) -> EntryIdBatch:
        assert query.viewer, "a batching source is fetched individually only after a step has loaded the viewer"
        request = ReadTimelineRequest(
            viewer_id=query.viewer_id,
            before=query.position,
            limit=query.limit,
            follows_version=query.viewer.follows_version,
            posts_version=query.viewer.posts_version,
        )
        response = await self._mesh.call(request)
        entry_ids = response.slice.entry_ids[:]
        return EntryIdBatch(entry_ids, entry_ids, response.slice.end, watermark=response.watermark)

    @override
    async def merge_followed_tags(
        self, queries: Sequence[SourceQuery], batches: Sequence[EntryIdBatch]
    ) -> list[EntryIdBatch]:
        ranges = []
        for query in queries:
            tag_ids = query.viewer.controls.tag_ids if query.viewer and query.viewer.controls else ()
            ranges.append(EntryRange(subject_ids=tag_ids, topics=[TOPIC_TAG], before=query.position, limit=query.limit))
        tag_batches = await load_entry_ranges(self._mesh, ranges)
        return [
            _merge_batches(batch, tag_batch, query.limit)
            for query, batch, tag_batch in zip(queries, batches, tag_batches, strict=True)
        ]

    @override
    async def load_author_ids(self, viewer_id: int) -> list[int]:
        response = await self._mesh.call(LoadFolloweesRequest(viewer_id=viewer_id))
        return [viewer_id, *response.followee_ids]

    @override
    def discard_deleted_entries(self, viewer_id: int, entry_ids: Sequence[int]) -> None:
        request = DropEntriesRequest(viewer_id=viewer_id, entry_ids=entry_ids)
        drop_entries = partial(self._mesh.call, request, timeout=_DROP_ENTRIES_TIMEOUT_SECONDS)
        self._tasks.start_task(("drop entries", viewer_id), drop_entries)


def _merge_batches(timeline: EntryIdBatch, tagged: EntryIdBatch, limit: int) -> EntryIdBatch:
    """Merges `timeline` and `tagged` in descending order, down to the lowest id at which both are complete."""
    min_id = max((batch.entry_ids[-1] for batch in (timeline, tagged) if not batch.is_last), default=0)
    merged_ids = sorted((i for i in {*timeline.entry_ids, *tagged.entry_ids} if i >= min_id), reverse=True)
    entry_ids = merged_ids[:limit]
    return timeline._replace(entry_ids=entry_ids, positions=entry_ids, is_last=not min_id and len(merged_ids) <= limit)


class HomeFeedSurface(Surface):
    def __init__(self, dependencies: SurfaceDependencies) -> None:
        super().__init__(dependencies)
        self._source = HomeSource(dependencies.mesh, dependencies.tasks)

    async def get_home_feed(self, request: pb.GetHomeFeedRequest) -> EncodedPage:
        viewer_id = check_id(request.viewer_id, "viewer_id")
        rule = VisibilityContext.get_home_exclusion
        page = await self._pipeline.load_page(
            build_feed_request(request, self._source, rule, f"home {viewer_id}", rule_excludes_muted=True)
        )
        response = page.to_message()
        if not request.page_token:
            cursor = _build_refresh_cursor(page.state.watermark, page.state.entry_ids)
            response.refresh_token = _encode_refresh_token(viewer_id, cursor)
        return response

    async def refresh_home_feed(self, request: pb.RefreshHomeFeedRequest) -> EncodedPage:
        """Returns a page of the entries above the watermark of `request.refresh_token`.

        Page tokens propagate the first page's watermark to the last page's refresh token.
        """
        viewer_id, mask = check_id(request.viewer_id, "viewer_id"), parse_read_mask(request.read_mask)
        if not request.refresh_token:
            raise ServiceError("INVALID_TOKEN", "refresh_token is required", field="refresh_token")
        previous = decode_refresh_token(viewer_id, request.refresh_token, "refresh_token")
        token_scope, page_size = f"refreshing {request.refresh_token}", get_page_size(request)
        start = decode_token(token_scope, request.page_token, RefreshPageCursor)
        items, state = await self._pipeline.load_page(
            FeedRequest(
                self._source,
                VisibilityContext.get_home_exclusion,
                viewer_id,
                page_size,
                mask,
                start=ScrollCursor.from_message(start.feed),
                lower_bound_id=previous.watermark,
                skipped_entry_ids=set(previous.shown_entry_ids),
                rule_excludes_muted=True,
            )
        )
        watermark = max(previous.watermark, start.next_refresh.watermark or state.watermark)
        shown_ids = (start.next_refresh if request.page_token else previous).shown_entry_ids
        next_refresh = _build_refresh_cursor(watermark, [*shown_ids, *state.entry_ids])
        response = EncodedPage(items=items, degraded=state.degraded)
        if state.has_more:
            cursor = RefreshPageCursor(feed=state.build_next_cursor().to_message(), next_refresh=next_refresh)
            response.next_page_token = encode_token(token_scope, cursor)
        else:
            response.refresh_token = _encode_refresh_token(viewer_id, next_refresh)
        return response

    async def open_session(self, request: pb.OpenSessionRequest) -> pb.OpenSessionResponse:
        await require_profiles(self._mesh, check_id(request.viewer_id, "viewer_id"))
        await self._mesh.call(WarmInboxRequest(viewer_id=request.viewer_id))
        return pb.OpenSessionResponse()


def decode_refresh_token(viewer_id: int, token: str, field: str) -> RefreshCursor:
    return decode_token(f"refresh {viewer_id}", token, RefreshCursor, field)


def _encode_refresh_token(viewer_id: int, cursor: RefreshCursor) -> str:
    return encode_token(f"refresh {viewer_id}", cursor)


def _build_refresh_cursor(watermark: int, shown_ids: Iterable[int]) -> RefreshCursor:
    newer_ids = [entry_id for entry_id in shown_ids if entry_id > watermark]
    return RefreshCursor(watermark=watermark, shown_entry_ids=newer_ids[:_MAX_SHOWN_ENTRY_IDS])
