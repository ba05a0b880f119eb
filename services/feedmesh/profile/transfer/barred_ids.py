"""Exports and imports the digests of barred external ids.

Each row contains its digest's secret key, so the holder of an export can test guessed external ids against it.
"""

import re
from functools import partial

from feedmesh.core.errors import InvalidFieldError, ServiceError
from feedmesh.core.validation import check_optional_id
from feedmesh.profile.store.barred_ids import (
    add_ban,
    add_deleted_digests,
    find_stored_digests,
    scan_bans,
    scan_deleted_digests,
)
from feedmesh.profile.store.digests import Digest, load_keys, register_key
from feedmesh.profile.store.profiles import ProfileStore
from feedmesh.profile.store.unit_of_work import ProfileUnitOfWork
from feedmesh.storage.moderation import is_reinstated_after
from feedmesh.storage.mysql import Database
from feedmesh.transfer.batch import MAX_ACCOUNTS_PER_CALL, ImportBatch
from feedmesh.transfer.scanner import EXPORT_PAGE_SIZE, read_cursor
from feedmesh.v1.resources_pb2 import Profile
from feedmesh.v1.transfer_pb2 import ROW_KIND_BARRED_EXTERNAL_IDS, Row, RowBatch, RowOutcome, RowPage, RowScan

# The key's secret and the 63-bit digest, in hexadecimal.
_DIGEST_FORMAT = re.compile(r"[0-9a-f]{64}:[0-7][0-9a-f]{15}")


async def export_barred_ids(database: Database, scan: RowScan) -> RowPage:
    """Returns a page of deleted external id digests or, after those, of bans.

    The page is empty if `scan.user_id` is set, because the rows disclose the secret keys.
    """
    is_ban_scan, after_digest, after_user_id = read_cursor(scan, 3)
    if scan.user_id:
        return RowPage()
    if is_ban_scan:
        records = await scan_bans(database, after_digest, after_user_id, EXPORT_PAGE_SIZE)
    else:
        records = await scan_deleted_digests(database, after_digest, EXPORT_PAGE_SIZE)
    keys = await load_keys(database)
    rows = [
        Row(
            name=f"{keys[record.key_id].hex()}:{record.digest:016x}",
            user_id=record.user_id,
            created_us=record.banned_us,
        )
        for record in records
    ]
    if len(records) == EXPORT_PAGE_SIZE:
        return RowPage(rows=rows, cursor=(is_ban_scan, records[-1].digest, records[-1].user_id))
    return RowPage(rows=rows, cursor=() if is_ban_scan else (1, 0, 0))


async def import_barred_ids(store: ProfileStore, request: RowBatch) -> RowOutcome:
    batch = ImportBatch(request, [ROW_KIND_BARRED_EXTERNAL_IDS], MAX_ACCOUNTS_PER_CALL)
    batch.validate_rows(_check_row)
    profiles = [Profile(user_id=row.user_id) for row in batch.rows.values() if row.user_id]
    return await batch.commit_rows(
        partial(store.run_unit_of_work, profiles, bulk=True), partial(_store_rows, store, batch)
    )


async def _store_rows(store: ProfileStore, batch: ImportBatch, unit_of_work: ProfileUnitOfWork) -> None:
    transaction = unit_of_work.transaction
    rows = batch.get_latest_rows(lambda row: (int(row.name.partition(":")[2], 16), row.user_id))
    stored_rows = await find_stored_digests(transaction, (value for value, _ in rows))
    keys = await load_keys(transaction)
    histories = await store.moderation_log.load_histories({user_id for _, user_id in rows}, transaction)
    deleted_digests = []
    for (value, user_id), (index, row) in rows.items():
        if (value, user_id) in stored_rows:
            continue
        is_active = user_id in unit_of_work.records and not unit_of_work.records[user_id].profile.suspended
        if is_active or is_reinstated_after(histories[user_id], row.created_us):
            batch.superseded_count += 1
            continue
        try:
            digest = Digest(value, register_key(transaction, keys, bytes.fromhex(row.name.partition(":")[0])))
        except ServiceError as error:
            batch.reject_row(index, error)
            continue
        batch.imported_count += 1
        if user_id:
            add_ban(transaction, digest, user_id, row.created_us)
        else:
            deleted_digests.append(digest)
    add_deleted_digests(transaction, deleted_digests)


def _check_row(row: Row) -> None:
    check_optional_id(row.user_id, "user_id")
    if not _DIGEST_FORMAT.fullmatch(row.name):
        raise InvalidFieldError(
            "digest", "must be a value written by feedmesh export: 64 and 16 hexadecimal digits, joined by :"
        )
    if row.deleted:
        raise InvalidFieldError("deleted", "is not supported for barred external ids; ReinstateAccount removes a ban")
