"""Serializes the rows of one kind as JSON Lines, with the importer's column names as keys."""

import json
from collections.abc import AsyncIterator, Sequence
from typing import Any

from google.protobuf.json_format import MessageToDict

from feedmesh.importer.columns import Column
from feedmesh.importer.kinds import ImportKind
from feedmesh.importer.retry import call_with_retry
from feedmesh.importer.timestamps import format_timestamp
from feedmesh.rpc.mesh import Mesh
from feedmesh.v1.transfer_pb2 import Row, RowScan

# The values exported instead of null for unset fields. With null `mentions`, an import would resolve every @name in
# the text.
_DEFAULT_VALUES: dict[str, object] = {"revision": 0, "post.mentions": [], "post.text": ""}


async def export_rows(mesh: Mesh, kind: ImportKind, user_id: int) -> AsyncIterator[list[str]]:
    """Yields the lines of each page of rows. A `user_id` of 0 exports all accounts."""
    scan = RowScan(kind=kind.row_kind, user_id=user_id)
    columns = [column for column in kind.columns if column.field.partition(".")[0] in Row.DESCRIPTOR.fields_by_name]
    while True:
        page = (await call_with_retry(mesh, kind.service.export_request_type(scan=scan))).page
        yield [
            json.dumps(_build_record(row, columns), ensure_ascii=False, separators=(",", ":")) + "\n"
            for row in page.rows
        ]
        if not page.cursor:
            return
        scan.cursor[:] = page.cursor


def _build_record(row: Row, columns: Sequence[Column]) -> dict[str, Any]:
    """Converts `row` to a JSON object. Ids are strings, because some JSON parsers round 64-bit integers."""
    fields, record = MessageToDict(row, preserving_proto_field_name=True), {}
    for column in columns:
        submessage_name, _, name = column.field.rpartition(".")
        value = (fields.get(submessage_name, {}) if submessage_name else fields).get(
            name, _DEFAULT_VALUES.get(column.field)
        )
        record[column.name] = format_timestamp(int(value)) if value and name.endswith("_us") else value
    return record
