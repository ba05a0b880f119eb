"""Records views. Each request is stored as one row, which a later flush adds to the counters."""

import secrets
from collections import Counter, defaultdict
from functools import partial
from hashlib import blake2b

from feedmesh.core.errors import AccountNotFoundError
from feedmesh.core.ids import get_now_ms
from feedmesh.counter.store.views import delete_flushed_batches, insert_view_batch
from feedmesh.events.outbox import Outbox
from feedmesh.rpc.mesh import Mesh
from feedmesh.storage.mysql import Database, Transaction
from feedmesh.v1.counter_pb2 import RecordViewsRequest, ViewBatch
from feedmesh.v1.events_pb2 import Event
from feedmesh.v1.post_pb2 import CheckVisibilityRequest
from feedmesh.v1.sync_pb2 import Lookup

_DEDUPLICATION_WINDOW_MS = 86_400_000


class ViewRecorder:
    def __init__(self, database: Database, outbox: Outbox, mesh: Mesh) -> None:
        self._database = database
        self._outbox = outbox
        self._mesh = mesh

    async def record_views(self, request: RecordViewsRequest) -> None:
        post_ids_by_viewer = defaultdict(list)
        for view in request.views:
            post_ids_by_viewer[view.viewer_id].append(view.post_id)
        lookups = [Lookup(viewer_id=viewer_id, ids=post_ids) for viewer_id, post_ids in post_ids_by_viewer.items()]
        results = (await self._mesh.call(CheckVisibilityRequest(lookups=lookups))).results
        for viewer_id, visibility in zip(post_ids_by_viewer, results, strict=True):
            if viewer_id and not visibility.known:
                raise AccountNotFoundError(viewer_id)
        batch = ViewBatch(views=Counter(post_id for visibility in results for post_id in visibility.post_ids))
        if batch.views:
            await self._database.run_transaction(partial(self._store_batch, _compute_batch_id(request), batch))

    async def delete_expired_batches(self) -> None:
        await delete_flushed_batches(self._database, get_now_ms() - _DEDUPLICATION_WINDOW_MS)

    async def _store_batch(self, batch_id: int, batch: ViewBatch, transaction: Transaction) -> None:
        if await insert_view_batch(transaction, batch_id, batch):
            self._outbox.add_event(transaction, batch_id, Event(view_batch_ids=[batch_id]))


def _compute_batch_id(request: RecordViewsRequest) -> int:
    """Returns a 63-bit hash of `request` if it has a `request_id`, and otherwise a random 63-bit id."""
    hash_input = request.SerializeToString() if request.request_id else secrets.token_bytes()
    return int.from_bytes(blake2b(hash_input, digest_size=8).digest()) >> 1
