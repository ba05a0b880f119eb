"""Scans counter_user_marks for an export."""

from collections.abc import Callable

from feedmesh.rpc.mesh import Mesh
from feedmesh.storage.mysql import Database
from feedmesh.transfer.scanner import TableScanner
from feedmesh.v1.transfer_pb2 import Row, RowPage, RowScan


class ReactionScanner:
    def __init__(self, database: Database, mesh: Mesh) -> None:
        self._scanner = TableScanner(database, mesh, "counter_users", "user_id")

    async def scan_reactions(
        self, scan: RowScan, kind_number: int, build_row: Callable[[int, int, int, int, int], Row]
    ) -> RowPage:
        """Returns the page of `scan` for the non-zero reactions of `kind_number`.

        `build_row` receives each reaction's user id, kind number, position, post id and value.
        """
        source = f"counter_user_marks FORCE INDEX (in_order) WHERE kind = {kind_number} AND position > 0"
        return await self._scanner.scan_page(scan, source, ("user_id", "kind", "position"), "post_id, value", build_row)
