"""Builds the notification service's servicer, event consumer and background tasks."""

from feedmesh.events.bus import get_event_subject
from feedmesh.events.consumer import Subscription
from feedmesh.notification.event_handler import NotificationEventHandler, count_changes
from feedmesh.notification.servicer import NotificationServicer
from feedmesh.notification.settings import ServiceSettings
from feedmesh.notification.store.notification_store import NotificationStore
from feedmesh.notification.stream_registry import NotificationStreamRegistry
from feedmesh.notification.watch_notifications import NotificationStreamer
from feedmesh.runtime.service_runtime import ServiceRuntime
from feedmesh.v1.events_pb2 import Event


def build_servicers(runtime: ServiceRuntime, settings: ServiceSettings) -> list[object]:
    mesh = runtime.mesh
    store = NotificationStore(runtime.database, settings.notification_days)
    runtime.register_erasable_columns("notification_notices.actor_id", "notification_notices.viewer_id")
    runtime.register_erasable_columns("notification_groups.viewer_id", "notification_viewers.viewer_id")

    # One subscription covers every service, so that a batch is one commit and preserves the order of the actions.
    subject = get_event_subject("*", "live")
    handler = NotificationEventHandler(store, mesh)
    runtime.start_consumer(
        Subscription("notification-live", subject, Event, handler.handle_events, 1000, 0.25, count_changes)
    )
    runtime.tasks.start_periodic_task("trim", store.delete_expired_groups, interval=60)
    registry = NotificationStreamRegistry(store, runtime.bus)
    runtime.tasks.start_periodic_task("poll markers", registry.poll_markers, interval=0.25)
    runtime.tasks.start_periodic_task("overhear events", registry.consume_events)
    streamer = NotificationStreamer(store, mesh, registry, settings.default_deadline_seconds)
    return [NotificationServicer(store, streamer, mesh)]
