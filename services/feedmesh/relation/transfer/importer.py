"""Validates a batch of imported rows, and passes it to the writer for its kind."""

import asyncio
from contextlib import AsyncExitStack
from functools import partial

from feedmesh.relation.requests import check_distinct_accounts
from feedmesh.relation.transfer.controls import build_control, write_controls
from feedmesh.relation.transfer.edges import get_latest_edge_rows, write_edges
from feedmesh.relation.transfer.kinds import CONTROL_KINDS, EDGE_KINDS, ROW_KINDS
from feedmesh.relation.transfer.lists import check_list_row, write_lists
from feedmesh.rpc.mesh import Mesh
from feedmesh.storage.mysql import Database, Transaction
from feedmesh.transfer.batch import ImportBatch
from feedmesh.v1 import transfer_pb2 as pb

_MAX_BATCH_ROWS = 25_000


class RelationImporter:
    def __init__(self, database: Database, mesh: Mesh, max_follows: int) -> None:
        self._database = database
        self._mesh = mesh
        self._max_follows = max_follows
        # Batches nearly always lock common accounts, so they are serialized. The lock is released before the commit,
        # so that the next batch is validated while this one commits.
        self._import_lock = asyncio.Lock()

    async def import_batch(self, request: pb.RowBatch) -> pb.RowOutcome:
        async with AsyncExitStack() as lock_scope:
            await lock_scope.enter_async_context(self._import_lock)
            batch = await asyncio.to_thread(_validate_batch, request)
            if kind := EDGE_KINDS.get(batch.kind):
                await batch.require_accounts(self._mesh, "user_id", "target_id")
                rows = await asyncio.to_thread(get_latest_edge_rows, batch, kind)
                write_rows = partial(write_edges, batch, kind, self._max_follows, rows)
            else:
                await batch.require_accounts(self._mesh, "user_id")
                write_rows = partial(write_controls if batch.kind in CONTROL_KINDS else write_lists, batch)

            async def apply_rows(transaction: Transaction) -> None:
                await write_rows(transaction)
                await lock_scope.aclose()

            return await batch.commit_rows(self._database.run_transaction, apply_rows)


def _validate_batch(request: pb.RowBatch) -> ImportBatch:
    batch = ImportBatch(request, ROW_KINDS, _MAX_BATCH_ROWS)
    if batch.kind == pb.ROW_KIND_FOLLOWS:
        batch.skip_self_follows()
    elif batch.kind in CONTROL_KINDS:
        batch.validate_rows(partial(build_control, batch.kind))
    else:
        batch.validate_rows(check_list_row if batch.kind == pb.ROW_KIND_LISTS else check_distinct_accounts)
    return batch
