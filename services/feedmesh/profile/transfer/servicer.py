"""The RPC handlers of profile_transfer.proto, and ImportProfiles, a simplified form of ImportProfileRows."""

from feedmesh.core.validation import check_count
from feedmesh.profile.store.profiles import ProfileStore
from feedmesh.profile.transfer.account_resolver import AccountResolver
from feedmesh.profile.transfer.barred_ids import export_barred_ids, import_barred_ids
from feedmesh.profile.transfer.exporter import export_profiles
from feedmesh.profile.transfer.importer import ProfileImporter
from feedmesh.storage.id_generator import IdGenerator
from feedmesh.storage.mysql import Database
from feedmesh.transfer.batch import MAX_ACCOUNTS_PER_CALL
from feedmesh.transfer.scanner import check_scan
from feedmesh.v1 import profile_transfer_pb2 as pb
from feedmesh.v1.profile_pb2 import ImportProfilesRequest, ImportProfilesResponse
from feedmesh.v1.transfer_pb2 import ROW_KIND_BARRED_EXTERNAL_IDS, ROW_KIND_PROFILES, Row, RowBatch


class TransferServicer:
    def __init__(self, store: ProfileStore, database: Database, id_generator: IdGenerator) -> None:
        self._store = store
        self._database = database
        self._importer = ProfileImporter(store, id_generator)
        self._resolver = AccountResolver(store, self._importer, id_generator)

    async def import_profile_rows(self, request: pb.ImportProfileRowsRequest) -> pb.ImportProfileRowsResponse:
        if request.batch.kind == ROW_KIND_BARRED_EXTERNAL_IDS:
            return pb.ImportProfileRowsResponse(outcome=await import_barred_ids(self._store, request.batch))
        return pb.ImportProfileRowsResponse(outcome=await self._importer.import_batch(request.batch))

    async def import_profiles(self, request: ImportProfilesRequest) -> ImportProfilesResponse:
        check_count(request.profiles, "profiles", MAX_ACCOUNTS_PER_CALL)
        rows = [Row(user_id=profile.user_id, profile=profile) for profile in request.profiles]
        outcome = await self._importer.import_batch(RowBatch(kind=ROW_KIND_PROFILES, rows=rows))
        return ImportProfilesResponse(imported=outcome.imported, refusals=outcome.refusals)

    async def find_accounts(self, request: pb.FindAccountsRequest) -> pb.FindAccountsResponse:
        check_count([*request.user_ids, *request.external_ids], "request", MAX_ACCOUNTS_PER_CALL)
        return await self._resolver.resolve_accounts(request)

    async def export_profile_rows(self, request: pb.ExportProfileRowsRequest) -> pb.ExportProfileRowsResponse:
        check_scan(request.scan, [ROW_KIND_PROFILES, ROW_KIND_BARRED_EXTERNAL_IDS])
        if request.scan.kind == ROW_KIND_BARRED_EXTERNAL_IDS:
            return pb.ExportProfileRowsResponse(page=await export_barred_ids(self._database, request.scan))
        return pb.ExportProfileRowsResponse(page=await export_profiles(self._store, self._database, request.scan))
