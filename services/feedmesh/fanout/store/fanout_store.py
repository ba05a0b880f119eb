"""Queries on the fanout tables. Individual deliveries are not stored."""

import secrets
import time
from collections.abc import Collection, Mapping

from feedmesh.storage.mysql import Database, Transaction
from feedmesh.storage.sql import format_int_list, format_int_rows, parse_int_list

# Pushes continue for _CLOCK_SKEW_SECONDS after `lease_end`, in case this process's clock is ahead of a reader's.
_CLOCK_SKEW_SECONDS = 60
_READ_MARKER_COLUMNS = "fanout_read_markers (viewer_id, entry_id)"
_KEEP_HIGHER_MARKER = "entry_id = GREATEST(entry_id, VALUES(entry_id))"


class FanoutStore:
    def __init__(self, database: Database) -> None:
        self._database = database

    async def load_transition_ids(self, author_ids: Collection[int]) -> dict[int, int]:
        """Maps each pull-mode author to the id of the unfinished transition to that mode, or to 0."""
        ((pulled_ids, transition_ids),) = await self._database.fetch_rows(
            "SELECT GROUP_CONCAT(author_id), GROUP_CONCAT(handover) FROM fanout_pulled"
            f" WHERE author_id IN ({format_int_list(author_ids)})"
        )
        return dict(zip(parse_int_list(pulled_ids), parse_int_list(transition_ids), strict=True))

    async def enable_pull_mode(self, author_ids: Collection[int]) -> dict[int, int]:
        transition_ids = {author_id: secrets.randbits(62) + 1 for author_id in sorted(author_ids)}
        await self._database.fetch_rows(
            f"INSERT INTO fanout_pulled (author_id, handover) VALUES {format_int_rows(transition_ids.items())}"
            " ON DUPLICATE KEY UPDATE handover = VALUES(handover)"
        )
        return transition_ids

    async def finish_transition(self, author_id: int, transition_id: int) -> None:
        sql = "UPDATE fanout_pulled SET handover = 0 WHERE author_id = %s AND handover = %s"
        await self._database.fetch_rows(sql, author_id, transition_id)

    async def disable_pull_mode(self, author_ids: Collection[int]) -> None:
        await self._database.fetch_rows(f"DELETE FROM fanout_pulled WHERE author_id IN ({format_int_list(author_ids)})")

    async def save_subscriptions(self, viewer_id: int, author_ids: Collection[int], lease_end: int) -> None:
        rows = format_int_rows((author_id, viewer_id, lease_end) for author_id in sorted(author_ids))
        await self._database.fetch_rows(
            f"INSERT INTO fanout_subscriptions (author_id, viewer_id, lease_end) VALUES {rows}"
            " ON DUPLICATE KEY UPDATE lease_end = GREATEST(lease_end, VALUES(lease_end))"
        )

    async def load_subscribers(self, author_id: int, after: int, limit: int) -> list[int]:
        viewer_ids = await self._database.fetch_value(
            "SELECT GROUP_CONCAT(viewer_id) FROM (SELECT viewer_id FROM fanout_subscriptions"
            " WHERE author_id = %s AND viewer_id > %s AND lease_end > %s ORDER BY viewer_id LIMIT %s) AS run",
            *(author_id, after, _get_lease_cutoff(), limit),
        )
        return parse_int_list(viewer_ids)

    async def delete_expired_subscriptions(self) -> None:
        await self._database.delete_rows_in_batches(f"fanout_subscriptions WHERE lease_end < {_get_lease_cutoff()}")

    async def load_read_marker(self, viewer_id: int) -> int:
        return (
            await self._database.fetch_value("SELECT entry_id FROM fanout_read_markers WHERE viewer_id = %s", viewer_id)
            or 0
        )

    async def advance_read_marker(self, viewer_id: int, entry_id: int) -> None:
        await self._database.fetch_rows(
            f"INSERT INTO {_READ_MARKER_COLUMNS} VALUES (%s, %s) ON DUPLICATE KEY UPDATE {_KEEP_HIGHER_MARKER}",
            *(viewer_id, entry_id),
        )

    async def advance_read_markers(self, transaction: Transaction, markers: Mapping[int, int]) -> dict[int, int]:
        """Advances each viewer's read marker to at least its entry id in `markers`, and returns the previous values."""
        sql = f"SELECT viewer_id, entry_id FROM fanout_read_markers WHERE viewer_id IN ({format_int_list(markers)})"
        previous: dict[int, int] = dict(await transaction.fetch_rows(sql))
        rows = sorted(
            (viewer_id, marker) for viewer_id, marker in markers.items() if marker > previous.get(viewer_id, 0)
        )
        transaction.queue_insert(_READ_MARKER_COLUMNS, rows, _KEEP_HIGHER_MARKER)
        return previous

    async def load_strategy(self) -> str:
        return await self._database.fetch_value("SELECT value FROM fanout_overrides WHERE name = 'strategy'") or ""

    async def save_strategy(self, strategy: str) -> None:
        await self._database.fetch_rows(
            "INSERT INTO fanout_overrides (name, value) VALUES ('strategy', %s)"
            " ON DUPLICATE KEY UPDATE value = VALUES(value)",
            strategy,
        )


def _get_lease_cutoff() -> int:
    return int(time.time()) - _CLOCK_SKEW_SECONDS
