"""The interface of a source of entry ids, and the sources that several feeds share."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Protocol, override

from feedmesh.feed.hydration.hydrator import ViewerSnapshot
from feedmesh.feed.pipeline.items import HydratedItem
from feedmesh.rpc.mesh import Mesh, RpcRequest
from feedmesh.v1.post_pb2 import EntryRange, LoadEntriesRequest, Topic
from feedmesh.v1.sync_pb2 import Positions


@dataclass(slots=True)
class SourceQuery:
    """A query for up to `limit` entry ids after `position`, which is 0 at the start of the feed."""

    viewer_id: int
    key_id: int
    """The request's `topic_id` or `subject_id`."""
    position: int
    limit: int
    viewer: ViewerSnapshot | None
    """The viewer's snapshot; None until the request's first step has synchronised the caches."""
    page_items: Sequence[HydratedItem]
    """The items already selected for the page."""


@dataclass(slots=True)
class ViewerVersions:
    follows_version: int
    posts_version: int


class EntryIdBatch(NamedTuple):
    """Entry ids in the source's order."""

    entry_ids: Sequence[int]
    positions: Sequence[int]
    """For each entry, the position from which the source continues after it."""
    is_last: bool
    viewer_versions: ViewerVersions | None = None
    """For a batch read from a cache, the versions up to which it reflects the viewer's own writes."""
    watermark: int = 0
    """For the home source, the entry id up to which fan-out was complete."""
    is_available: bool = True
    """False if `fetch_batches` could not serve the query, which then falls back to `fetch_batch`."""


UNAVAILABLE_BATCH = EntryIdBatch((), (), is_last=False, is_available=False)


class Source(ABC):
    """Supplies the entry ids of a feed. Feeds differ only in their source and their visibility rule."""

    supports_batching = False
    """Whether the pipeline tries `fetch_batches` before `fetch_batch`."""

    @abstractmethod
    async def fetch_batch(self, query: SourceQuery) -> EntryIdBatch:
        """Returns the batch for `query`. High latency is acceptable, because the call blocks no other request."""

    async def fetch_batches(self, queries: Sequence[SourceQuery]) -> Sequence[EntryIdBatch]:
        """Returns a batch per query. Latency must be low, because the call blocks every request of the step."""
        return [UNAVAILABLE_BATCH] * len(queries)

    async def merge_followed_tags(
        self, queries: Sequence[SourceQuery], batches: Sequence[EntryIdBatch]
    ) -> Sequence[EntryIdBatch]:
        """Returns `batches` with the posts of each viewer's followed tags, if the feed includes those."""
        return batches

    async def load_author_ids(self, viewer_id: int) -> Collection[int]:
        """Returns the accounts whose reposts the feed contains; empty if the request's `subject_id` is the only one."""
        return ()

    def discard_deleted_entries(self, viewer_id: int, entry_ids: Sequence[int]) -> None:  # noqa: B027
        """Receives the `entry_ids` of deleted entries from selection, so that a caching source can evict them."""


async def load_entry_ranges(mesh: Mesh, ranges: Sequence[EntryRange]) -> list[EntryIdBatch]:
    """Returns one batch from the post service for each range. An entry's position is its id."""
    response = await mesh.call(LoadEntriesRequest(ranges=ranges))
    id_lists = [entries.entry_ids[:] for entries in response.lists]
    return [
        EntryIdBatch(entry_ids, entry_ids, len(entry_ids) < entry_range.limit)
        for entry_ids, entry_range in zip(id_lists, ranges, strict=True)
    ]


class PostIndexSource(Source):
    """The posts indexed under the query's `key_id` in `topics`; without topics, the entries of that author."""

    supports_batching = True

    def __init__(self, mesh: Mesh, topics: Sequence[Topic.ValueType] = ()) -> None:
        self._mesh = mesh
        self._topics = topics

    @override
    async def fetch_batches(self, queries: Sequence[SourceQuery]) -> list[EntryIdBatch]:
        ranges = [
            EntryRange(subject_ids=[query.key_id], topics=self._topics, before=query.position, limit=query.limit)
            for query in queries
        ]
        return await load_entry_ranges(self._mesh, ranges)

    @override
    async def fetch_batch(self, query: SourceQuery) -> EntryIdBatch:
        return (await self.fetch_batches([query]))[0]


class SliceResponse(Protocol):
    @property
    def slice(self) -> Positions: ...


type SliceRequestBuilder = Callable[[int, int], RpcRequest[SliceResponse]]


class RemoteListSource(Source):
    """A source backed by another service's paginated list. `build_request` takes a position and a limit."""

    def __init__(self, mesh: Mesh, build_request: SliceRequestBuilder) -> None:
        self._mesh = mesh
        self._build_request = build_request

    @override
    async def fetch_batch(self, query: SourceQuery) -> EntryIdBatch:
        rows = (await self._mesh.call(self._build_request(query.position, query.limit))).slice
        return EntryIdBatch(rows.ids[:], rows.positions[:], len(rows.ids) < query.limit)


class FixedIdSource(Source):
    """A source that returns `entry_ids` in one batch. An entry's position is its id."""

    def __init__(self, entry_ids: Sequence[int]) -> None:
        self._batch = EntryIdBatch(entry_ids, entry_ids, is_last=True)

    @override
    async def fetch_batch(self, query: SourceQuery) -> EntryIdBatch:
        return self._batch


class InMemoryListSource(Source):
    """A source that slices `post_ids`, so that only the required posts are hydrated. A position is an index."""

    supports_batching = True

    def __init__(self, post_ids: Sequence[int]) -> None:
        self._post_ids = post_ids

    @override
    async def fetch_batches(self, queries: Sequence[SourceQuery]) -> list[EntryIdBatch]:
        return [await self.fetch_batch(query) for query in queries]

    @override
    async def fetch_batch(self, query: SourceQuery) -> EntryIdBatch:
        post_ids = self._post_ids[query.position : query.position + query.limit]
        end_index = query.position + len(post_ids)
        return EntryIdBatch(post_ids, range(query.position + 1, end_index + 1), end_index == len(self._post_ids))
