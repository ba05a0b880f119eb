"""The in-memory state of one transaction on profiles."""

from collections import defaultdict
from collections.abc import Container
from dataclasses import dataclass, field
from typing import NamedTuple

from feedmesh.core.errors import AccountNotFoundError, ServiceError
from feedmesh.profile.fields import TIMESTAMPED_FIELDS
from feedmesh.profile.store.barred_ids import delete_bans
from feedmesh.profile.store.keys import USERNAME_PREFIX, build_external_id_key, build_name_keys
from feedmesh.storage.change_timestamps import EntityKey
from feedmesh.storage.mysql import Transaction
from feedmesh.v1.profile_pb2 import VersionedProfile
from feedmesh.v1.resources_pb2 import Profile


class Ban(NamedTuple):
    external_id: str
    user_id: int


@dataclass
class ProfileUnitOfWork:
    """Locked profiles, which are modified in memory and then saved together by `ProfileStore.run_unit_of_work`."""

    transaction: Transaction
    # The locked profile records, keyed by user id.
    records: dict[int, VersionedProfile]
    user_ids_by_name: dict[bytes, int]
    # The ids that an earlier attempt of the transaction found to have a tombstone.
    deleted_ids: Container[int]
    # Maps each banned external id to the ids of the suspended accounts that had it.
    bans: defaultdict[str, set[int]]
    changed_records: dict[int, VersionedProfile] = field(default_factory=dict)
    # The change timestamp key of each new account, and of each changed field of an existing account.
    changed_keys: list[EntityKey] = field(default_factory=list)
    new_bans: list[Ban] = field(default_factory=list)

    def find_record(self, user_id: int, external_id: str) -> VersionedProfile | None:
        """Returns the record for `user_id`, or for `external_id` if `user_id` is 0, or None if there is none."""
        return self.records.get(user_id or self.user_ids_by_name.get(build_external_id_key(external_id), 0))

    def require_profile(self, user_id: int) -> Profile:
        if user_id not in self.records:
            raise AccountNotFoundError(user_id)
        return self.records[user_id].profile

    def evict_profile(self, profile: Profile) -> None:
        """Removes `profile` from the in-memory state, so that later writes in this unit of work can use its names."""
        del self.records[profile.user_id]
        for name in build_name_keys(profile):
            del self.user_ids_by_name[name]

    def ban_external_id(self, external_id: str, user_id: int) -> None:
        """Prevents other accounts from using `external_id` until `user_id` is reinstated."""
        if external_id:
            self.bans[external_id].add(user_id)
            self.new_bans.append(Ban(external_id, user_id))

    def remove_bans(self, user_id: int) -> None:
        delete_bans(self.transaction, user_id)
        for user_ids in self.bans.values():
            user_ids.discard(user_id)

    def put_profile(self, profile: Profile, source_version: int = 0) -> Profile:
        """Registers and returns the next version of `profile`. Raises if its id or a name is unavailable."""
        user_id = profile.user_id
        old_record = self.records.get(user_id) or VersionedProfile()
        old_profile = old_record.profile
        self._check_availability(profile, old_profile)
        if old_profile.suspended and not profile.suspended:
            self.remove_bans(user_id)
        elif old_profile.suspended and profile.external_id != old_profile.external_id:
            self.ban_external_id(old_profile.external_id, user_id)
        if old_profile.version:
            self.changed_keys += [
                (user_id, name) for name in TIMESTAMPED_FIELDS if getattr(profile, name) != getattr(old_profile, name)
            ]
        else:
            self.changed_keys.append((user_id,))
        for name in build_name_keys(old_profile):
            del self.user_ids_by_name[name]
        self.user_ids_by_name.update(dict.fromkeys(build_name_keys(profile), user_id))
        record = VersionedProfile(profile=profile, source_version=source_version or old_record.source_version)
        record.profile.version = old_profile.version + 1
        self.records[user_id] = self.changed_records[user_id] = record
        return record.profile

    def _check_availability(self, profile: Profile, old_profile: Profile) -> None:
        user_id = profile.user_id
        if user_id in self.deleted_ids:
            raise ServiceError("ACCOUNT_EXISTS", f"account {user_id} was deleted, and its id cannot be reused")
        for name in build_name_keys(profile):
            if self.user_ids_by_name.get(name, user_id) != user_id:
                field_name = "username" if name.startswith(USERNAME_PREFIX) else "external_id"
                raise ServiceError("ACCOUNT_EXISTS", f"another account has that {field_name}")
        if profile.external_id != old_profile.external_id and (
            banned_ids := self.bans.get(profile.external_id, set()) - {user_id}
        ):
            message = f"external_id is banned until the suspended account {min(banned_ids)} is reinstated"
            raise ServiceError("ACCOUNT_SUSPENDED", message)
