"""The RPC handlers of fanout_transfer.proto. Inboxes are caches, so only read markers are transferred."""

from feedmesh.core.errors import InvalidFieldError
from feedmesh.core.ids import get_first_id_at, get_now_ms, get_timestamp_ms
from feedmesh.fanout.store.fanout_store import FanoutStore
from feedmesh.rpc.mesh import Mesh
from feedmesh.storage.mysql import Database, Transaction
from feedmesh.transfer.batch import ImportBatch
from feedmesh.transfer.scanner import TableScanner, check_scan
from feedmesh.v1 import fanout_transfer_pb2 as pb
from feedmesh.v1.transfer_pb2 import ROW_KIND_READ_MARKERS, Row


class TransferServicer:
    def __init__(self, database: Database, store: FanoutStore, mesh: Mesh) -> None:
        self._store = store
        self._database = database
        self._mesh = mesh
        self._scanner = TableScanner(database, mesh, "fanout_read_markers", "viewer_id")

    async def import_fanout_rows(self, request: pb.ImportFanoutRowsRequest) -> pb.ImportFanoutRowsResponse:
        batch = ImportBatch(request.batch, [ROW_KIND_READ_MARKERS], 10_000)
        batch.validate_rows(_get_marker_id)
        await batch.require_accounts(self._mesh, "user_id")

        async def store_markers(transaction: Transaction) -> None:
            """Stores the highest marker per viewer in `batch`, which is the latest because a marker never decreases."""
            markers = dict(sorted((row.user_id, _get_marker_id(row)) for row in batch.rows.values()))
            previous = await self._store.advance_read_markers(transaction, markers)
            batch.imported_count = sum(marker > previous.get(user_id, 0) for user_id, marker in markers.items())
            batch.superseded_count = sum(marker < previous.get(user_id, 0) for user_id, marker in markers.items())

        return pb.ImportFanoutRowsResponse(
            outcome=await batch.commit_rows(self._database.run_transaction, store_markers)
        )

    async def export_fanout_rows(self, request: pb.ExportFanoutRowsRequest) -> pb.ExportFanoutRowsResponse:
        check_scan(request.scan, [ROW_KIND_READ_MARKERS])
        markers, key = "fanout_read_markers WHERE entry_id > 0", ("viewer_id", "entry_id")
        return pb.ExportFanoutRowsResponse(
            page=await self._scanner.scan_page(request.scan, markers, key, "0", _build_row)
        )


def _get_marker_id(row: Row) -> int:
    marker = row.id or get_first_id_at(row.created_us // 1000 + 1) - 1
    if marker <= 0 or get_timestamp_ms(marker) > get_now_ms():
        raise InvalidFieldError("read_at", "must be from the year 2000 until now")
    return marker


def _build_row(viewer_id: int, entry_id: int, _unused_column: int) -> Row:
    return Row(user_id=viewer_id, id=entry_id, created_us=get_timestamp_ms(entry_id) * 1000)
