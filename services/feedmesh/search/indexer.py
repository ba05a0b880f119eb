"""Writes the current state of posts and profiles to the index. An event only identifies the entities to reload."""

import asyncio
from collections.abc import Awaitable, Callable, Collection, Iterator, Sequence
from itertools import batched

from feedmesh.rpc.mesh import Mesh
from feedmesh.search.documents import (
    build_post_document,
    build_profile_document,
    compute_author_hash,
    compute_popularity,
    is_searchable,
)
from feedmesh.search.store.engine import AndClause, Clause, Document, SearchEngine, TermSetClause
from feedmesh.v1.counter_pb2 import LoadCountersRequest
from feedmesh.v1.events_pb2 import Event
from feedmesh.v1.post_pb2 import LoadPostsRequest
from feedmesh.visibility.account_lookups import load_profiles

LOAD_BATCH_SIZE = 2000
# Each commit creates a segment, and small segments are merged repeatedly, so large commits cost less per document.
COMMIT_BATCH_SIZE = 5 * LOAD_BATCH_SIZE

# Documents by post id or user id. A value of None deletes the document.
type DocumentUpdates = dict[int, Document | None]
type DocumentLoader = Callable[[Sequence[int]], Awaitable[DocumentUpdates]]


def count_event_changes(event: Event) -> int:
    return len(event.posts) + len(event.user_ids)


class SearchIndexer:
    def __init__(self, engine: SearchEngine, mesh: Mesh) -> None:
        self._engine = engine
        self._mesh = mesh
        # Held from a load until its write, so that an older state never replaces a newer one.
        self._write_lock = asyncio.Lock()

    async def handle_events(self, events: Sequence[Event]) -> None:
        await self.index_posts({change.id for event in events for change in event.posts if not change.repost_of_id})
        await self.index_profiles({user_id for event in events for user_id in event.user_ids})

    async def index_posts(self, post_ids: Collection[int]) -> None:
        for batch_ids in _split_ids(post_ids, LOAD_BATCH_SIZE if self._engine.is_shared else COMMIT_BATCH_SIZE):
            await self._update_documents("post_id", batch_ids, self._load_post_documents)

    async def index_profiles(self, user_ids: Collection[int]) -> None:
        """Indexes the profiles of `user_ids`, and reindexes their posts whose author hash is stale."""
        for batch_ids in _split_ids(user_ids):
            await self._update_documents("user_id", batch_ids, self._load_profile_documents)
            while True:
                profiles = await load_profiles(self._mesh, batch_ids)
                has_current_hash = TermSetClause("stamp", list(map(compute_author_hash, profiles.values())))
                is_stale = AndClause([TermSetClause("author_id", batch_ids)], [has_current_hash])
                stale_ids = await self.find_indexed_ids("post_id", is_stale)
                await self.index_posts(stale_ids)
                if len(stale_ids) < LOAD_BATCH_SIZE:
                    break

    async def update_popularity(self, post_ids: Collection[int]) -> None:
        """Reindexes only the posts whose popularity changed: most counter changes are views, which do not affect it."""
        for batch_ids in _split_ids(post_ids):
            async with self._write_lock:
                matches = await self._engine.find_documents(
                    [TermSetClause("post_id", batch_ids)],
                    ["post_id"],
                    LOAD_BATCH_SIZE,
                    ["popularity"],
                    require_built=False,
                )
            indexed = {match.field_values["post_id"]: match.field_values["popularity"] for match in matches}
            current = await self._load_popularity(indexed)
            await self.index_posts([post_id for post_id in indexed if current.get(post_id, 0) != indexed[post_id]])

    async def find_indexed_ids(self, key_field: str, clause: Clause) -> list[int]:
        """Returns up to LOAD_BATCH_SIZE keys of the documents that match `clause`, in descending order."""
        matches = await self._engine.find_documents([clause], [key_field], LOAD_BATCH_SIZE, require_built=False)
        return [match.field_values[key_field] for match in matches]

    async def _update_documents(self, key_field: str, ids: Sequence[int], load_documents: DocumentLoader) -> None:
        async with self._write_lock:
            documents = await load_documents(ids)
            while documents:
                await self._engine.write_documents(key_field, documents)
                # The write may have replaced another replica's newer document. Reloading detects and repairs that.
                current = await load_documents(list(documents)) if self._engine.is_shared else {}
                documents = {key: document for key, document in current.items() if document != documents[key]}

    async def _load_post_documents(self, post_ids: Sequence[int]) -> DocumentUpdates:
        documents: DocumentUpdates = dict.fromkeys(post_ids)
        for batch_ids in _split_ids(post_ids):
            response, popularity = await asyncio.gather(
                self._mesh.call(LoadPostsRequest(ids=batch_ids)), self._load_popularity(batch_ids)
            )
            posts = list(filter(is_searchable, response.posts))
            authors = await load_profiles(self._mesh, {stored.post.author_id for stored in posts})
            for stored in posts:
                if author := authors.get(stored.post.author_id):
                    documents[stored.post.id] = build_post_document(stored, author, popularity.get(stored.post.id, 0))
        return documents

    async def _load_profile_documents(self, user_ids: Sequence[int]) -> DocumentUpdates:
        profiles = await load_profiles(self._mesh, user_ids)
        return {
            user_id: build_profile_document(profiles[user_id]) if user_id in profiles else None for user_id in user_ids
        }

    async def _load_popularity(self, post_ids: Collection[int]) -> dict[int, int]:
        rows = (await self._mesh.call(LoadCountersRequest(post_ids=post_ids))).totals if post_ids else ()
        return {row.post_id: compute_popularity(row.counters) for row in rows}


def _split_ids(ids: Collection[int], batch_size: int = LOAD_BATCH_SIZE) -> Iterator[tuple[int, ...]]:
    return batched(sorted(ids), batch_size, strict=False)
