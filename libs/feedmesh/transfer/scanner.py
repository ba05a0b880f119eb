"""Keyset pagination for exporting tables whose primary key starts with an account id."""

from collections.abc import Callable, Collection, Sequence

from feedmesh.core.errors import InvalidFieldError
from feedmesh.core.ids import MAX_INT64
from feedmesh.core.validation import check_enum, check_optional_id
from feedmesh.rpc.mesh import Mesh
from feedmesh.storage.mysql import Database
from feedmesh.storage.mysql import Row as Record
from feedmesh.storage.sql import format_int_list, parse_int_list
from feedmesh.transfer.batch import find_missing_accounts
from feedmesh.v1.transfer_pb2 import Row, RowPage, RowScan

EXPORT_PAGE_SIZE = 5000
_MAX_ACCOUNTS_PER_PAGE = 1000


def check_scan(scan: RowScan, kinds: Collection[int]) -> None:
    check_enum(scan.kind, "scan.kind", kinds)
    check_optional_id(scan.user_id, "scan.user_id")


def read_cursor(scan: RowScan, length: int) -> Sequence[int]:
    if len(scan.cursor) not in (0, length):
        raise InvalidFieldError("scan.cursor", "is not a cursor of scan.kind")
    return list(scan.cursor) or [0] * length


class TableScanner:
    def __init__(self, database: Database, mesh: Mesh, account_table: str, account_column: str) -> None:
        """`account_table` has, in `account_column`, the id of every account that has rows in the scanned tables."""
        self._database = database
        self._mesh = mesh
        self._account_table = account_table
        self._account_column = account_column

    async def scan_records(
        self, scan: RowScan, source: str, key: Sequence[str], columns: str = "0", limit: int = EXPORT_PAGE_SIZE
    ) -> tuple[Sequence[Record], Sequence[int]]:
        """Returns the next (*key, *columns) records of `source` ("table WHERE condition"), and the next cursor.

        `key` must start with the account id column, and match an index.
        """
        cursor = read_cursor(scan, len(key))
        account_ids = [scan.user_id]
        # Each call covers at most _MAX_ACCOUNTS_PER_PAGE accounts; otherwise a sparse kind would cause a full table
        # scan.
        if not scan.user_id:
            account_ids = await self._load_account_ids(cursor[0])
        keyset_condition = "FALSE"
        for column, value in zip(reversed(key), reversed(cursor), strict=True):
            keyset_condition = f"({column} > {value} OR ({column} = {value} AND {keyset_condition}))"
        records = await self._database.fetch_rows(
            f"SELECT {', '.join(key)}, {columns} FROM {source} AND {key[0]} IN ({format_int_list(account_ids)})"
            f" AND {keyset_condition} ORDER BY {', '.join(key)} LIMIT {limit}"
        )
        if len(records) == limit:
            return records, records[-1][: len(key)]
        if len(account_ids) == _MAX_ACCOUNTS_PER_PAGE:
            return records, [max(account_ids), *[MAX_INT64] * (len(key) - 1)]
        return records, ()

    async def scan_page(
        self, scan: RowScan, source: str, key: Sequence[str], columns: str, build_row: Callable[..., Row]
    ) -> RowPage:
        records, cursor = await self.scan_records(scan, source, key, columns)
        return await self.filter_existing_accounts([build_row(*record) for record in records], cursor)

    async def filter_existing_accounts(self, rows: Sequence[Row], cursor: Sequence[int]) -> RowPage:
        """Returns a page of `rows` without those that reference a deleted account whose erasure is pending.

        A reply is retained if only the author of its parent (`target_id`) is deleted.
        """
        id_pairs = [(row.user_id, 0 if row.HasField("post") else row.target_id) for row in rows]
        deleted_ids = await find_missing_accounts(
            self._mesh, {user_id for pair in id_pairs for user_id in pair if user_id}
        )
        return RowPage(
            rows=[row for row, pair in zip(rows, id_pairs, strict=True) if deleted_ids.isdisjoint(pair)], cursor=cursor
        )

    async def _load_account_ids(self, min_id: int) -> list[int]:
        column = self._account_column
        sql = (
            f"SELECT GROUP_CONCAT({column}) FROM (SELECT {column} FROM {self._account_table}"
            f" WHERE {column} >= {min_id} ORDER BY {column} LIMIT {_MAX_ACCOUNTS_PER_PAGE}) AS accounts"
        )
        return parse_int_list(await self._database.fetch_value(sql))
