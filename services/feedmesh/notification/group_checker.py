"""Finds the newest visible notifications of groups, at a cost that is independent of the groups' sizes."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from feedmesh.core.ids import get_timestamp_ms
from feedmesh.notification.notification_loader import NotificationLoader
from feedmesh.notification.store.notification_store import NotificationStore
from feedmesh.notification.store.rows import GroupHead, GroupQuery, NotificationRow
from feedmesh.v1.notification_pb2 import NotificationGroup
from feedmesh.visibility.notifications import NotificationAction, is_notification_visible, is_subject_visible

# The limit on a group's `actor_count` and on the unread count.
MAX_COUNT = 100
# The maximum number of notifications whose visibility is checked for one `GroupHead`.
MAX_CHECK_DEPTH = 500
_MAX_NAMED_ACTORS = 3
# The first query of a group loads this many rows beyond `target_count`, so that a second query is rarely needed.
_OVERFETCH_COUNT = 9
_MAX_NOTIFICATIONS_PER_BATCH = 3000
_MAX_NOTIFICATIONS_PER_READ = 3000
_MAX_GROUPS_PER_BATCH = 110
_MAX_GROUPS_PER_READ = 1000


@dataclass
class CheckedGroup:
    head: GroupHead
    # The notifications that passed the visibility check, in descending id order.
    visible_rows: list[NotificationRow] = field(default_factory=list)
    # The id of the oldest checked notification if older ones may exist and be visible, otherwise 0.
    continuation_id: int = 0

    @property
    def newest_visible_id(self) -> int:
        return self.visible_rows[0].id if self.visible_rows else 0


class GroupChecker:
    """Checks the visibility of notification groups for one read, and caches the results in `groups`."""

    def __init__(
        self, store: NotificationStore, loader: NotificationLoader, after_id: int = 0, target_count: int = MAX_COUNT + 1
    ) -> None:
        """Limits each check to ids above `after_id`, and stops it once `target_count` notifications are visible."""
        self.viewer_id = loader.viewer_id
        self.after_id = after_id
        self.groups: dict[GroupHead, CheckedGroup] = {}
        self._store = store
        self._loader = loader
        self._target_count = target_count
        self._checked_count = 0

    @property
    def is_budget_exhausted(self) -> bool:
        return self._checked_count >= _MAX_NOTIFICATIONS_PER_READ or len(self.groups) >= _MAX_GROUPS_PER_READ

    async def require_viewer(self) -> None:
        """Raises AccountNotFoundError if the viewer does not exist. After `check_groups`, this needs no RPC."""
        await self._loader.load_context(())

    async def check_groups(self, heads: Iterable[GroupHead]) -> None:
        """Checks the unchecked `heads` in order, up to `_MAX_GROUPS_PER_BATCH` and `_MAX_NOTIFICATIONS_PER_BATCH`."""
        queries: list[GroupQuery] = []
        remaining_count = _MAX_NOTIFICATIONS_PER_BATCH
        for head in heads:
            if head in self.groups:
                continue
            remaining_count -= min(head.size, MAX_CHECK_DEPTH)
            if remaining_count < 0 or len(queries) == _MAX_GROUPS_PER_BATCH:
                break
            self.groups[head] = CheckedGroup(head)
            queries.append(GroupQuery(head, head.max_id, self._target_count + _OVERFETCH_COUNT))
        await self._check_notifications(queries)
        if full_depth_queries := [
            GroupQuery(query.head, group.continuation_id - 1, MAX_CHECK_DEPTH - query.limit)
            for query in queries
            if (group := self.groups[query.head]).continuation_id and len(group.visible_rows) < self._target_count
        ]:
            await self._check_notifications(full_depth_queries)

    def build_group_message(self, group: CheckedGroup, read_id: int) -> NotificationGroup:
        head, rows = group.head, group.visible_rows[:MAX_COUNT]
        message = NotificationGroup(
            notification_id=group.newest_visible_id,
            kind=head.kind,  # type: ignore[arg-type]
            post_id=head.post_id,
            post=self._loader.posts.get(head.post_id),
            actors=[self._loader.profiles[row.actor_id] for row in rows[:_MAX_NAMED_ACTORS]],
            actor_count=len(rows),
            capped=bool(group.continuation_id) or len(group.visible_rows) > MAX_COUNT,
            unread_count=sum(row.id > read_id for row in rows),
        )
        message.notified_at.FromMilliseconds(get_timestamp_ms(group.newest_visible_id))
        return message

    async def _check_notifications(self, queries: list[GroupQuery]) -> None:
        results = await self._store.load_notifications(self.viewer_id, self.after_id, queries)
        actions_by_query = [
            [NotificationAction(self.viewer_id, query.head.kind, query.head.post_id, row.actor_id) for row in rows]
            for query, rows in zip(queries, results, strict=True)
        ]
        context = await self._loader.load_context([action for actions in actions_by_query for action in actions])
        for query, rows, actions in zip(queries, results, actions_by_query, strict=True):
            group = self.groups[query.head]
            self._checked_count += len(rows)
            group.visible_rows += [
                row
                for row, action in zip(rows, actions, strict=True)
                if is_notification_visible(context, action, self._loader.active_reactions)
            ]
            can_continue = len(rows) == query.limit and is_subject_visible(context, query.head.kind, query.head.post_id)
            group.continuation_id = rows[-1].id if can_continue else 0
