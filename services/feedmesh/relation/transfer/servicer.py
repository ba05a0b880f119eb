"""The RPC handlers of relation_transfer.proto, and ImportFollows, a simplified form of ImportRelationRows."""

from feedmesh.core.errors import InvalidFieldError
from feedmesh.core.validation import check_count
from feedmesh.relation.store.exporter import RelationExporter
from feedmesh.relation.transfer.importer import RelationImporter
from feedmesh.relation.transfer.kinds import CONTROL_KINDS, EDGE_KINDS, ROW_KINDS
from feedmesh.rpc.mesh import Mesh
from feedmesh.storage.mysql import Database
from feedmesh.transfer.scanner import check_scan
from feedmesh.v1 import relation_transfer_pb2 as pb
from feedmesh.v1.relation_pb2 import ImportFollowsRequest, ImportFollowsResponse
from feedmesh.v1.transfer_pb2 import ROW_KIND_FOLLOWS, ROW_KIND_LISTS, RowBatch


class TransferServicer:
    def __init__(self, importer: RelationImporter, database: Database, mesh: Mesh) -> None:
        self._importer = importer
        self._exporter = RelationExporter(database, mesh)

    async def import_relation_rows(self, request: pb.ImportRelationRowsRequest) -> pb.ImportRelationRowsResponse:
        return pb.ImportRelationRowsResponse(outcome=await self._importer.import_batch(request.batch))

    async def import_follows(self, request: ImportFollowsRequest) -> ImportFollowsResponse:
        check_count(request.follower_ids, "follower_ids", 10_000)
        if len(request.followee_ids) != len(request.follower_ids):
            raise InvalidFieldError("followee_ids", "must have the same length as follower_ids")
        batch = RowBatch(kind=ROW_KIND_FOLLOWS, create_profiles=request.create_profiles)
        for follower_id, followee_id in zip(request.follower_ids, request.followee_ids, strict=True):
            batch.rows.add(user_id=follower_id, target_id=followee_id, created_us=request.created_us)
        outcome = await self._importer.import_batch(batch)
        return ImportFollowsResponse(imported=outcome.imported, refusals=outcome.refusals)

    async def export_relation_rows(self, request: pb.ExportRelationRowsRequest) -> pb.ExportRelationRowsResponse:
        scan = request.scan
        check_scan(scan, ROW_KINDS)
        if scan.kind == ROW_KIND_LISTS:
            page = await self._exporter.export_lists(scan)
        elif scan.kind in CONTROL_KINDS:
            page = await self._exporter.export_controls(scan, CONTROL_KINDS[scan.kind])
        else:
            page = await self._exporter.export_edges(scan, EDGE_KINDS[scan.kind])
        return pb.ExportRelationRowsResponse(page=page)
