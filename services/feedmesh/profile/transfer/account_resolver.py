"""Resolves the account references in imported rows of other kinds, and optionally creates placeholders for them."""

from collections.abc import Collection, Sequence
from copy import copy

from feedmesh.profile.store.placeholders import find_placeholders
from feedmesh.profile.store.profiles import ProfileStore
from feedmesh.profile.store.unit_of_work import ProfileUnitOfWork
from feedmesh.profile.transfer.importer import ProfileImporter
from feedmesh.storage.id_generator import IdGenerator
from feedmesh.v1.profile_transfer_pb2 import FindAccountsRequest, FindAccountsResponse
from feedmesh.v1.resources_pb2 import Profile
from feedmesh.v1.transfer_pb2 import ROW_KIND_PROFILES, Row, RowBatch


class AccountResolver:
    def __init__(self, store: ProfileStore, importer: ProfileImporter, id_generator: IdGenerator) -> None:
        self._store = store
        self._importer = importer
        self._id_generator = id_generator

    async def resolve_accounts(self, request: FindAccountsRequest) -> FindAccountsResponse:
        missing_ids = set(request.user_ids) - await self._store.find_existing_ids(request.user_ids)
        resolved_ids = await self._store.resolve_external_ids(request.external_ids)
        if request.create:
            new_rows = [Row(user_id=user_id) for user_id in missing_ids if user_id > 0]
            new_rows += [
                Row(profile=Profile(external_id=external_id))
                for external_id in dict.fromkeys(request.external_ids)
                if external_id not in resolved_ids
            ]
            rejected_rows = await self._create_placeholders(new_rows, request.dry_run)
            missing_ids = {user_id for user_id in missing_ids if user_id <= 0}
            missing_ids.update(row.user_id for row in rejected_rows if row.user_id)
            if request.dry_run:
                external_ids = {row.profile.external_id for row in new_rows} - {""}
                for external_id in external_ids.difference(row.profile.external_id for row in rejected_rows):
                    resolved_ids[external_id] = await self._id_generator.generate_id()
            elif new_rows:
                resolved_ids = await self._store.resolve_external_ids(request.external_ids)
        user_ids = [resolved_ids.get(external_id, 0) for external_id in request.external_ids]
        response = FindAccountsResponse(missing_ids=missing_ids, user_ids=user_ids)
        if request.restrict_placeholders and not request.dry_run:
            response.restricted_ids.extend(await self._restrict_placeholders(request.user_ids))
        return response

    async def _create_placeholders(self, rows: Sequence[Row], dry_run: bool) -> list[Row]:
        """Imports `rows` as placeholder accounts, and returns the rejected rows."""
        request = RowBatch(kind=ROW_KIND_PROFILES, rows=rows, dry_run=dry_run)
        outcome = await self._importer.import_batch(request, as_placeholders=True)
        return [rows[refusal.index] for refusal in outcome.refusals]

    async def _restrict_placeholders(self, user_ids: Collection[int]) -> list[int]:
        """Makes the public placeholders among `user_ids` private, and returns their ids."""

        async def restrict_accounts(unit_of_work: ProfileUnitOfWork) -> list[int]:
            for user_id in await find_placeholders(unit_of_work.transaction, unit_of_work.records):
                if not (profile := copy(unit_of_work.records[user_id].profile)).private:
                    profile.private = True
                    unit_of_work.put_profile(profile)
            return sorted(unit_of_work.changed_records)

        profiles = [Profile(user_id=user_id) for user_id in await self._store.find_placeholders(user_ids)]
        return await self._store.run_unit_of_work(profiles, restrict_accounts, bulk=True) if profiles else []
