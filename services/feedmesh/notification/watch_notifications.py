"""Streams notifications. Each message comes from one read of the database, made just before it is sent.

The resume token holds all of a stream's state, so a resumed stream runs the same code as an uninterrupted one.
"""

import asyncio
import random
from collections.abc import AsyncGenerator
from contextlib import nullcontext, suppress
from dataclasses import dataclass, field
from hashlib import blake2b
from typing import Self

from feedmesh.core.ids import MAX_INT64
from feedmesh.core.paging import ResponseBudget
from feedmesh.core.tokens import decode_token, encode_token
from feedmesh.notification.group_checker import CheckedGroup, GroupChecker
from feedmesh.notification.group_scanner import GroupScanner
from feedmesh.notification.notification_loader import NotificationLoader
from feedmesh.notification.store.notification_store import NotificationStore
from feedmesh.notification.store.rows import GroupKey
from feedmesh.notification.stream_registry import NotificationStreamRegistry, NotificationSubscription
from feedmesh.notification.unread_count import count_unread_groups
from feedmesh.rpc.mesh import Mesh
from feedmesh.v1 import notification_pb2 as pb
from feedmesh.v1.cursors_pb2 import NotificationStreamCursor

_MAX_NEW_GROUPS_PER_MESSAGE = 100
_MAX_CONCURRENT_READS = 8
# The minimum interval between the reads of a stream that has no backlog, however many events it receives.
_MIN_READ_INTERVAL_SECONDS = 0.2
# An idle stream reads again after a random interval in this range, to detect changes for which it receives no event,
# such as an expired mute or an import.
_IDLE_READ_INTERVAL_SECONDS = (45, 60)


@dataclass
class StreamCursor:
    """The delivery state of a stream, which is serialized in its resume token."""

    # Every notification with an id up to `sent_id` has been sent, as has every group with `max_id <= scan_position`.
    sent_id: int
    scan_position: int
    # The digest of the last sent version of each of the newest `window_size` groups.
    window: dict[GroupKey, int] = field(default_factory=dict)
    # Whether the last message reached its size limit before every changed group was sent.
    is_truncated: bool = False

    @property
    def has_backlog(self) -> bool:
        return self.sent_id != self.scan_position or self.is_truncated

    @classmethod
    def parse_token(cls, token_scope: str, token: str) -> Self:
        cursor = decode_token(token_scope, token, NotificationStreamCursor, "resume_token")
        window = {GroupKey(group.kind, group.post_id): group.digest for group in cursor.window}
        return cls(cursor.sent_notification_id, cursor.scan_position, window)

    def build_token(self, token_scope: str) -> str:
        cursor = NotificationStreamCursor(sent_notification_id=self.sent_id, scan_position=self.scan_position)
        for key, digest in self.window.items():
            cursor.window.add(kind=key.kind, post_id=key.post_id, digest=digest)
        return encode_token(token_scope, cursor)


class NotificationStreamer:
    def __init__(
        self, store: NotificationStore, mesh: Mesh, registry: NotificationStreamRegistry, read_timeout_seconds: float
    ) -> None:
        self._store = store
        self._mesh = mesh
        self._registry = registry
        self._read_timeout_seconds = read_timeout_seconds
        self._read_semaphore = asyncio.Semaphore(_MAX_CONCURRENT_READS)

    async def stream_messages(
        self, viewer_id: int, resume_token: str, window_size: int
    ) -> AsyncGenerator[pb.WatchNotificationsResponse]:
        token_scope = f"watch notifications {viewer_id}"
        cursor = StreamCursor.parse_token(token_scope, resume_token) if resume_token else None
        unread_state = None
        with self._registry.register_stream(NotificationSubscription(viewer_id)) as subscription:
            while True:
                # The first read bypasses `_read_semaphore`, so that a new stream never waits for existing streams.
                semaphore = self._read_semaphore if unread_state else nullcontext()
                async with semaphore, asyncio.timeout(self._read_timeout_seconds):
                    message, cursor = await self._read_message(subscription, cursor, window_size)
                previous_unread_state, unread_state = unread_state, (message.unread_count, message.unread_capped)
                if message.groups or message.removed or unread_state != previous_unread_state:
                    message.resume_token = cursor.build_token(token_scope)
                    yield message
                # An idle stream must not retain its last message.
                del message
                if not cursor.has_backlog:
                    await asyncio.sleep(_MIN_READ_INTERVAL_SECONDS)
                    with suppress(TimeoutError):
                        await asyncio.wait_for(subscription.wakeup.wait(), random.uniform(*_IDLE_READ_INTERVAL_SECONDS))

    async def _read_message(
        self, subscription: NotificationSubscription, previous_cursor: StreamCursor | None, window_size: int
    ) -> tuple[pb.WatchNotificationsResponse, StreamCursor]:
        store, loader = self._store, NotificationLoader(self._mesh, subscription.viewer_id)
        checker, budget = GroupChecker(store, loader), ResponseBudget()
        subscription.wakeup.clear()
        read_sequence = self._registry.change_sequence
        markers = subscription.markers = await store.load_markers(subscription.viewer_id)
        previous_cursor = previous_cursor or StreamCursor(markers.newest_id, markers.newest_id)
        previous_window = previous_cursor.window
        window_groups = {group.head.key: group for group in await GroupScanner(store, checker).scan_groups(window_size)}
        displaced_groups = await self._load_visible_groups(checker, previous_window.keys() - window_groups)
        new_groups, cursor = await self._load_new_groups(checker, previous_cursor, markers.newest_id, budget)
        unread = await count_unread_groups(store, loader, markers.read_id)
        self._registry.replace_topics(subscription, loader.get_requested_ids(), read_sequence)

        message = pb.WatchNotificationsResponse(unread_count=unread.count, unread_capped=unread.capped)
        groups = new_groups | displaced_groups | window_groups
        for key in previous_window.keys() - groups:
            message.removed.add(kind=key.kind, post_id=key.post_id)
        for group in sorted(groups.values(), key=lambda group: group.newest_visible_id, reverse=True):
            key, group_message = group.head.key, checker.build_group_message(group, markers.read_id)
            digest = _compute_digest(group_message)
            if digest != previous_window.get(key):
                if key not in new_groups and not budget.reserve_bytes(group_message.ByteSize()):
                    # The window keeps the digest of the client's version, so the next message includes this group.
                    if key in previous_window:
                        cursor.window[key] = previous_window[key]
                    continue
                message.groups.append(group_message)
            if key in window_groups:
                cursor.window[key] = digest
        cursor.is_truncated = budget.exhausted
        return message, cursor

    async def _load_visible_groups(self, checker: GroupChecker, keys: set[GroupKey]) -> dict[GroupKey, CheckedGroup]:
        """Returns the groups among `keys` that have a visible notification."""
        heads = await self._store.load_heads(checker.viewer_id, keys)
        while not all(head in checker.groups for head in heads):
            await checker.check_groups(heads)
        return {head.key: group for head in heads if (group := checker.groups[head]).visible_rows}

    async def _load_new_groups(
        self, checker: GroupChecker, cursor: StreamCursor, newest_id: int, budget: ResponseBudget
    ) -> tuple[dict[GroupKey, CheckedGroup], StreamCursor]:
        """Returns the next groups that have an unsent notification, and the cursor after them.

        The scan is in ascending order, so that a client can resume after any message without a gap.
        """
        position = cursor.scan_position
        if newest_id <= position:
            return {}, StreamCursor(position, position)
        heads = await self._store.scan_heads(
            checker.viewer_id, position, MAX_INT64, _MAX_NEW_GROUPS_PER_MESSAGE, ascending=True
        )
        await checker.check_groups(heads)
        new_groups: dict[GroupKey, CheckedGroup] = {}
        for head in heads:
            if head not in checker.groups:
                return new_groups, StreamCursor(cursor.sent_id, position)
            group = checker.groups[head]
            if group.newest_visible_id > cursor.sent_id:
                if not budget.reserve_bytes(checker.build_group_message(group, read_id=0).ByteSize()):
                    return new_groups, StreamCursor(cursor.sent_id, position)
                new_groups[head.key] = group
            position = head.max_id
        if len(heads) == _MAX_NEW_GROUPS_PER_MESSAGE:
            return new_groups, StreamCursor(cursor.sent_id, position)
        position = max(position, newest_id)
        return new_groups, StreamCursor(position, position)


def _compute_digest(group: pb.NotificationGroup) -> int:
    return int.from_bytes(blake2b(group.SerializeToString(deterministic=True), digest_size=6).digest())
