"""Imports followed tags and keyword filters."""

from feedmesh.core.errors import ServiceError
from feedmesh.core.ids import get_now_ms
from feedmesh.relation.controls import build_keyword_control, build_tag_control
from feedmesh.relation.store.controls import load_control_expiry_times, write_control
from feedmesh.relation.store.timestamps import CHANGE_TIMESTAMPS, build_control_key
from feedmesh.relation.store.unit_of_work import RelationUnitOfWork
from feedmesh.relation.transfer.kinds import CONTROL_KINDS
from feedmesh.storage.mysql import Transaction
from feedmesh.transfer.batch import ImportBatch, ImportConflictResolver
from feedmesh.v1 import transfer_pb2 as pb
from feedmesh.v1.relation_controls_pb2 import Control


def build_control(row_kind: int, row: pb.Row) -> Control:
    if row_kind == pb.ROW_KIND_FOLLOWED_TAGS:
        return build_tag_control(row.user_id, row.name)
    return build_keyword_control(row.user_id, row.name, row.expires_us // 1000)


async def write_controls(batch: ImportBatch, transaction: Transaction) -> None:
    rows = batch.get_latest_rows(lambda row: build_control_key(build_control(batch.kind, row)))
    user_ids = {key.user_id for key in rows}
    await RelationUnitOfWork.lock_accounts(transaction, user_ids, is_import=True)
    expiry_times = await load_control_expiry_times(transaction, user_ids, CONTROL_KINDS[batch.kind])
    now_ms = get_now_ms()
    resolver = ImportConflictResolver(batch, await CHANGE_TIMESTAMPS.load_timestamps(transaction, rows))
    for key, (index, row) in rows.items():
        control = build_control(batch.kind, row)
        is_enabled = not (row.deleted or 0 < control.expires_ms <= now_ms)
        differs = expiry_times.get((key.user_id, key.name_hash)) != (control.expires_ms if is_enabled else None)
        if resolver.accept_row(key, row, 0, differs=differs):
            try:
                await write_control(transaction, control, is_enabled)
            except ServiceError as error:
                resolver.reject_row(key, index, error)
    CHANGE_TIMESTAMPS.save_timestamps(transaction, resolver.timestamps)
