"""Scans the tables that are keyed by account, one export page at a time."""

from collections.abc import Sequence
from typing import NamedTuple

from feedmesh.rpc.mesh import Mesh
from feedmesh.storage.mysql import Database
from feedmesh.transfer.scanner import TableScanner
from feedmesh.v1.transfer_pb2 import RowScan


class RepostRow(NamedTuple):
    user_id: int
    post_id: int
    entry_id: int


class PinRow(NamedTuple):
    author_id: int
    position: int
    post_id: int


class PostTableScanner(TableScanner):
    """Scans the post tables for an export. Each method returns the rows of a page and the cursor of the next page."""

    def __init__(self, database: Database, mesh: Mesh) -> None:
        super().__init__(database, mesh, "post_authors", "author_id")

    async def scan_entry_ids(self, scan: RowScan, limit: int) -> tuple[list[int], Sequence[int]]:
        rows, cursor = await self.scan_records(scan, "post_entries WHERE TRUE", ("author_id", "entry_id"), limit=limit)
        return [entry_id for _, entry_id, *_ in rows], cursor

    async def scan_reposts(self, scan: RowScan, limit: int) -> tuple[list[RepostRow], Sequence[int]]:
        key = ("user_id", "post_id")
        rows, cursor = await self.scan_records(scan, "post_reposts WHERE TRUE", key, "entry_id", limit)
        return [RepostRow(*row) for row in rows], cursor

    async def scan_pins(self, scan: RowScan) -> tuple[list[PinRow], Sequence[int]]:
        rows, cursor = await self.scan_records(scan, "post_pins WHERE TRUE", ("author_id", "position"), "post_id")
        return [PinRow(*row) for row in rows], cursor
