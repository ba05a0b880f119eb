"""Reads and writes the notification tables."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from functools import partial

from feedmesh.core.ids import get_first_id_at, get_now_ms
from feedmesh.notification.store.conditions import format_disjunction, format_group_condition
from feedmesh.notification.store.insertion import insert_notifications
from feedmesh.notification.store.rows import GroupHead, GroupKey, GroupQuery, NotificationRow, ViewerMarkers
from feedmesh.storage.mysql import Database
from feedmesh.storage.sql import FORCE_PRIMARY_INDEX, format_int_list, parse_int_list
from feedmesh.visibility.notifications import NotificationAction

_DAY_MS = 86_400_000
_EXPIRED_GROUPS_PER_QUERY = 200


class NotificationStore:
    def __init__(self, database: Database, retention_days: int) -> None:
        self._database = database
        self._retention_ms = retention_days * _DAY_MS

    async def add_notifications(self, event_ids: Mapping[NotificationAction, Sequence[int]]) -> None:
        """Inserts notifications for the actions in `event_ids`, which maps each to its event ids in ascending order."""
        await self._database.run_transaction(partial(insert_notifications, event_ids))

    async def delete_notifications(self, event_ids: Mapping[NotificationAction, int]) -> None:
        """Deletes each action's notification if its id is below that action's value in `event_ids`.

        A repeat of the action then creates an unread notification.
        """
        condition = format_disjunction(
            f"{format_group_condition(action.viewer_id, action.kind, action.post_id)}"
            f" AND actor_id = {action.actor_id} AND id < {event_id}"
            for action, event_id in event_ids.items()
        )
        await self._database.delete_rows_in_batches(f"notification_notices WHERE {condition}")

    async def advance_read_marker(self, viewer_id: int, notification_id: int) -> None:
        await self._database.fetch_rows(
            "UPDATE notification_viewers SET read_id = GREATEST(read_id, LEAST(newest_id, %s)) WHERE viewer_id = %s",
            *(notification_id, viewer_id),
        )

    async def load_markers(self, viewer_id: int) -> ViewerMarkers:
        return (await self.load_markers_by_viewer([viewer_id])).get(viewer_id, ViewerMarkers())

    async def load_markers_by_viewer(self, viewer_ids: Iterable[int]) -> dict[int, ViewerMarkers]:
        """Returns the markers of `viewer_ids` by viewer id, omitting viewers that have never had a notification."""
        (row,) = await self._database.fetch_rows(
            "SELECT GROUP_CONCAT(viewer_id), GROUP_CONCAT(newest_id), GROUP_CONCAT(read_id)"
            f" FROM notification_viewers WHERE viewer_id IN ({format_int_list(viewer_ids)})"
        )
        return {
            viewer_id: ViewerMarkers(newest_id, read_id)
            for viewer_id, newest_id, read_id in zip(*map(parse_int_list, row), strict=True)
        }

    async def scan_heads(
        self, viewer_id: int, after_id: int, before_id: int, limit: int, *, ascending: bool = False
    ) -> list[GroupHead]:
        """Returns the groups whose newest notification id is strictly between `after_id` and `before_id`."""
        return await self._query_group_heads(
            f"FORCE INDEX (in_order) WHERE viewer_id = {viewer_id} AND newest_id > {after_id}"
            f" AND newest_id < {before_id} ORDER BY newest_id {'ASC' if ascending else 'DESC'} LIMIT {limit}"
        )

    async def load_heads(self, viewer_id: int, keys: Collection[GroupKey]) -> list[GroupHead]:
        if not keys:
            return []
        condition = format_disjunction(format_group_condition(viewer_id, key.kind, key.post_id) for key in keys)
        return await self._query_group_heads(f"{FORCE_PRIMARY_INDEX} WHERE {condition}")

    async def load_notifications(
        self, viewer_id: int, after_id: int, queries: Sequence[GroupQuery]
    ) -> list[list[NotificationRow]]:
        """Returns the notifications with ids above `after_id` for each query, newest first."""
        if not queries:
            return []
        union = " UNION ALL ".join(
            f"(SELECT {index} AS query_index, id, actor_id FROM notification_notices FORCE INDEX (in_order)"
            f" WHERE {format_group_condition(viewer_id, query.head.kind, query.head.post_id)}"
            f" AND id > {after_id} AND id <= {query.max_id} ORDER BY id DESC LIMIT {query.limit})"
            for index, query in enumerate(queries)
        )
        results: list[list[NotificationRow]] = [[] for _ in queries]
        for index, ids, actor_ids in await self._database.fetch_rows(
            "SELECT query_index, GROUP_CONCAT(id), GROUP_CONCAT(actor_id)"
            f" FROM ({union}) AS notifications GROUP BY query_index"
        ):
            rows = map(NotificationRow, parse_int_list(ids), parse_int_list(actor_ids), strict=True)
            results[index] = sorted(rows, reverse=True)
        return results

    async def delete_expired_groups(self) -> None:
        """Deletes the groups whose newest notification is older than the retention period."""
        min_id = get_first_id_at(get_now_ms() - self._retention_ms)
        sql = f"SELECT viewer_id, kind, post_id FROM notification_groups WHERE newest_id < {min_id}"
        while rows := await self._database.fetch_rows(f"{sql} LIMIT {_EXPIRED_GROUPS_PER_QUERY}"):
            condition = format_disjunction(format_group_condition(*row) for row in rows)
            await self._database.delete_rows_in_batches(f"notification_notices WHERE {condition} AND id < {min_id}")
            await self._database.delete_rows_in_batches(
                f"notification_groups WHERE {condition} AND newest_id < {min_id}"
            )

    async def _query_group_heads(self, clauses: str) -> list[GroupHead]:
        sql = f"SELECT newest_id, kind, post_id, size FROM notification_groups {clauses}"
        return [GroupHead(*row) for row in await self._database.fetch_rows(sql)]
