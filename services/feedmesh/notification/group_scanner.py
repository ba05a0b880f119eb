"""Scans a viewer's notification groups in the order of their newest visible notification.

The index orders groups by their newest stored notification, which is only an upper bound on that position. If a check
finds a lower position, the group is deferred until the scan reaches it, in the page token if necessary. If a token
cannot list all deferred groups, the scan restarts from the newest head when it reaches the first omitted one.

A group whose checked notifications are all hidden is deferred to the oldest of them, and is checked further from there.
"""

from bisect import insort
from collections.abc import Callable

from feedmesh.core.ids import MAX_INT64
from feedmesh.notification.group_checker import MAX_CHECK_DEPTH, CheckedGroup, GroupChecker
from feedmesh.notification.store.notification_store import NotificationStore
from feedmesh.notification.store.rows import GroupHead
from feedmesh.v1.cursors_pb2 import NotificationCursor

# Each token's `deferred_groups` is padded to this count, so that the token length reveals no hidden notification.
_DEFERRED_GROUPS_PER_TOKEN = 32
# A hidden group is deferred only while fewer than this many deferred groups have `size >= MAX_CHECK_DEPTH`. The other
# groups in a full token have known positions and are returned before the scan restarts, so every restart makes
# progress.
_MAX_DEFERRED_LARGE_GROUPS = 24
_HEADS_PER_QUERY = 110
_PADDING_HEAD = GroupHead(max_id=0, kind=0, post_id=0, size=0)


class GroupScanner:
    def __init__(
        self,
        store: NotificationStore,
        checker: GroupChecker,
        cursor: NotificationCursor | None = None,
        *,
        continue_hidden_groups: bool = False,
    ) -> None:
        """Skips a group whose newest MAX_CHECK_DEPTH notifications are hidden, unless `continue_hidden_groups`.

        A caller that cannot resume leaves it False, because one such group could exhaust the budget of `checker`.
        """
        cursor = cursor or NotificationCursor()
        self._store = store
        self._checker = checker
        self._continue_hidden_groups = continue_hidden_groups
        self._scan_position = cursor.scan_position or MAX_INT64
        self._max_id = cursor.max_notification_id or MAX_INT64
        self._rescan_id = cursor.rescan_notification_id
        # Both lists are in ascending order, so the next head is the last element of one of them.
        self._buffered_heads: list[GroupHead] = []
        self._deferred_heads = sorted(
            GroupHead(group.bound, group.kind, group.post_id, group.size)
            for group in cursor.deferred_groups
            if group.bound
        )
        self._has_loaded_all_heads = False
        self.is_finished = False
        # Whether a group was skipped although one of its unchecked notifications may be visible.
        self.has_skipped_group = False

    def build_cursor(self) -> NotificationCursor:
        """Returns the cursor from which another scanner resumes this scan."""
        omitted_heads = self._deferred_heads[:-_DEFERRED_GROUPS_PER_TOKEN]
        listed_heads = self._deferred_heads[-_DEFERRED_GROUPS_PER_TOKEN:]
        cursor = NotificationCursor(
            scan_position=self._scan_position,
            max_notification_id=self._max_id,
            rescan_notification_id=max(self._rescan_id, omitted_heads[-1].max_id if omitted_heads else 0),
        )
        for head in listed_heads + [_PADDING_HEAD] * (_DEFERRED_GROUPS_PER_TOKEN - len(listed_heads)):
            cursor.deferred_groups.add(bound=head.max_id, kind=head.kind, post_id=head.post_id, size=head.size)
        return cursor

    async def scan_groups(
        self, max_count: int, accept_group: Callable[[CheckedGroup], bool] = lambda _: True
    ) -> list[CheckedGroup]:
        """Returns the next `max_count` visible groups, newest first.

        It returns fewer at the end of the scan, if the checker's budget is exhausted, or once `accept_group` is false.
        """
        groups: list[CheckedGroup] = []
        checker, excluded_count = self._checker, 0
        while head := await self._peek_head():
            if head not in checker.groups:
                if checker.is_budget_exhausted:
                    return groups
                await self._check_next_heads(max_count + 1 - len(groups) + excluded_count)
            group = checker.groups[head]
            newest_id = group.newest_visible_id
            if newest_id == head.max_id <= self._max_id and (len(groups) == max_count or not accept_group(group)):
                return groups
            self._remove_head(head)
            if not 0 < newest_id <= self._max_id:
                excluded_count += 1
                if not newest_id and group.continuation_id:
                    self._defer_hidden_group(group)
            elif newest_id < head.max_id:
                deferred_head = head._replace(max_id=newest_id)
                checker.groups[deferred_head] = group
                insort(self._deferred_heads, deferred_head)
            else:
                groups.append(group)
        self.is_finished = True
        await checker.require_viewer()
        return groups

    async def _check_next_heads(self, head_count: int) -> None:
        heads = (*self._buffered_heads, *self._deferred_heads)
        unchecked_heads = sorted((head for head in heads if head not in self._checker.groups), reverse=True)
        await self._checker.check_groups(unchecked_heads[:head_count])

    def _defer_hidden_group(self, group: CheckedGroup) -> None:
        large_group_count = sum(head.size >= MAX_CHECK_DEPTH for head in self._deferred_heads)
        if self._continue_hidden_groups and large_group_count < _MAX_DEFERRED_LARGE_GROUPS:
            # `continuation_id` is one of this group's own ids, so no other head has the same position.
            insort(self._deferred_heads, group.head._replace(max_id=group.continuation_id))
        else:
            self.has_skipped_group = True

    def _remove_head(self, head: GroupHead) -> None:
        if self._deferred_heads and head == self._deferred_heads[-1]:
            self._deferred_heads.pop()
        else:
            self._scan_position = self._buffered_heads.pop().max_id

    async def _peek_head(self) -> GroupHead | None:
        if not (self._buffered_heads or self._has_loaded_all_heads):
            heads = await self._store.scan_heads(
                self._checker.viewer_id, self._checker.after_id, self._scan_position, _HEADS_PER_QUERY
            )
            self._buffered_heads, self._has_loaded_all_heads = heads[::-1], len(heads) < _HEADS_PER_QUERY
        head = max(self._buffered_heads[-1:] + self._deferred_heads[-1:], default=None)
        if self._rescan_id > (head.max_id if head else 0):
            self._scan_position, self._max_id, self._rescan_id = MAX_INT64, self._rescan_id, 0
            self._buffered_heads, self._deferred_heads, self._has_loaded_all_heads = [], [], False
            return await self._peek_head()
        return head
