"""Exports profiles, followed by the tombstones of deleted accounts."""

from collections.abc import Sequence

from feedmesh.core.text_length import is_blank
from feedmesh.profile.fields import merge_fields
from feedmesh.profile.store.barred_ids import find_banned_accounts
from feedmesh.profile.store.deleted_accounts import scan_deleted_ids
from feedmesh.profile.store.keys import build_entity_keys, get_latest_timestamp
from feedmesh.profile.store.profiles import ProfileStore
from feedmesh.storage.mysql import Database
from feedmesh.transfer.scanner import read_cursor
from feedmesh.v1.profile_pb2 import VersionedProfile
from feedmesh.v1.resources_pb2 import Profile
from feedmesh.v1.transfer_pb2 import Row, RowPage, RowScan

_PAGE_SIZE = 1000
# The page size limit, 3 MiB, is below gRPC's default message limit of 4 MiB.
_MAX_PAGE_BYTES = 3 << 20
# A cursor is (phase, last user id).
_PROFILE_PHASE, _TOMBSTONE_PHASE = 0, 1


async def export_profiles(store: ProfileStore, database: Database, scan: RowScan) -> RowPage:
    phase, after_user_id = read_cursor(scan, 2)
    if scan.user_id:
        return RowPage(rows=await _build_profile_rows(store, database, await store.load_records([scan.user_id])))
    if phase == _PROFILE_PHASE:
        rows = await _build_profile_rows(store, database, await store.scan_records(after_user_id, _PAGE_SIZE))
        cursor = (_PROFILE_PHASE, rows[-1].user_id) if len(rows) == _PAGE_SIZE else (_TOMBSTONE_PHASE, 0)
        return _build_bounded_page(rows, phase, cursor)
    # Tombstones are exported so that the importing deployment does not reuse their ids.
    rows = await _build_tombstone_rows(store, database, await scan_deleted_ids(database, after_user_id, _PAGE_SIZE))
    return _build_bounded_page(rows, _TOMBSTONE_PHASE, (_TOMBSTONE_PHASE, rows[-1].user_id) if rows else ())


async def _build_profile_rows(
    store: ProfileStore, database: Database, records: Sequence[VersionedProfile]
) -> list[Row]:
    user_ids = [record.profile.user_id for record in records]
    timestamps = await store.change_timestamps.load_timestamps(database, build_entity_keys(user_ids))
    histories = await store.moderation_log.load_histories(user_ids)
    rows = []
    for user_id, record in zip(user_ids, records, strict=True):
        profile = merge_fields(Profile(), record.profile)
        if is_blank(profile.display_name):
            # An import would reject a blank display_name, and therefore omit the account.
            profile.display_name = ""
        rows.append(
            Row(
                user_id=user_id,
                profile=profile,
                source_version=record.source_version,
                hidden=record.profile.suspended,
                moderation=histories[user_id],
                changed_us=get_latest_timestamp(timestamps, user_id) // 2,
            )
        )
    return rows


async def _build_tombstone_rows(store: ProfileStore, database: Database, user_ids: Sequence[int]) -> list[Row]:
    histories = await store.moderation_log.load_histories(user_ids)
    banned_ids = await find_banned_accounts(database, user_ids)
    return [
        Row(user_id=user_id, deleted=True, hidden=user_id in banned_ids, moderation=histories[user_id])
        for user_id in user_ids
    ]


def _build_bounded_page(rows: Sequence[Row], phase: int, cursor: Sequence[int]) -> RowPage:
    """If `rows` exceed `_MAX_PAGE_BYTES`, returns a non-empty prefix of them, with a cursor after that prefix."""
    byte_count = 0
    for index, row in enumerate(rows):
        byte_count += row.ByteSize()
        if index and byte_count > _MAX_PAGE_BYTES:
            return RowPage(rows=rows[:index], cursor=(phase, rows[index - 1].user_id))
    return RowPage(rows=rows, cursor=cursor)
