"""Sends a file's rows to their service in batches, parsing the next batch while earlier ones are stored."""

import asyncio
from collections import deque
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass, field
from typing import NamedTuple

from feedmesh.importer.account_resolver import resolve_accounts
from feedmesh.importer.columns import NumberedRows, Row
from feedmesh.importer.deferred_rows import DeferredRowQueue
from feedmesh.importer.errors import FileError, RejectedRow
from feedmesh.importer.kinds import ImportKind
from feedmesh.importer.lines import LineReader
from feedmesh.importer.report import ImportReport
from feedmesh.importer.request_builder import build_import_request
from feedmesh.importer.retry import call_with_retry
from feedmesh.importer.transfer_services import ImportRequest
from feedmesh.rpc.mesh import Mesh
from feedmesh.v1.transfer_pb2 import RowOutcome

# This limit plus one row of MAX_ROW_CHARACTERS, at four bytes per character, fits gRPC's 4 MiB message limit.
_MAX_BATCH_CHARACTERS = 512 * 1024


@dataclass
class _ParsedBatch:
    rows_by_line: dict[int, Row] = field(default_factory=dict)
    rejected_rows: list[RejectedRow] = field(default_factory=list)
    byte_offset: int = 0
    is_last: bool = False
    # The error that stopped the reader before the end of the file. The preceding rows are still stored.
    read_error: FileError | None = None


class _PendingBatch(NamedTuple):
    batch: _ParsedBatch
    request: ImportRequest
    task: asyncio.Task[RowOutcome]


async def import_file(
    mesh: Mesh,
    kind: ImportKind,
    lines: LineReader,
    rows: NumberedRows,
    report: ImportReport,
    report_progress: Callable[[int], None],
) -> None:
    """Imports `rows`, which are parsed from `lines`. `report_progress` receives the file offset after each batch."""
    pending_batches: deque[_PendingBatch] = deque()

    async def finish_oldest_batch() -> None:
        batch, request, task = pending_batches.popleft()
        outcome = await task
        report.row_count += len(batch.rejected_rows)
        service_rejected_rows = deferred_rows.record_outcome(request, outcome, list(batch.rows_by_line))
        report.add_rejected_rows(batch.rejected_rows + service_rejected_rows)
        report_progress(batch.byte_offset)

    with closing(DeferredRowQueue(kind, report)) as deferred_rows:
        try:
            batch = _ParsedBatch()
            while not batch.is_last:
                batch = await asyncio.to_thread(_read_batch, kind, lines, rows)
                if kind.options.external_ids:
                    batch.rejected_rows += await resolve_accounts(mesh, kind, batch.rows_by_line)
                request = build_import_request(kind, batch.rows_by_line.values())
                if len(pending_batches) == kind.service.max_concurrent_batches:
                    await finish_oldest_batch()
                pending_batches.append(_PendingBatch(batch, request, asyncio.create_task(_send_batch(mesh, request))))
            while pending_batches:
                await finish_oldest_batch()
        finally:
            for pending in pending_batches:
                pending.task.cancel()
            await asyncio.gather(*(pending.task for pending in pending_batches), return_exceptions=True)
        await deferred_rows.retry_rows(mesh)
    if batch.read_error:
        raise batch.read_error


def _read_batch(kind: ImportKind, lines: LineReader, rows: NumberedRows) -> _ParsedBatch:
    batch = _ParsedBatch()
    max_character_count = lines.character_count + _MAX_BATCH_CHARACTERS
    try:
        for row_count, (line_number, row) in enumerate(rows, 1):
            if isinstance(row, RejectedRow):
                batch.rejected_rows.append(row)
            else:
                batch.rows_by_line[line_number] = row
            if row_count == kind.service.batch_size or lines.character_count >= max_character_count:
                break
        else:
            batch.is_last = True
    except FileError as error:
        batch.is_last, batch.read_error = True, error
    batch.byte_offset = lines.get_byte_offset()
    return batch


async def _send_batch(mesh: Mesh, request: ImportRequest) -> RowOutcome:
    return (await call_with_retry(mesh, request)).outcome if request.batch.rows else RowOutcome()
