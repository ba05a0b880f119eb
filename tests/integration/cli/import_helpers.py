"""Runs imports in the test process, which avoids the start-up time of the `feedmesh` command."""

import io
import json
import time
from dataclasses import replace

from feedmesh.importer.batch_importer import import_file
from feedmesh.importer.kinds import ImportOptions, build_kinds
from feedmesh.importer.lines import LineReader
from feedmesh.importer.report import ImportReport
from feedmesh.importer.rows import read_rows


def get_current_time_us():
    return time.time_ns() // 1000


async def import_records(deployment, kind_name, *records, batch_size=None, **options):
    """Returns the ImportReport, with the messages that the import printed in its `messages` attribute."""
    kind, messages = build_kinds(ImportOptions(**options))[kind_name], []
    if batch_size:
        kind = replace(kind, service=kind.service._replace(batch_size=batch_size))
    content = "".join(json.dumps(record) + "\n" for record in records)
    lines, report = LineReader(io.BufferedReader(io.BytesIO(content.encode())), "utf-8"), ImportReport(messages.append)
    rows = read_rows(lines, kind.columns, messages.append)
    await import_file(deployment.mesh, kind, lines, rows, report, lambda _: None)
    report.messages = messages
    return report


async def import_valid_records(deployment, kind_name, *records, **options):
    """Imports `records`, asserts that none is rejected, and returns the number of rows that changed stored data."""
    report = await import_records(deployment, kind_name, *records, **options)
    assert (report.messages, report.row_count) == ([], len(records))
    return report.imported_count


def build_post_row(author, external_id, text="Fog", created_at="2020-01-01", **columns):
    return {
        "id": external_id,
        "author": author.id,
        "created_at": created_at,
        "text": text,
        "visibility": "public",
    } | columns
