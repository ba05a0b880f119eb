"""Rebuilds an index that is missing or may have missed events, and applies counter changes to it."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Collection

from feedmesh.concurrency.tasks import retry_until_success
from feedmesh.core.ids import MAX_INT64
from feedmesh.rpc.mesh import Mesh
from feedmesh.search.indexer import LOAD_BATCH_SIZE, SearchIndexer
from feedmesh.search.store.engine import IndexState, IndexUnavailableError, RangeClause, SearchEngine
from feedmesh.v1.counter_pb2 import SyncCountersRequest
from feedmesh.v1.post_pb2 import ScanPostsRequest
from feedmesh.v1.profile_pb2 import ScanProfilesRequest
from feedmesh.v1.search_pb2 import ReindexSearchResponse


class IndexMaintainer:
    def __init__(self, engine: SearchEngine, indexer: SearchIndexer, mesh: Mesh, retention_seconds: int) -> None:
        self._engine = engine
        self._indexer = indexer
        self._mesh = mesh
        self._retention_seconds = retention_seconds
        self._lock = asyncio.Lock()

    async def maintain_index(self) -> None:
        async with self._lock:
            state = await self._engine.open_index()
            if (
                not state.built
                or time.time() - state.followed_at > self._retention_seconds / 2
                or (updated_state := await self._apply_counter_changes(state)) is None
            ):
                await self._rebuild_index(state)
            elif updated_state != state or time.time() - state.followed_at > self._retention_seconds / 8:
                await self._engine.save_state(updated_state._replace(followed_at=time.time()))

    async def wait_until_current(self) -> None:
        await retry_until_success(self.maintain_index)

    async def reindex_documents(self) -> ReindexSearchResponse:
        async with self._lock:
            return await self._rebuild_index(await self._engine.open_index())

    async def _apply_counter_changes(self, state: IndexState) -> IndexState | None:
        """Applies counter changes and returns the new state, or None if `state.counter_cursor` has expired."""
        changes = (await self._mesh.call(SyncCountersRequest(cursor=state.counter_cursor))).changes
        await self._indexer.update_popularity(set(changes.keys))
        return None if changes.reset else state._replace(counter_cursor=changes.cursor)

    async def _rebuild_index(self, state: IndexState) -> ReindexSearchResponse:
        """Rebuilds in place, one id range at a time, so that a built index continues to serve searches."""
        state = state._replace(counter_cursor=(await self._mesh.call(SyncCountersRequest())).changes.cursor)

        async def reindex_entities(
            key_field: str,
            scan_ids: Callable[[int], Awaitable[list[int]]],
            index_ids: Callable[[Collection[int]], Awaitable[None]],
        ) -> int:
            nonlocal state
            after_id = examined_count = 0
            while after_id < MAX_INT64:
                scanned_ids = await scan_ids(after_id)
                last_id = scanned_ids[-1] if len(scanned_ids) == LOAD_BATCH_SIZE else MAX_INT64
                # The indexed ids of the range are reloaded too, which deletes the documents of removed entities.
                unindexed_ids, max_id = set(scanned_ids), last_id
                while max_id > after_id:
                    id_range = RangeClause(key_field, after_id + 1, max_id)
                    if not (indexed_ids := await self._indexer.find_indexed_ids(key_field, id_range)):
                        break
                    await index_ids(indexed_ids)
                    unindexed_ids, max_id = unindexed_ids.difference(indexed_ids), indexed_ids[-1] - 1
                await index_ids(unindexed_ids)
                after_id, examined_count = last_id, examined_count + len(scanned_ids)
                if (await self._engine.open_index()).nonce != state.nonce:
                    raise IndexUnavailableError
                state = await self._apply_counter_changes(state) or state
            return examined_count

        profile_count = await reindex_entities("user_id", self._scan_user_ids, self._indexer.index_profiles)
        post_count = await reindex_entities("post_id", self._scan_post_ids, self._indexer.index_posts)
        await self._engine.save_state(state._replace(built=True, followed_at=time.time()))
        return ReindexSearchResponse(posts=post_count, profiles=profile_count)

    async def _scan_user_ids(self, after_id: int) -> list[int]:
        response = await self._mesh.call(ScanProfilesRequest(after=after_id, limit=LOAD_BATCH_SIZE))
        return [profile.user_id for profile in response.profiles]

    async def _scan_post_ids(self, after_id: int) -> list[int]:
        response = await self._mesh.call(ScanPostsRequest(after=after_id, limit=LOAD_BATCH_SIZE))
        return [stored.post.id for stored in response.posts]
