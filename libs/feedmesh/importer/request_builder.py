"""Converts parsed rows to the import request of their service."""

from collections.abc import Iterable
from typing import Any

from feedmesh.importer.columns import Row
from feedmesh.importer.kinds import ImportKind
from feedmesh.importer.transfer_services import ImportRequest
from feedmesh.importer.values import VISIBILITIES
from feedmesh.v1.transfer_pb2 import RowBatch


def build_import_request(kind: ImportKind, rows: Iterable[Row] = ()) -> ImportRequest:
    options = kind.options
    request = kind.service.import_request_type(
        batch=RowBatch(kind=kind.row_kind, create_profiles=options.create_profiles, dry_run=options.dry_run)
    )
    request.batch.public_authors = options.public_authors or options.visibility == "public"
    add_row = request.batch.rows.add
    # A field such as `post.text` belongs to a submessage of the row. A kind has at most one: `post` or `profile`.
    submessage_name = max(column.field.rpartition(".")[0] for column in kind.columns)
    field_names = {column.field: column.field.rpartition(".")[2] for column in kind.columns}
    defaults = (
        {"visibility": VISIBILITIES[options.visibility]} if options.visibility and submessage_name == "post" else {}
    )
    for row in rows:
        if deleted_us := row.pop("deleted_at", 0):
            row["deleted"], row["changed_us"] = True, max(deleted_us, row.get("changed_us", 0))
        if not submessage_name:
            add_row(**row)
            continue
        row_fields, submessage_fields = dict[str, Any](), dict(defaults)
        for field, value in row.items():
            if "." in field:
                submessage_fields[field_names[field]] = value
            else:
                row_fields[field] = value
        # `given` lists the fields that the file supplies. It is omitted for an unedited post without listed mentions.
        has_mentions = submessage_fields.get("mentions") is not None
        if has_mentions or submessage_name == "profile" or row_fields.get("changed_us") or row_fields.get("edited_us"):
            row_fields["given"] = [
                field_names[field]
                for field in row
                if field in field_names and (has_mentions or field != "post.mentions")
            ]
        add_row(**row_fields, **{submessage_name: submessage_fields})
    return request
