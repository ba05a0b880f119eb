"""Counts the groups that have a visible notification above the read marker."""

from feedmesh.notification.group_checker import MAX_COUNT, GroupChecker
from feedmesh.notification.group_scanner import GroupScanner
from feedmesh.notification.notification_loader import NotificationLoader
from feedmesh.notification.store.notification_store import NotificationStore
from feedmesh.v1.notification_pb2 import GetUnreadNotificationCountResponse


async def count_unread_groups(
    store: NotificationStore, loader: NotificationLoader, read_id: int
) -> GetUnreadNotificationCountResponse:
    scanner = GroupScanner(store, GroupChecker(store, loader, after_id=read_id, target_count=1))
    groups = await scanner.scan_groups(MAX_COUNT)
    is_capped = not scanner.is_finished or scanner.has_skipped_group
    return GetUnreadNotificationCountResponse(count=len(groups), capped=is_capped)
