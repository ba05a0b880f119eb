"""Imports profile rows."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from functools import partial

from feedmesh.core.errors import InvalidFieldError, ServiceError
from feedmesh.core.validation import check_optional_id
from feedmesh.profile.fields import TIMESTAMPED_FIELDS, WRITABLE_FIELDS, check_profile, merge_fields
from feedmesh.profile.store.barred_ids import find_deleted_external_ids
from feedmesh.profile.store.deleted_accounts import add_tombstone, find_deleted_ids
from feedmesh.profile.store.keys import build_entity_keys, get_latest_timestamp
from feedmesh.profile.store.placeholders import add_placeholders, delete_placeholders, find_placeholders
from feedmesh.profile.store.profiles import ProfileStore
from feedmesh.profile.store.unit_of_work import ProfileUnitOfWork
from feedmesh.storage.id_generator import IdGenerator
from feedmesh.storage.moderation import check_moderation_history, is_reinstated_after
from feedmesh.storage.mysql import Transaction
from feedmesh.transfer.batch import MAX_ACCOUNTS_PER_CALL, ImportBatch, ImportConflictResolver, get_row_timestamp
from feedmesh.v1.profile_pb2 import VersionedProfile
from feedmesh.v1.resources_pb2 import Profile
from feedmesh.v1.transfer_pb2 import ROW_KIND_PROFILES, Row, RowBatch, RowOutcome
from feedmesh.visibility.account_lookups import is_placeholder


@dataclass(frozen=True, slots=True)
class _ImportContext:
    """The state of one attempt of an import transaction."""

    batch: ImportBatch
    unit_of_work: ProfileUnitOfWork
    resolver: ImportConflictResolver
    placeholder_ids: Collection[int]


class ProfileImporter:
    def __init__(self, store: ProfileStore, id_generator: IdGenerator) -> None:
        self._store = store
        self._id_generator = id_generator

    async def import_batch(self, request: RowBatch, *, as_placeholders: bool = False) -> RowOutcome:
        """Imports the profile rows of `request`. With `as_placeholders`, only missing accounts are created."""
        batch = ImportBatch(request, [ROW_KIND_PROFILES], MAX_ACCOUNTS_PER_CALL)
        batch.validate_rows(_check_row)
        rows = dict(batch.get_latest_rows(lambda row: row.user_id or row.profile.external_id).values())
        profiles = {index: merge_fields(Profile(user_id=row.user_id), row.profile) for index, row in rows.items()}
        # Deletions are applied first, because they release names.
        indexes = sorted(rows, key=lambda index: not rows[index].deleted)

        async def apply_rows(unit_of_work: ProfileUnitOfWork) -> None:
            transaction, timestamp_store = unit_of_work.transaction, self._store.change_timestamps
            tombstoned_indexes = await _find_tombstoned_indexes(transaction, profiles)
            timestamps = await timestamp_store.load_timestamps(transaction, build_entity_keys(unit_of_work.records))
            placeholder_ids = await find_placeholders(transaction, unit_of_work.records)
            context = _ImportContext(batch, unit_of_work, ImportConflictResolver(batch, timestamps), placeholder_ids)
            written_ids = set[int]()
            for index in indexes:
                row = rows[index]
                record = unit_of_work.find_record(row.user_id, row.profile.external_id)
                if not record and index in tombstoned_indexes:
                    if not row.deleted:
                        error = ServiceError("ACCOUNT_EXISTS", "the account was deleted, and cannot be recreated")
                        batch.reject_row(index, error)
                    elif row.user_id:
                        await self._merge_moderation(unit_of_work, profiles[index], row)
                elif row.deleted:
                    await self._apply_deletion(context, row, record)
                elif not (record and as_placeholders) and await self._apply_row(context, index, row, record) and record:
                    written_ids.add(record.profile.user_id)
            if as_placeholders:
                add_placeholders(transaction, unit_of_work.changed_records)
            else:
                delete_placeholders(transaction, placeholder_ids & written_ids)
            timestamp_store.save_timestamps(transaction, context.resolver.timestamps)

        run_unit_of_work = partial(self._store.run_unit_of_work, list(profiles.values()), bulk=True)
        return await batch.commit_rows(run_unit_of_work, apply_rows)

    async def _apply_row(self, context: _ImportContext, index: int, row: Row, record: VersionedProfile | None) -> bool:
        """Creates an account from `row`, or updates `record`. Returns False if `row` is rejected."""
        unit_of_work, resolver = context.unit_of_work, context.resolver
        old_profile = (
            record.profile if record else Profile(user_id=row.user_id or await self._id_generator.generate_id())
        )
        user_id = old_profile.user_id
        # A placeholder is treated as a new account, so even a row without a timestamp overwrites it.
        is_new = not record or user_id in context.placeholder_ids or is_placeholder(old_profile)
        profile = _merge_row(old_profile, row, is_new=is_new)
        if record:
            timestamp = get_row_timestamp(row)
            newer_fields = [
                field for field in TIMESTAMPED_FIELDS if resolver.stored_timestamps.get((user_id, field), 0) > timestamp
            ]
            profile = merge_fields(profile, old_profile, newer_fields)
        # A creation time of 1 ms makes an existing account supersede every row without a timestamp.
        if resolver.accept_row((user_id,), row, 0 if is_new else 1, differs=not record or profile != old_profile):
            try:
                profile = unit_of_work.put_profile(
                    profile, max(row.source_version, record.source_version if record else 0)
                )
            except ServiceError as error:
                resolver.reject_row((user_id,), index, error)
                return False
            if is_new:
                profile.version += self._store.moderation_log.restore_history(
                    unit_of_work.transaction, user_id, row.moderation
                )
        return True

    async def _apply_deletion(self, context: _ImportContext, row: Row, record: VersionedProfile | None) -> None:
        batch, unit_of_work = context.batch, context.unit_of_work
        if not record:
            batch.imported_count += 1
            profile = Profile(user_id=row.user_id, external_id=row.profile.external_id)
            if row.hidden or row.moderation:
                # ReinstateAccount and the moderation log require a user id.
                profile.user_id = profile.user_id or await self._id_generator.generate_id()
                await self._merge_moderation(unit_of_work, profile, row)
            await add_tombstone(unit_of_work.transaction, profile)
        elif get_row_timestamp(row) < get_latest_timestamp(context.resolver.stored_timestamps, record.profile.user_id):
            batch.superseded_count += 1
        else:
            batch.imported_count += 1
            unit_of_work.evict_profile(record.profile)
            await self._merge_moderation(unit_of_work, record.profile, row)
            await self._store.delete_profile(unit_of_work, record.profile)

    async def _merge_moderation(self, unit_of_work: ProfileUnitOfWork, profile: Profile, row: Row) -> None:
        """Applies the decisions and the suspension in a deleted account's `row`, unless stored decisions are newer."""
        if not (row.hidden or row.moderation):
            return
        log, user_id = self._store.moderation_log, profile.user_id
        history = (await log.load_histories([user_id], unit_of_work.transaction))[user_id]
        last_decision_us = history[-1].decided_at.ToMicroseconds() if history else -1
        new_records = [record for record in row.moderation if record.decided_at.ToMicroseconds() > last_decision_us]
        await log.extend_history(unit_of_work.transaction, user_id, new_records)
        if row.hidden and (new_records or not is_reinstated_after(history, row.changed_us)):
            unit_of_work.ban_external_id(profile.external_id, user_id)
        elif new_records and not new_records[-1].hidden:
            profile.suspended = False
            unit_of_work.remove_bans(user_id)


def _merge_row(profile: Profile, row: Row, *, is_new: bool) -> Profile:
    """Applies the fields in `row.given` to a copy of `profile`, and for a new account also all non-empty fields."""
    given_fields = set(row.given)
    fields = [field for field in WRITABLE_FIELDS if field in given_fields or (is_new and getattr(row.profile, field))]
    merged_profile = merge_fields(profile, row.profile, fields)
    if is_new:
        merged_profile.private = row.profile.private
    if is_new or "hidden" in given_fields:
        merged_profile.suspended = row.hidden
    return merged_profile


async def _find_tombstoned_indexes(transaction: Transaction, profiles: Mapping[int, Profile]) -> set[int]:
    """Returns the indexes of the `profiles` that refer to a deleted account."""
    external_ids = {profile.external_id for profile in profiles.values() if not profile.user_id}
    deleted_ids = {
        *await find_deleted_ids(transaction, (profile.user_id for profile in profiles.values())),
        *await find_deleted_external_ids(transaction, external_ids),
    }
    return {index for index, profile in profiles.items() if (profile.user_id or profile.external_id) in deleted_ids}


def _check_row(row: Row) -> None:
    if not (check_optional_id(row.user_id, "user_id") or row.profile.external_id):
        raise InvalidFieldError("user_id", "or external_id is required")
    if row.deleted:
        row.profile.CopyFrom(Profile(external_id=row.profile.external_id))
    check_profile(row.profile)
    check_moderation_history(row.moderation)
