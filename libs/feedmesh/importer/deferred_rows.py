"""Defers replies and quotes that precede the posts they reference, until the whole file has been read."""

import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import closing

from feedmesh.importer.errors import RejectedRow
from feedmesh.importer.kinds import ImportKind
from feedmesh.importer.report import ImportReport
from feedmesh.importer.request_builder import build_import_request
from feedmesh.importer.retry import call_with_retry
from feedmesh.importer.transfer_services import ImportRequest
from feedmesh.rpc.mesh import Mesh
from feedmesh.v1.transfer_pb2 import ROW_KIND_POSTS, Row, RowOutcome

_MAX_BATCH_BYTES = 2 << 20


class DeferredRowQueue:
    """An on-disk queue of the post rows that were rejected with POST_NOT_FOUND."""

    def __init__(self, kind: ImportKind, report: ImportReport) -> None:
        self._kind = kind
        self._report = report
        # With an empty path, SQLite creates a private temporary file and deletes it on close.
        self._database = sqlite3.connect("")
        self._database.executescript(
            "CREATE TABLE deferred_rows (line_number INTEGER PRIMARY KEY, created_us, row);"
            "CREATE INDEX by_time ON deferred_rows (created_us);"
            "CREATE TABLE dry_run_posts (reference TEXT PRIMARY KEY) WITHOUT ROWID"
        )

    def close(self) -> None:
        self._database.close()

    def record_outcome(
        self, request: ImportRequest, outcome: RowOutcome, line_numbers: Sequence[int]
    ) -> list[RejectedRow]:
        """Queues the retryable rows of `request`, counts the others in the report, and returns the rejected rows."""
        deferred_indexes: set[int] = set()
        if self._kind.row_kind == ROW_KIND_POSTS:
            rows = request.batch.rows
            if not request.batch.keep_orphans:
                deferred_indexes = {refusal.index for refusal in outcome.refusals if refusal.reason == "POST_NOT_FOUND"}
            self._database.executemany(
                "INSERT INTO deferred_rows VALUES (?, ?, ?)",
                (
                    (line_numbers[index], rows[index].created_us, rows[index].SerializeToString())
                    for index in deferred_indexes
                ),
            )
            if request.batch.dry_run:
                self._record_dry_run_posts(rows, outcome)
        self._report.row_count += len(line_numbers) - len(deferred_indexes)
        self._report.imported_count += outcome.imported
        self._report.restricted_author_count += outcome.restricted_author_count
        self._report.superseded_count += outcome.superseded
        return [
            RejectedRow(line_numbers[refusal.index], refusal.reason.replace("_", " ").lower(), refusal.message)
            for refusal in outcome.refusals
            if refusal.index not in deferred_indexes
        ]

    async def retry_rows(self, mesh: Mesh) -> None:
        """Resends the queued rows in time order until a pass stores none, and then once more with `keep_orphans`.

        A parent is almost always older than its replies, so the first pass usually stores every row that has one.
        """
        is_last_pass, previous_count = False, None
        while (row_count := self._count_rows()) and not is_last_pass:
            is_last_pass, previous_count = row_count == previous_count, row_count
            for request, line_numbers in self._dequeue_batches():
                request.batch.keep_orphans = is_last_pass
                outcome = (await call_with_retry(mesh, request)).outcome
                self._report.add_rejected_rows(self.record_outcome(request, outcome, line_numbers))

    def _count_rows(self) -> int:
        return int(self._database.execute("SELECT COUNT(*) FROM deferred_rows").fetchone()[0])

    def _dequeue_batches(self) -> Iterator[tuple[ImportRequest, list[int]]]:
        """Yields each request with its rows' line numbers. A row that is queued again is left for the next pass."""
        sql = (
            "SELECT created_us, line_number, row FROM deferred_rows WHERE (created_us, line_number) > (?, ?)"
            " ORDER BY created_us, line_number LIMIT ?"
        )
        last_key = (0, 0)
        while True:
            request, line_numbers, byte_count = build_import_request(self._kind), [], 0
            with closing(self._database.execute(sql, (*last_key, self._kind.service.batch_size))) as cursor:
                for created_us, line_number, serialized_row in cursor:
                    row = Row.FromString(serialized_row)
                    if self._kind.options.dry_run:
                        self._clear_dry_run_references(row)
                    request.batch.rows.append(row)
                    line_numbers.append(line_number)
                    last_key, byte_count = (created_us, line_number), byte_count + len(serialized_row)
                    if byte_count > _MAX_BATCH_BYTES:
                        break
            if not line_numbers:
                return
            self._database.executemany("DELETE FROM deferred_rows WHERE line_number = ?", zip(line_numbers))
            yield request, line_numbers

    def _record_dry_run_posts(self, rows: Sequence[Row], outcome: RowOutcome) -> None:
        rejected_indexes = {refusal.index for refusal in outcome.refusals}
        accepted_rows = (row for index, row in enumerate(rows) if index not in rejected_indexes)
        references = (reference for row in accepted_rows for reference in (row.post.external_id, f"feedmesh:{row.id}"))
        self._database.executemany("INSERT OR IGNORE INTO dry_run_posts VALUES (?)", zip(references))

    def _clear_dry_run_references(self, row: Row) -> None:
        """Clears references to posts that the dry run accepted, because the service has not stored those posts."""
        sql = "SELECT 1 FROM dry_run_posts WHERE reference = ?"
        for field in ("post_reference", "quote_reference"):
            if self._database.execute(sql, [getattr(row, field)]).fetchone():
                setattr(row, field, "")
