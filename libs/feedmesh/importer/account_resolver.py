"""Resolves the external account ids in parsed rows to Feedmesh ids."""

from collections.abc import Iterator
from itertools import batched
from typing import Any

from feedmesh.importer.columns import Row, format_excerpt
from feedmesh.importer.errors import RejectedRow
from feedmesh.importer.kinds import ImportKind
from feedmesh.importer.retry import call_with_retry
from feedmesh.rpc.mesh import Mesh
from feedmesh.transfer.batch import MAX_ACCOUNTS_PER_CALL
from feedmesh.v1.profile_transfer_pb2 import FindAccountsRequest


async def resolve_accounts(mesh: Mesh, kind: ImportKind, rows_by_line: dict[int, Row]) -> list[RejectedRow]:
    """Replaces external ids in place. Removes and returns the rows whose required account is unknown."""
    required_fields = [column.field for column in kind.columns if column.is_account]

    def iterate_optional_references(row: Row) -> Iterator[tuple[dict[str, Any], str]]:
        """Yields the (mapping, key) of each mention and reply target. Their accounts are never created."""
        yield from ((mention, "user_id") for mention in row.get("post.mentions") or ())
        if "target_id" not in required_fields and row.get("target_id"):
            yield row, "target_id"

    rows = rows_by_line.values()
    required_ids = {row[field] for row in rows for field in required_fields}
    optional_ids = {mapping[key] for row in rows for mapping, key in iterate_optional_references(row)} - required_ids
    user_ids = await _fetch_user_ids(mesh, kind, required_ids, create=kind.options.create_profiles)
    user_ids |= await _fetch_user_ids(mesh, kind, optional_ids, create=False)
    rejected_rows = []
    for line_number, row in list(rows_by_line.items()):
        if unknown_ids := [row[field] for field in required_fields if not user_ids[row[field]]]:
            detail = f"no account has the external id {format_excerpt(unknown_ids[0])}"
            rejected_rows.append(RejectedRow(line_number, "account not found", detail))
            del rows_by_line[line_number]
            continue
        if row.get("target_id") == "":
            del row["target_id"]
        for mapping, key in (*((row, field) for field in required_fields), *iterate_optional_references(row)):
            mapping[key] = user_ids[mapping[key]]
        if row.get("post.mentions"):
            row["post.mentions"] = [mention for mention in row["post.mentions"] if mention["user_id"]]
    return rejected_rows


async def _fetch_user_ids(mesh: Mesh, kind: ImportKind, external_ids: set[str], *, create: bool) -> dict[str, int]:
    """Maps each external id to its user id, or to 0 if it has no account."""
    user_ids: dict[str, int] = {}
    for batch in batched(sorted(external_ids), MAX_ACCOUNTS_PER_CALL, strict=False):
        request = FindAccountsRequest(external_ids=batch, create=create, dry_run=kind.options.dry_run)
        user_ids.update(zip(batch, (await call_with_retry(mesh, request)).user_ids, strict=True))
    return user_ids
