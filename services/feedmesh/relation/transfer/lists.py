"""Imports lists. Their members are imported as edges."""

from collections import Counter

from feedmesh.core.validation import check_id, check_text
from feedmesh.relation.lists import MAX_LISTS, build_list_limit_error, delete_list_with_members
from feedmesh.relation.store.lists import ListRef, load_list_names, load_member_ids, upsert_lists
from feedmesh.relation.store.timestamps import CHANGE_TIMESTAMPS, build_list_key
from feedmesh.relation.store.unit_of_work import RelationUnitOfWork
from feedmesh.storage.mysql import Transaction
from feedmesh.transfer.batch import ImportBatch, ImportConflictResolver
from feedmesh.v1 import transfer_pb2 as pb


def check_list_row(row: pb.Row) -> None:
    check_id(row.list_id, "list_id")
    check_text(row.name, "name", 100, required=not row.deleted)


async def write_lists(batch: ImportBatch, transaction: Transaction) -> None:
    rows = batch.get_latest_rows(lambda row: ListRef(row.user_id, row.list_id))
    owner_ids = {list_ref.user_id for list_ref in rows}
    member_ids = {
        list_ref: await load_member_ids(transaction, *list_ref) for list_ref, (_, row) in rows.items() if row.deleted
    }
    unit_of_work = await RelationUnitOfWork.lock_accounts(
        transaction, owner_ids.union(*member_ids.values()), is_import=True
    )
    stored_names = await load_list_names(transaction, owner_ids)
    list_counts = Counter(list_ref.user_id for list_ref in stored_names)
    timestamps = await CHANGE_TIMESTAMPS.load_timestamps(transaction, [build_list_key(*list_ref) for list_ref in rows])
    resolver = ImportConflictResolver(batch, timestamps)
    new_names = {}
    for list_ref, (index, row) in rows.items():
        key = build_list_key(*list_ref)
        if not resolver.accept_row(
            key, row, 0, differs=stored_names.get(list_ref) != (None if row.deleted else row.name)
        ):
            continue
        if row.deleted:
            await delete_list_with_members(transaction, unit_of_work, *list_ref, member_ids[list_ref])
        elif list_ref not in stored_names and list_counts[row.user_id] >= MAX_LISTS:
            resolver.reject_row(key, index, build_list_limit_error())
        else:
            list_counts[row.user_id] += list_ref not in stored_names
            new_names[list_ref] = row.name
    upsert_lists(transaction, new_names)
    unit_of_work.save_changes()
    CHANGE_TIMESTAMPS.save_timestamps(transaction, resolver.timestamps)
