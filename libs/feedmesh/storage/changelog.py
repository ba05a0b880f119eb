"""A service's change log, numbered in commit order, which readers use to invalidate their caches."""

from collections.abc import Mapping

from feedmesh.storage.mysql import Database, Transaction
from feedmesh.storage.sql import parse_int_list
from feedmesh.v1.sync_pb2 import ChangeRecord, Changes, ViewerVersions

_RETAINED_RECORD_COUNT = 10_000
_MAX_RECORDS_PER_READ = 2_000


class ChangeLog:
    def __init__(self, service: str, database: Database) -> None:
        self._database = database
        self._clock_table = f"{service}_clock"
        self._changes_table = f"{service}_changes"

    async def append_changes(self, transaction: Transaction, versions: Mapping[int, int]) -> None:
        """Appends `versions`, which maps keys to new versions. Call it last: it locks the sequence row until the
        commit.
        """
        if not versions:
            return
        transaction.queue_statement(f"UPDATE {self._clock_table} SET seq = seq + 1 WHERE log = 0")
        seq = await transaction.fetch_value(f"SELECT seq FROM {self._clock_table} WHERE log = 0")
        record = ChangeRecord(keys=versions.keys(), versions=versions.values())
        transaction.queue_insert(f"{self._changes_table} (log, seq, record)", [(0, seq, record.SerializeToString())])
        if seq % 100 == 0:
            transaction.queue_statement(
                f"DELETE FROM {self._changes_table} WHERE log = 0 AND seq < {seq - _RETAINED_RECORD_COUNT}"
            )

    async def load_changes(self, cursor: int, viewers_query: str = "") -> tuple[Changes, ViewerVersions]:
        """Returns the changes after `cursor`, and the viewer versions that `viewers_query` selects.

        `viewers_query` is "column FROM …", where the column is a `build_group_concat` of three integers per viewer:
        the elements of `user_ids`, `versions` and `marks` in ViewerVersions. sync.proto defines them for each service.
        """
        # The row at `cursor` is also selected, because its presence proves that no later row was deleted.
        sql = (
            f"SELECT seq, IF(seq = {cursor:d}, '', record) FROM {self._changes_table}"
            f" WHERE log = 0 AND seq >= {cursor:d} ORDER BY seq LIMIT {_MAX_RECORDS_PER_READ if cursor else 0}"
        )
        # MySQL sends each statement's result separately, so a UNION avoids one additional socket read.
        rows = sorted(
            await self._database.fetch_rows(f"(SELECT 0, {viewers_query}) UNION ALL ({sql})" if viewers_query else sql)
        )
        versions = build_viewer_versions(parse_int_list(rows.pop(0)[1]) if viewers_query else [])
        if not rows or rows[0][0] != cursor or len(rows) == _MAX_RECORDS_PER_READ:
            latest_seq = await self._database.fetch_value(f"SELECT seq FROM {self._clock_table} WHERE log = 0")
            return Changes(cursor=latest_seq, reset=True), versions
        record = ChangeRecord.FromString(b"".join(row[1] for row in rows[1:]))
        return Changes(cursor=rows[-1][0], keys=record.keys, versions=record.versions), versions


def build_viewer_versions(values: list[int], column_count: int = 3) -> ViewerVersions:
    return ViewerVersions(
        user_ids=values[0::column_count], versions=values[1::column_count], marks=values[2::column_count]
    )
