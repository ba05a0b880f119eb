"""Stream clients that apply messages to a local state, and resume after every disconnection."""

import asyncio

from feedmesh.core.errors import ServiceError
from feedmesh.v1.feed_live_pb2 import WatchHomeFeedRequest
from feedmesh.v1.notification_pb2 import WatchNotificationsRequest
from tests.chaos.retrying_client import RETRYABLE_CODES
from tests.harness.notifications import get_kind_name

# A removal whose event was lost takes up to a minute to reach an open stream.
_SYNC_TIMEOUT_SECONDS = 120


class StreamClient:
    def __init__(self, deployment, viewer):
        self._deployment = deployment
        self._request = self.request_type(viewer_id=viewer.id, window=100)
        self._state = {}
        self._changed = asyncio.Event()
        self._watch_task = asyncio.create_task(self._watch_stream())

    async def wait_for_state(self, expected):
        """Waits for the first message, and then until the state equals `expected`."""
        try:
            async with asyncio.timeout(_SYNC_TIMEOUT_SECONDS):
                while not self._watch_task.done() and (not self._request.resume_token or self._state != expected):
                    self._changed.clear()
                    await self._changed.wait()
        except TimeoutError:
            differences = dict(self._state.items() - expected.items()), dict(expected.items() - self._state.items())
            raise AssertionError(
                "{} has unexpected items {} and is missing {}".format(type(self).__name__, *differences)
            ) from None
        if self._watch_task.done():
            self._watch_task.result()

    def close(self):
        self._watch_task.cancel()

    async def _watch_stream(self):
        try:
            while True:
                await self._read_stream()
                self._deployment.stats["resumed streams"] += 1
                await asyncio.sleep(0.1)
        finally:
            self._changed.set()

    async def _read_stream(self):
        try:
            async with self._deployment.stream(self._request) as messages:
                async for message in messages:
                    self._apply_message(message)
                    self._request.resume_token = message.resume_token
                    self._deployment.stats["stream messages"] += 1
                    self._changed.set()
        except ServiceError as error:
            if error.code not in RETRYABLE_CODES:
                raise


class HomeStreamClient(StreamClient):
    """Maps the id of each home feed entry to its post's text."""

    request_type = WatchHomeFeedRequest

    def _apply_message(self, message):
        self._state |= {item.entry_id: item.post.text for item in (*message.items, *message.updated)}
        for entry_id in message.removed_entry_ids:
            self._state.pop(entry_id, None)


class NotificationStreamClient(StreamClient):
    """Maps each notification group's (kind, post id) to its actor count."""

    request_type = WatchNotificationsRequest

    def _apply_message(self, message):
        self._state |= {(get_kind_name(group), group.post_id): group.actor_count for group in message.groups}
        for key in message.removed:
            self._state.pop((get_kind_name(key), key.post_id), None)
