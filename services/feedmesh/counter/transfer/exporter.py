"""Exports pages of reactions and view counts."""

from feedmesh.counter.store.counters import load_view_counts, scan_view_counts
from feedmesh.counter.store.scanner import ReactionScanner
from feedmesh.counter.transfer.positions import decode_position
from feedmesh.counter.transfer.row_kinds import REACTIONS_BY_ROW_KIND, ROW_KINDS
from feedmesh.reactions.arithmetic import decode_vote
from feedmesh.reactions.kinds import KINDS_BY_NUMBER
from feedmesh.rpc.mesh import Mesh
from feedmesh.storage.mysql import Database
from feedmesh.transfer.batch import format_post_reference
from feedmesh.transfer.scanner import EXPORT_PAGE_SIZE, check_scan, read_cursor
from feedmesh.v1.post_pb2 import EntryRange, LoadEntriesRequest
from feedmesh.v1.post_transfer_pb2 import ResolvePostsRequest
from feedmesh.v1.transfer_pb2 import Row, RowPage, RowScan


class CounterExporter:
    def __init__(self, database: Database, mesh: Mesh) -> None:
        self._database = database
        self._mesh = mesh
        self._scanner = ReactionScanner(database, mesh)

    async def export_page(self, scan: RowScan) -> RowPage:
        check_scan(scan, ROW_KINDS)
        if kind := REACTIONS_BY_ROW_KIND.get(scan.kind):
            page = await self._scanner.scan_reactions(scan, kind.number, _build_reaction_row)
        else:
            page = await self._export_view_counts(scan)
        # Rows remain stored after their post is deleted, but no read returns them, so the export omits them too.
        posts = (await self._mesh.call(ResolvePostsRequest(references={row.post_reference for row in page.rows}))).posts
        rows = [row for row in page.rows if row.post_reference in posts and not posts[row.post_reference].deleted]
        return RowPage(rows=rows, cursor=page.cursor)

    async def _export_view_counts(self, scan: RowScan) -> RowPage:
        (last_post_id,) = read_cursor(scan, 1)
        if scan.user_id:
            entry_range = EntryRange(subject_ids=[scan.user_id], before=last_post_id, limit=EXPORT_PAGE_SIZE)
            scanned_ids = (await self._mesh.call(LoadEntriesRequest(ranges=[entry_range]))).lists[0].entry_ids[:]
            view_counts = await load_view_counts(self._database, scanned_ids)
        else:
            view_counts = await scan_view_counts(self._database, last_post_id, EXPORT_PAGE_SIZE)
            scanned_ids = list(view_counts)
        rows = [
            Row(post_reference=format_post_reference(post_id), views=view_count)
            for post_id, view_count in view_counts.items()
            if view_count
        ]
        # The cursor is the last id of a full page, and empty otherwise.
        return RowPage(rows=rows, cursor=scanned_ids[EXPORT_PAGE_SIZE - 1 :])


def _build_reaction_row(user_id: int, kind_number: int, position: int, post_id: int, value: int) -> Row:
    return Row(
        user_id=user_id,
        post_reference=format_post_reference(post_id),
        created_us=decode_position(position),
        options=decode_vote(value) if KINDS_BY_NUMBER[kind_number].is_poll_vote else (),
    )
