"""Reads and transactions on profiles and their unique names."""

from collections.abc import Awaitable, Callable, Collection, Iterable, Sequence

from feedmesh.events.outbox import Outbox
from feedmesh.profile.store.barred_ids import add_ban, find_banned_accounts, load_bans
from feedmesh.profile.store.deleted_accounts import add_tombstone, find_deleted_ids
from feedmesh.profile.store.digests import compute_local_digest
from feedmesh.profile.store.erasures import schedule_erasures
from feedmesh.profile.store.keys import EXTERNAL_ID_PREFIX, build_external_id_key, build_name_keys
from feedmesh.profile.store.placeholders import delete_placeholders, find_placeholders
from feedmesh.profile.store.unit_of_work import ProfileUnitOfWork
from feedmesh.storage.change_timestamps import ChangeTimestampStore
from feedmesh.storage.changelog import ChangeLog
from feedmesh.storage.moderation import ModerationLog
from feedmesh.storage.mysql import Database, QueryExecutor, RetryTransaction, Transaction
from feedmesh.storage.sql import format_int_list, parse_int_list
from feedmesh.v1.events_pb2 import Event
from feedmesh.v1.profile_pb2 import VersionedProfile
from feedmesh.v1.resources_pb2 import Profile


class ProfileStore:
    def __init__(self, database: Database, outbox: Outbox) -> None:
        self._database = database
        self._outbox = outbox
        self.change_timestamps = ChangeTimestampStore("profile")
        self.change_log = ChangeLog("profile", database)
        self.moderation_log = ModerationLog("profile", database)

    async def load_profiles(self, user_ids: Iterable[int], name_keys: Collection[bytes] = ()) -> list[Profile]:
        """Returns the existing profiles in request order, without duplicates."""
        ids_by_name = await _resolve_names(self._database, name_keys)
        requested_ids = dict.fromkeys([*user_ids, *(ids_by_name[key] for key in name_keys if key in ids_by_name)])
        records = await _load_records(self._database, requested_ids)
        return [records[user_id].profile for user_id in requested_ids if user_id in records]

    async def load_records(self, user_ids: Iterable[int]) -> list[VersionedProfile]:
        return list((await _load_records(self._database, user_ids)).values())

    async def scan_records(self, after_user_id: int, limit: int) -> list[VersionedProfile]:
        sql = "SELECT record FROM profile_profiles WHERE user_id > %s ORDER BY user_id LIMIT %s"
        rows = await self._database.fetch_rows(sql, after_user_id, limit)
        return [VersionedProfile.FromString(record) for (record,) in rows]

    async def find_existing_ids(self, user_ids: Iterable[int]) -> set[int]:
        sql = f"SELECT GROUP_CONCAT(user_id) FROM profile_profiles WHERE user_id IN ({format_int_list(user_ids)})"
        return set(parse_int_list(await self._database.fetch_value(sql)))

    async def find_placeholders(self, user_ids: Iterable[int]) -> set[int]:
        return await find_placeholders(self._database, user_ids)

    async def has_moderation_state(self, user_id: int) -> bool:
        """Returns whether a moderation record or a ban is stored for `user_id`, which may be deleted."""
        return bool(
            await self.moderation_log.load_records(user_id, 0, 1)
            or await find_banned_accounts(self._database, [user_id])
        )

    async def resolve_external_ids(self, external_ids: Iterable[str]) -> dict[str, int]:
        """Maps each of `external_ids` that an account has to its user id."""
        ids_by_name = await _resolve_names(self._database, set(map(build_external_id_key, external_ids)))
        return {key.removeprefix(EXTERNAL_ID_PREFIX).decode(): user_id for key, user_id in ids_by_name.items()}

    async def run_unit_of_work[T](
        self, profiles: Sequence[Profile], operation: Callable[[ProfileUnitOfWork], Awaitable[T]], *, bulk: bool = False
    ) -> T:
        """Locks the accounts that have an id or a name of `profiles`, runs `operation`, and saves its changes.

        With `bulk`, `operation` maintains the change timestamps and the placeholder table itself.
        """
        deleted_ids: set[int] = set()

        async def run_attempt(transaction: Transaction) -> T:
            name_keys = {key for profile in profiles for key in build_name_keys(profile)}
            name_owner_ids = (await _resolve_names(transaction, name_keys)).values()
            user_ids = {*name_owner_ids, *(profile.user_id for profile in profiles)}
            records = await _load_records(transaction, user_ids, for_update=True)
            # The locked records are authoritative. If a concurrent transaction has inserted a name, the insert of that
            # name fails and this transaction is retried.
            ids_by_name = {
                key: user_id for user_id, record in records.items() for key in build_name_keys(record.profile)
            }
            # `bans` is loaded after the row locks, so a deletion that releases an external id has committed its ban.
            bans = await load_bans(transaction, {profile.external_id for profile in profiles} - {""})
            unit_of_work = ProfileUnitOfWork(transaction, dict(records), dict(ids_by_name), deleted_ids, bans)
            result = await operation(unit_of_work)
            if not bulk:
                written_ids = {
                    profile.user_id or ids_by_name.get(build_external_id_key(profile.external_id))
                    for profile in profiles
                }
                delete_placeholders(transaction, records.keys() & written_ids)
            for ban in unit_of_work.new_bans:
                add_ban(transaction, await compute_local_digest(transaction, ban.external_id), ban.user_id)
            if unit_of_work.changed_records:
                await self._save_changes(unit_of_work, records.keys(), ids_by_name, bulk)
            # Tombstones are read after the insert, whose row lock excludes a concurrent deletion of the same id.
            created_ids = unit_of_work.changed_records.keys() - records.keys()
            if created_ids and (reused_ids := await find_deleted_ids(transaction, created_ids)):
                deleted_ids.update(reused_ids)
                raise RetryTransaction
            return result

        return await self._database.run_transaction(run_attempt)

    async def delete_profile(self, unit_of_work: ProfileUnitOfWork, profile: Profile) -> None:
        """Deletes `profile`, which `unit_of_work` must have locked.

        The moderation log is retained, and the external id is banned if the account is suspended.
        """
        transaction, user_id = unit_of_work.transaction, profile.user_id
        if profile.suspended:
            unit_of_work.ban_external_id(profile.external_id, user_id)
        transaction.queue_statement("DELETE FROM profile_profiles WHERE user_id = %s", user_id)
        transaction.queue_statement("DELETE FROM profile_stamps WHERE user_id = %s", user_id)
        delete_placeholders(transaction, [user_id])
        _delete_names(transaction, build_name_keys(profile))
        await add_tombstone(transaction, profile)
        schedule_erasures(transaction, user_id)
        self._outbox.add_event(transaction, user_id, Event(user_ids=[user_id], deleted_user_ids=[user_id]))
        await self.change_log.append_changes(transaction, {user_id: profile.version + 1})

    async def _save_changes(
        self, unit_of_work: ProfileUnitOfWork, existing_ids: Collection[int], old_names: dict[bytes, int], bulk: bool
    ) -> None:
        transaction, records = unit_of_work.transaction, unit_of_work.changed_records
        inserted_rows: list[tuple[int, bytes]] = []
        updated_rows: list[tuple[int, bytes]] = []
        for user_id, record in sorted(records.items()):
            (updated_rows if user_id in existing_ids else inserted_rows).append((user_id, record.SerializeToString()))
        transaction.queue_insert("profile_profiles (user_id, record)", inserted_rows)
        transaction.queue_insert("profile_profiles (user_id, record)", updated_rows, "record = VALUES(record)")
        new_names = unit_of_work.user_ids_by_name
        _delete_names(transaction, [key for key, _ in old_names.items() - new_names.items()])
        transaction.queue_insert("profile_names (name, user_id)", sorted(new_names.items() - old_names.items()))
        if not bulk:
            self.change_timestamps.touch_entities(transaction, unit_of_work.changed_keys)
        self._outbox.add_event(transaction, min(records), Event(user_ids=records), bulk=bulk)
        versions = {user_id: record.profile.version for user_id, record in records.items() if user_id in existing_ids}
        await self.change_log.append_changes(transaction, versions)


def _delete_names(transaction: Transaction, name_keys: list[bytes]) -> None:
    if name_keys:
        transaction.queue_statement("DELETE FROM profile_names WHERE name IN %s", name_keys)


async def _resolve_names(executor: QueryExecutor, name_keys: Collection[bytes]) -> dict[bytes, int]:
    if not name_keys:
        return {}
    return dict(await executor.fetch_rows("SELECT name, user_id FROM profile_names WHERE name IN %s", list(name_keys)))


async def _load_records(
    executor: QueryExecutor, user_ids: Iterable[int], *, for_update: bool = False
) -> dict[int, VersionedProfile]:
    sql = f"SELECT record FROM profile_profiles WHERE user_id IN ({format_int_list(user_ids)})"
    rows = await executor.fetch_rows(f"{sql} FOR UPDATE" if for_update else sql)
    records = (VersionedProfile.FromString(record) for (record,) in rows)
    return {record.profile.user_id: record for record in records}
