"""The table scans of an export."""

from feedmesh.core.text_length import is_blank
from feedmesh.rpc.mesh import Mesh
from feedmesh.storage.mysql import Database
from feedmesh.transfer.scanner import TableScanner
from feedmesh.v1.transfer_pb2 import Row, RowPage, RowScan


class RelationExporter:
    def __init__(self, database: Database, mesh: Mesh) -> None:
        self._scanner = TableScanner(database, mesh, "relation_users", "user_id")

    async def export_lists(self, scan: RowScan) -> RowPage:
        source, key = "relation_lists WHERE TRUE", ("user_id", "list_id")
        return await self._scanner.scan_page(scan, source, key, "name", _build_list_row)

    async def export_controls(self, scan: RowScan, kind: int) -> RowPage:
        source, key = f"relation_controls WHERE kind = {kind}", ("user_id", "position")
        return await self._scanner.scan_page(scan, source, key, "text, expires_ms", _build_control_row)

    async def export_edges(self, scan: RowScan, kind: int) -> RowPage:
        source = f"relation_edges FORCE INDEX (in_order) WHERE kind = {kind}"
        key = ("user_id", "kind", "list_id", "position")
        return await self._scanner.scan_page(scan, source, key, "other_id, created_ms, expires_ms", _build_edge_row)


def _build_list_row(user_id: int, list_id: int, name: bytes) -> Row:
    # An import would reject a blank name, and therefore omit the list.
    return Row(user_id=user_id, list_id=list_id, name="Unnamed" if is_blank(name.decode()) else name.decode())


def _build_control_row(user_id: int, _position: int, text: bytes, expires_ms: int) -> Row:
    return Row(user_id=user_id, name=text.decode(), expires_us=expires_ms * 1000)


def _build_edge_row(
    user_id: int, _kind: int, list_id: int, _position: int, other_id: int, created_ms: int, expires_ms: int
) -> Row:
    return Row(
        user_id=user_id, target_id=other_id, list_id=list_id, created_us=created_ms * 1000, expires_us=expires_ms * 1000
    )
