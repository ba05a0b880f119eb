"""The RPC handlers of notification.proto. Each validates its request and calls a use case."""

from collections.abc import AsyncGenerator

from feedmesh.core.paging import get_window_size
from feedmesh.core.validation import check_id
from feedmesh.notification.list_notifications import load_notification_page
from feedmesh.notification.notification_loader import NotificationLoader
from feedmesh.notification.store.notification_store import NotificationStore
from feedmesh.notification.unread_count import count_unread_groups
from feedmesh.notification.watch_notifications import NotificationStreamer
from feedmesh.rpc.mesh import Mesh
from feedmesh.v1 import notification_pb2 as pb
from feedmesh.visibility.account_lookups import require_profiles


class NotificationServicer:
    def __init__(self, store: NotificationStore, streamer: NotificationStreamer, mesh: Mesh) -> None:
        self._store = store
        self._streamer = streamer
        self._mesh = mesh

    async def list_notifications(self, request: pb.ListNotificationsRequest) -> pb.ListNotificationsResponse:
        check_id(request.viewer_id, "viewer_id")
        return await load_notification_page(self._store, self._mesh, request)

    async def get_unread_notification_count(
        self, request: pb.GetUnreadNotificationCountRequest
    ) -> pb.GetUnreadNotificationCountResponse:
        viewer_id = check_id(request.viewer_id, "viewer_id")
        markers = await self._store.load_markers(viewer_id)
        return await count_unread_groups(self._store, NotificationLoader(self._mesh, viewer_id), markers.read_id)

    async def mark_notifications_read(
        self, request: pb.MarkNotificationsReadRequest
    ) -> pb.MarkNotificationsReadResponse:
        check_id(request.notification_id, "notification_id")
        await require_profiles(self._mesh, check_id(request.viewer_id, "viewer_id"))
        await self._store.advance_read_marker(request.viewer_id, request.notification_id)
        return pb.MarkNotificationsReadResponse()

    def watch_notifications(
        self, request: pb.WatchNotificationsRequest
    ) -> AsyncGenerator[pb.WatchNotificationsResponse]:
        check_id(request.viewer_id, "viewer_id")
        return self._streamer.stream_messages(
            request.viewer_id, request.resume_token, get_window_size(request.window, 20)
        )
