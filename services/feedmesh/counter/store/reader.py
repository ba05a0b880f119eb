"""Reads counters and reactions for the internal RPCs."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from feedmesh.core.ids import MAX_INT64
from feedmesh.reactions.kinds import VIEWER_KINDS
from feedmesh.storage.changelog import ChangeLog
from feedmesh.storage.mysql import Database, Row
from feedmesh.storage.sql import FORCE_PRIMARY_INDEX, build_group_concat, build_pair_condition, format_int_list
from feedmesh.v1 import counter_pb2 as pb
from feedmesh.v1.resources_pb2 import Counters
from feedmesh.v1.sync_pb2 import Changes, Lookup, ViewerVersions

# `+ 0` excludes `kind` from the index range scan, which would otherwise need one range per kind for each key.
_VIEWER_KIND_CONDITION = f"m.kind + 0 IN ({format_int_list(kind.number for kind in VIEWER_KINDS)})"


class CounterReader:
    def __init__(self, database: Database, change_log: ChangeLog) -> None:
        self._database = database
        self._change_log = change_log

    async def load_changes(self, cursor: int, viewer_ids: Iterable[int]) -> tuple[Changes, ViewerVersions]:
        columns = build_group_concat("user_id", "version", "highest_marked_id")
        return await self._change_log.load_changes(
            cursor, f"{columns} FROM counter_users WHERE user_id IN ({format_int_list(viewer_ids)})"
        )

    async def load_counters(self, post_ids: Iterable[int], lookups: Iterable[Lookup]) -> pb.LoadCountersResponse:
        viewer_ids_by_post = defaultdict(list)
        for lookup in lookups:
            for post_id in lookup.ids:
                viewer_ids_by_post[post_id].append(lookup.viewer_id)
        pair_condition = build_pair_condition("m.post_id", "m.member_id", viewer_ids_by_post.items())
        # Counters are read first, so they cannot include a reaction that the second statement does not find.
        # A sharded engine reads the tables of a join sequentially. Each reaction is therefore read before and after
        # its post's counters, and the query is repeated if a flush changed `counted` between the two reads.
        sql = (
            f"SELECT post_id, version, counters FROM counter_totals WHERE post_id IN ({format_int_list(post_ids)});"
            "SELECT reread.counted <> m.counted, m.member_id, m.kind, m.value, m.counted, m.post_id, version, counters"
            f" FROM counter_marks m {FORCE_PRIMARY_INDEX} LEFT JOIN counter_totals t ON t.post_id = m.post_id"
            f" LEFT JOIN counter_marks reread {FORCE_PRIMARY_INDEX}"
            " ON reread.post_id = t.post_id AND reread.member_id = m.member_id AND reread.kind = m.kind"
            f" WHERE {pair_condition} AND {_VIEWER_KIND_CONDITION}"
        )
        counter_rows, reaction_rows = await self._database.fetch_result_sets(sql)
        while any(is_torn_read for is_torn_read, *_ in reaction_rows):
            counter_rows, reaction_rows = await self._database.fetch_result_sets(sql)
        return pb.LoadCountersResponse(
            totals=[_build_totals(*row) for row in counter_rows],
            marks=[
                pb.Mark(user_id=user_id, kind=kind, value=value, counted=counted, totals=_build_totals(*counter_row))
                for _, user_id, kind, value, counted, *counter_row in reaction_rows
            ],
        )

    async def list_reactions(self, request: pb.LoadReactionsRequest) -> Sequence[Row]:
        """Returns (post id, position) rows if `request.user_id` is set, else (user id, position) rows; newest first."""
        source = (
            f"post_id, position FROM counter_user_marks WHERE user_id = {request.user_id}"
            if request.user_id
            else f"member_id, position FROM counter_marks WHERE post_id = {request.post_id}"
        )
        return await self._database.fetch_rows(
            f"SELECT {source} AND kind = %s AND position > 0 AND position < %s ORDER BY position DESC LIMIT %s",
            *(request.kind, request.before or MAX_INT64, request.limit),
        )


def _build_totals(post_id: int, version: int | None, serialized: bytes | None) -> pb.Totals:
    return pb.Totals(post_id=post_id, version=version or 0, counters=Counters.FromString(serialized or b""))
