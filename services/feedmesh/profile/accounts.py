"""Creates, updates and upserts profiles."""

from collections.abc import Sequence

from feedmesh.core.errors import InvalidFieldError, ServiceError
from feedmesh.core.paging import MAX_PAGE_BYTES
from feedmesh.profile.fields import merge_fields
from feedmesh.profile.store.profiles import ProfileStore
from feedmesh.profile.store.unit_of_work import ProfileUnitOfWork
from feedmesh.storage.id_generator import IdGenerator
from feedmesh.v1.profile_pb2 import UpsertProfilesResponse, VersionedProfile
from feedmesh.v1.resources_pb2 import Profile


class ProfileWriter:
    def __init__(self, store: ProfileStore, id_generator: IdGenerator) -> None:
        self._store = store
        self._id_generator = id_generator

    async def create_profile(self, values: Profile) -> Profile:
        """Creates a profile from `values`, or returns the existing one with the same id or external id and fields."""

        async def insert_profile(unit_of_work: ProfileUnitOfWork) -> Profile:
            record = unit_of_work.find_record(values.user_id, values.external_id)
            if record and merge_fields(record.profile, values) == record.profile:
                return record.profile
            if record and values.user_id:
                raise ServiceError("ACCOUNT_EXISTS", f"account {values.user_id} already exists")
            return unit_of_work.put_profile(merge_fields(await self._build_empty_profile(values.user_id), values))

        return await self._store.run_unit_of_work([values], insert_profile)

    async def update_profile(self, values: Profile, fields: Sequence[str]) -> Profile:
        async def update_fields(unit_of_work: ProfileUnitOfWork) -> Profile:
            old_profile = unit_of_work.require_profile(values.user_id)
            new_profile = merge_fields(old_profile, values, fields)
            keys = [(values.user_id, field) for field in fields]
            self._store.change_timestamps.touch_entities(unit_of_work.transaction, keys)
            return old_profile if new_profile == old_profile else unit_of_work.put_profile(new_profile)

        return await self._store.run_unit_of_work([values], update_fields)

    async def upsert_profiles(self, rows: Sequence[VersionedProfile]) -> UpsertProfilesResponse:
        async def upsert_rows(unit_of_work: ProfileUnitOfWork) -> UpsertProfilesResponse:
            response = UpsertProfilesResponse()
            for index, row in enumerate(rows):
                try:
                    response.profiles.append(await self._upsert_row(unit_of_work, row))
                except ServiceError as error:
                    if error.reason not in ("ACCOUNT_EXISTS", "ACCOUNT_SUSPENDED"):
                        raise
                    response.refusals.append(error.to_refusal(index))
            # The request size does not bound the response size, because a stale row returns the stored profile.
            if response.ByteSize() > MAX_PAGE_BYTES:
                raise InvalidFieldError("profiles", "would exceed the response limit of 4 MiB; 300 rows always fit")
            return response

        return await self._store.run_unit_of_work([row.profile for row in rows], upsert_rows)

    async def _upsert_row(self, unit_of_work: ProfileUnitOfWork, row: VersionedProfile) -> Profile:
        record = unit_of_work.find_record(row.profile.user_id, row.profile.external_id)
        if record and record.source_version >= row.source_version:
            return record.profile
        base_profile = record.profile if record else await self._build_empty_profile(row.profile.user_id)
        return unit_of_work.put_profile(merge_fields(base_profile, row.profile), row.source_version)

    async def _build_empty_profile(self, user_id: int) -> Profile:
        """Returns a profile with only `user_id` set, generating an id if `user_id` is 0."""
        return Profile(user_id=user_id or await self._id_generator.generate_id())
