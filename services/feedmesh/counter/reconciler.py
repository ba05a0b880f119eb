"""Recomputes counters from the stored reactions and posts, one batch of posts per call."""

from functools import partial

from feedmesh.counter.flusher import CounterFlusher, FlushRequest, build_mirrored_reactions
from feedmesh.counter.store.aggregation import find_counted_post_ids
from feedmesh.counter.store.views import find_unflushed_batch_ids
from feedmesh.events.posts import build_post_change
from feedmesh.rpc.mesh import Mesh
from feedmesh.storage.mysql import Database
from feedmesh.v1.counter_pb2 import ReconcileResponse
from feedmesh.v1.events_pb2 import POST_CHANGE_KIND_UPDATED
from feedmesh.v1.post_pb2 import ScanPostsRequest
from feedmesh.v1.post_state_pb2 import ReevaluatePostsRequest

_BATCH_SIZE = 500


class CounterReconciler:
    def __init__(self, database: Database, flusher: CounterFlusher, mesh: Mesh) -> None:
        self._database = database
        self._flusher = flusher
        self._mesh = mesh

    async def reconcile_batch(self, cursor: int) -> ReconcileResponse:
        """Reconciles the posts after the id `cursor`. The first batch also flushes every unflushed view batch."""
        scan_request = ScanPostsRequest(after=cursor, limit=_BATCH_SIZE)
        # The derived state is stale if the post service has missed a profile event.
        if post_ids := [stored.post.id for stored in (await self._mesh.call(scan_request)).posts]:
            await self._mesh.call(ReevaluatePostsRequest(ids=post_ids))
        posts = (await self._mesh.call(scan_request)).posts
        changes = (build_post_change(stored, POST_CHANGE_KIND_UPDATED) for stored in posts)
        request = FlushRequest(
            mirrored_reactions=build_mirrored_reactions(changes),
            recount_post_ids=await find_counted_post_ids(self._database, [stored.post.id for stored in posts]),
            view_batch_ids=() if cursor else await find_unflushed_batch_ids(self._database),
        )
        corrected_count = await self._database.run_transaction(partial(self._flusher.flush_counters, request))
        next_cursor = posts[-1].post.id if len(posts) == _BATCH_SIZE else 0
        return ReconcileResponse(cursor=next_cursor, examined=len(posts), corrected=corrected_count)
