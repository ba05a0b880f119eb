"""Wakes a notification stream when its viewer's markers change, or an entity that it has read changes."""

from typing import override

from feedmesh.events.bus import EventBus
from feedmesh.events.stream_registry import StreamRegistry, StreamSubscription, Topic
from feedmesh.notification.store.notification_store import NotificationStore
from feedmesh.notification.store.rows import ViewerMarkers
from feedmesh.v1.events_pb2 import MARK_KIND_LIKE, Event


class NotificationSubscription(StreamSubscription):
    def __init__(self, viewer_id: int) -> None:
        super().__init__(viewer_id)
        # The markers that the stream's last read returned, and the posts and accounts that the read depended on.
        self.markers = ViewerMarkers()
        self.topics: set[Topic] = set()


class NotificationStreamRegistry(StreamRegistry[NotificationSubscription]):
    def __init__(self, store: NotificationStore, bus: EventBus) -> None:
        super().__init__(bus, ["*"])
        self._store = store

    def replace_topics(self, subscription: NotificationSubscription, topics: set[Topic], read_sequence: int) -> None:
        """Sets `subscription.topics`. `read_sequence` is `change_sequence` from before `topics` were read."""
        self.remove_subscription(subscription, subscription.topics - topics)
        self.add_subscription(subscription, topics - subscription.topics, read_sequence)
        subscription.topics = topics

    async def poll_markers(self) -> None:
        """Marks a subscription stale if its `markers` differ from the stored ones, which any replica may write."""
        await self._has_streams.wait()
        subscriptions = list(self._subscriptions)
        viewer_ids = {subscription.viewer_id for subscription in subscriptions}
        markers_by_viewer = await self._store.load_markers_by_viewer(viewer_ids) if viewer_ids else {}
        for subscription in subscriptions:
            if markers_by_viewer.get(subscription.viewer_id, ViewerMarkers()) != subscription.markers:
                subscription.mark_stale()

    @override
    def _handle_event(self, event: Event) -> None:
        for change in event.posts:
            self._invalidate_topic(change.repost_of_id or change.id)
        for reaction in event.marks:
            if reaction.kind == MARK_KIND_LIKE:
                self._invalidate_topic(reaction.post_id)

    @override
    def _release_stream(self, subscription: NotificationSubscription) -> None:
        self.remove_subscription(subscription, subscription.topics)
