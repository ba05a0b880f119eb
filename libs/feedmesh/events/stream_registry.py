"""Routes live events to the open streams of one process.

An event only wakes a stream. The stream then reads the current state, so an event never determines what is sent.
"""

import asyncio
from abc import ABC, abstractmethod
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import AsyncExitStack, contextmanager

from google.protobuf.message import DecodeError

from feedmesh.events.bus import EventBus, get_event_subject
from feedmesh.v1.events_pb2 import Event

_MAX_RECORDED_CHANGES = 10_000
_CONNECTION_CHECK_INTERVAL_SECONDS = 0.5

# The id of a post or an account, or the result of `get_relations_topic`.
type Topic = int


def get_relations_topic(user_id: int) -> Topic:
    """Returns the topic of an account's relationships, followed tags and keyword filters."""
    return -user_id


class StreamSubscription:
    """The pending signals of one open stream."""

    def __init__(self, viewer_id: int) -> None:
        self.viewer_id = viewer_id
        self.wakeup = asyncio.Event()

    def mark_stale(self) -> None:
        """Sets `wakeup`, because entities in the stream's previous responses may have changed."""
        self.wakeup.set()

    def request_resync(self) -> None:
        """Sets `wakeup`, because NATS events for the stream may have been lost."""
        self.wakeup.set()


class SubscriptionIndex[K, S](dict[K, dict[S, int]]):
    """Subscriptions by key, with reference counts: a key that was added twice must be removed twice."""

    def add_keys(self, subscription: S, keys: Iterable[K]) -> None:
        for key in keys:
            counts = self.setdefault(key, {})
            counts[subscription] = counts.get(subscription, 0) + 1

    def remove_keys(self, subscription: S, keys: Iterable[K]) -> None:
        for key in keys:
            counts = self[key]
            if remaining_count := counts.pop(subscription) - 1:
                counts[subscription] = remaining_count
            elif not counts:
                del self[key]


class StreamRegistry[S: StreamSubscription](ABC):
    """The open streams of one kind, indexed by the topics that they depend on."""

    def __init__(self, bus: EventBus, service_names: Sequence[str]) -> None:
        """Receives the live events of `service_names`, in which "*" matches every service."""
        self._bus = bus
        self._service_names = service_names
        self._subscriptions: set[S] = set()
        self._topic_index = SubscriptionIndex[Topic, S]()
        self._has_streams = asyncio.Event()
        # The number of topic changes received. A stream's topics are known only after a read, so the stream passes the
        # value from before the read to `add_subscription`, which detects the changes that arrived during the read.
        self.change_sequence = 0
        self._last_change_sequences: dict[Topic, int] = {}
        # The value of `change_sequence` when `_last_change_sequences` was last cleared.
        self._cleared_sequence = 0

    @contextmanager
    def register_stream(self, subscription: S) -> Iterator[S]:
        """Subscribes to the viewer's account and relations. The block must remove every topic that it adds."""
        viewer_topics = subscription.viewer_id, get_relations_topic(subscription.viewer_id)
        self._subscriptions.add(subscription)
        self._topic_index.add_keys(subscription, viewer_topics)
        self._has_streams.set()
        try:
            yield subscription
        finally:
            self._release_stream(subscription)
            self._topic_index.remove_keys(subscription, viewer_topics)
            self._subscriptions.remove(subscription)
            if not self._subscriptions:
                self._has_streams.clear()

    def add_subscription(self, subscription: S, topics: Collection[Topic], read_sequence: int) -> None:
        """Subscribes to `topics`, whose entities were read after `change_sequence` had the value `read_sequence`."""
        self._topic_index.add_keys(subscription, topics)
        if read_sequence != self.change_sequence and any(
            self._last_change_sequences.get(topic, self._cleared_sequence) > read_sequence for topic in topics
        ):
            subscription.mark_stale()

    def remove_subscription(self, subscription: S, topics: Iterable[Topic]) -> None:
        self._topic_index.remove_keys(subscription, topics)

    async def consume_events(self) -> None:
        """Waits for a stream to open, then consumes NATS events until all streams close. Run it as a periodic task."""
        await self._has_streams.wait()
        async with AsyncExitStack() as exit_stack:
            for service_name in self._service_names:
                subject = get_event_subject(service_name, "live")
                await exit_stack.enter_async_context(self._bus.subscribe_ephemeral(subject, self._handle_message))
            reconnect_count = None
            while self._subscriptions:
                if reconnect_count != self._bus.reconnect_count:
                    # Events published before this NATS subscription, or during a disconnection, were not received.
                    reconnect_count = self._bus.reconnect_count
                    for subscription in self._subscriptions:
                        subscription.request_resync()
                        subscription.mark_stale()
                await asyncio.sleep(_CONNECTION_CHECK_INTERVAL_SECONDS)
                await self._check_subscriptions()

    @abstractmethod
    def _handle_event(self, event: Event) -> None:
        """Handles the posts and reactions of `event`. The registry handles its accounts and relations."""

    @abstractmethod
    def _release_stream(self, subscription: S) -> None:
        """Removes a closing stream from the indexes that the subclass has added it to."""

    async def _check_subscriptions(self) -> None:  # noqa: B027
        """An optional hook, called after every connection check, that detects changes which have no event."""

    def _handle_message(self, payload: bytes) -> None:
        try:
            event = Event.FromString(payload)
        except DecodeError:
            return
        self._handle_event(event)
        for user_id in event.user_ids:
            self._invalidate_topic(user_id)
        for user_id in event.control_user_ids:
            self._invalidate_topic(get_relations_topic(user_id))
        for edge in event.edges:
            self._invalidate_topic(get_relations_topic(edge.user_id))
            self._invalidate_topic(get_relations_topic(edge.target_id))

    def _invalidate_topic(self, topic: Topic) -> None:
        if len(self._last_change_sequences) >= _MAX_RECORDED_CHANGES:
            self._last_change_sequences, self._cleared_sequence = {}, self.change_sequence
        self.change_sequence += 1
        self._last_change_sequences[topic] = self.change_sequence
        for subscription in self._topic_index.get(topic, ()):
            subscription.mark_stale()
