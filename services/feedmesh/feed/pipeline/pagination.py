"""The immutable pagination state of one FeedRequest."""

from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

from feedmesh.core.paging import MAX_EXAMINED_ENTRIES
from feedmesh.feed.hydration.hydrator import ViewerSnapshot
from feedmesh.feed.pipeline.cursors import ScrollCursor
from feedmesh.feed.pipeline.items import HydratedItem
from feedmesh.feed.pipeline.request import FeedRequest
from feedmesh.feed.pipeline.sources import EntryIdBatch, SourceQuery
from feedmesh.v1 import feed_pb2 as pb

# The maximum length of a cursor's `reposted_post_ids`. Earlier reposts are loaded from the post service.
_MAX_CURSOR_REPOSTS = 128
# Entries fetched beyond the page size: one detects whether the feed continues, and the rest replace excluded entries.
_OVERFETCH_COUNT = 6
_MAX_FETCH_LIMIT = 250


class PaginationState(NamedTuple):
    request: FeedRequest
    position: int
    """The source's position from which the next batch, or the next page, continues."""
    excluded_post_ids: frozenset[int]
    """The ids of the posts that earlier pages returned."""
    fetches_individually: bool
    """Whether batches come from `Source.fetch_batch`, between steps, rather than from `Source.fetch_batches`."""
    items: Sequence[HydratedItem] = ()
    repost_ids: Mapping[int, int] = {}
    """Maps each reposted post's id to the entry id of its repost on this page."""
    examined_count: int = 0
    is_done: bool = False
    has_more: bool = False
    """Whether the feed continues after this page."""
    watermark: int = 0
    """The first non-zero watermark of the page's batches."""
    degraded: Sequence[pb.Source.ValueType] = ()
    viewer: ViewerSnapshot | None = None
    """The viewer as of the latest step."""
    pending_batch: EntryIdBatch | None = None
    """A batch that was fetched but not consumed. The next step uses it instead of fetching one."""
    checked_post_ids: frozenset[int] = frozenset()
    """The ids of the posts whose reposts on earlier pages were loaded from the post service."""
    unchecked_post_ids: Collection[int] = ()
    """The post ids in `pending_batch` that need `exclude_earlier_reposts` before the batch can be consumed."""

    @property
    def entry_ids(self) -> list[int]:
        return [item.selected.entry_id for item in self.items]

    def build_source_query(self, viewer: ViewerSnapshot | None = None) -> SourceQuery:
        """Returns the query for the next batch. Its `limit` increases with the number of excluded entries."""
        request, item_count = self.request, len(self.items)
        excluded_count = self.examined_count - item_count
        limit = max(request.page_size - item_count + _OVERFETCH_COUNT, min(2 * excluded_count, _MAX_FETCH_LIMIT))
        return SourceQuery(
            request.viewer_id,
            request.topic_id or request.subject_id,
            self.position,
            min(limit, MAX_EXAMINED_ENTRIES - self.examined_count),
            viewer or self.viewer,
            self.items,
        )

    def build_next_cursor(self) -> ScrollCursor:
        start = self.request.start
        post_ids = [*start.reposted_post_ids, *self.repost_ids]
        return ScrollCursor(
            self.position,
            post_ids[-_MAX_CURSOR_REPOSTS:],
            start.first_repost_id or max(self.repost_ids.values(), default=0),
            start.reposts_truncated or len(post_ids) > _MAX_CURSOR_REPOSTS,
        )

    def truncate_items(self, item_count: int) -> PaginationState:
        """Returns a state with the first `item_count` items, whose `position` resumes at the first removed item."""
        if item_count >= len(self.items):
            return self
        items = self.items[:item_count]
        position = items[-1].selected.position if items else self.request.start.position
        # A source that has reposts is ordered by descending entry id, which is also its position.
        repost_ids = {post_id: entry_id for post_id, entry_id in self.repost_ids.items() if entry_id >= position > 0}
        return self._replace(items=items, position=position, repost_ids=repost_ids, is_done=True, has_more=True)


def build_initial_state(request: FeedRequest) -> PaginationState:
    start = request.start
    excluded_post_ids = request.excluded_post_ids.union(start.reposted_post_ids)
    return PaginationState(request, start.position, excluded_post_ids, not request.source.supports_batching)
