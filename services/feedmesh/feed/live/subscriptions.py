"""Routes live events to home feed streams, by the authors and tags that each viewer follows."""

import asyncio
import time
from collections.abc import Iterable
from itertools import batched
from typing import override

from feedmesh.concurrency.batcher import MAX_BATCH_SIZE
from feedmesh.core.ids import get_first_id_at, get_now_ms
from feedmesh.events.bus import EventBus
from feedmesh.events.stream_registry import StreamRegistry, StreamSubscription, SubscriptionIndex
from feedmesh.feed.hydration.hydrator import Hydrator, ViewerSnapshot
from feedmesh.rpc.mesh import Mesh
from feedmesh.text.entities import normalize_tag
from feedmesh.v1.events_pb2 import POST_CHANGE_KIND_CREATED, POST_CHANGE_KIND_DELETED, Event
from feedmesh.v1.post_pb2 import LoadPostsRequest

_MAX_NEW_ENTRY_IDS = 100
_MAX_UNROUTED_POSTS = 5000
_MAX_CLOCK_SKEW_MS = 250
# Imports change follows without an event, so every stream's follows are compared with the database at this interval.
_FOLLOW_CHECK_INTERVAL_SECONDS = 30


def get_followed_tags(viewer: ViewerSnapshot) -> frozenset[str]:
    return viewer.controls.tags if viewer.controls else frozenset()


class HomeSubscription(StreamSubscription):
    """The pending signals of one home feed stream. Its size is bounded regardless of the client's read rate."""

    def __init__(self, viewer_id: int) -> None:
        super().__init__(viewer_id)
        self.new_entry_ids: set[int] = set()
        # Whether an entry that the stream has sent may have changed.
        self.is_stale = False
        # Events for entries up to this id may have been lost, so those entries must be read from the feed.
        self.resync_until_id = 0
        self.needs_refresh = False
        # The authors and tags whose new entries are routed to the stream.
        self.follows_version = -1
        self.author_ids: Iterable[int] = ()
        self.tags = frozenset[str]()

    def add_new_entry(self, entry_id: int) -> None:
        if len(self.new_entry_ids) < _MAX_NEW_ENTRY_IDS:
            self.new_entry_ids.add(entry_id)
            self.wakeup.set()
        else:
            self.request_resync()

    @override
    def mark_stale(self) -> None:
        self.is_stale = True
        self.wakeup.set()

    @override
    def request_resync(self) -> None:
        self.resync_until_id = get_first_id_at(get_now_ms() + _MAX_CLOCK_SKEW_MS)
        self.request_refresh()

    def request_refresh(self) -> None:
        self.needs_refresh = True
        self.wakeup.set()

    def matches_viewer(self, viewer: ViewerSnapshot) -> bool:
        """Whether the subscribed authors and tags are up to date with `viewer`."""
        return viewer.follows_version <= self.follows_version and get_followed_tags(viewer) == self.tags


class HomeStreamRegistry(StreamRegistry[HomeSubscription]):
    def __init__(self, bus: EventBus, hydrator: Hydrator, mesh: Mesh) -> None:
        super().__init__(bus, ("post", "relation", "profile"))
        self._hydrator = hydrator
        self._mesh = mesh
        self._author_index = SubscriptionIndex[int, HomeSubscription]()
        self._tag_index = SubscriptionIndex[str, HomeSubscription]()
        self._unrouted_post_ids: set[int] = set()
        self._has_unrouted_posts = asyncio.Event()
        self._next_follow_check_time = 0.0

    def set_followed_sources(
        self, subscription: HomeSubscription, author_ids: Iterable[int], tags: frozenset[str]
    ) -> None:
        self._author_index.remove_keys(subscription, subscription.author_ids)
        self._tag_index.remove_keys(subscription, subscription.tags)
        subscription.author_ids, subscription.tags = author_ids, tags
        self._author_index.add_keys(subscription, author_ids)
        self._tag_index.add_keys(subscription, tags)

    @override
    async def consume_events(self) -> None:
        await self._has_streams.wait()
        self._next_follow_check_time = time.monotonic() + _FOLLOW_CHECK_INTERVAL_SECONDS
        await super().consume_events()

    async def route_tagged_posts(self) -> None:
        """Loads new public posts for their hashtags, which events omit. It runs only while a stream follows a tag."""
        await self._has_unrouted_posts.wait()
        self._has_unrouted_posts.clear()
        post_ids, self._unrouted_post_ids = self._unrouted_post_ids, set()
        try:
            stored_posts = (await self._mesh.call(LoadPostsRequest(ids=post_ids))).posts
        except Exception:
            self._resync_tag_followers()
            raise
        if len(post_ids) >= _MAX_UNROUTED_POSTS:
            self._resync_tag_followers()
        for stored_post in stored_posts:
            for hashtag in stored_post.post.hashtags:
                for subscription in self._tag_index.get(normalize_tag(hashtag.tag), ()):
                    subscription.add_new_entry(stored_post.post.id)

    def _resync_tag_followers(self) -> None:
        for subscription in self._subscriptions:
            if subscription.tags:
                subscription.request_resync()

    @override
    def _handle_event(self, event: Event) -> None:
        for change in event.posts:
            entry_id = change.id
            if change.kind != POST_CHANGE_KIND_CREATED:
                self._invalidate_topic(entry_id)
            if change.kind == POST_CHANGE_KIND_DELETED:
                continue
            for subscription in self._author_index.get(change.author_id, ()):
                subscription.add_new_entry(entry_id)
            may_match_tag = self._tag_index and change.public and not change.untagged
            if may_match_tag and len(self._unrouted_post_ids) < _MAX_UNROUTED_POSTS:
                self._unrouted_post_ids.add(entry_id)
                self._has_unrouted_posts.set()

    @override
    def _release_stream(self, subscription: HomeSubscription) -> None:
        self.set_followed_sources(subscription, (), frozenset())

    @override
    async def _check_subscriptions(self) -> None:
        if time.monotonic() <= self._next_follow_check_time:
            return
        for batch in batched(list(self._subscriptions), MAX_BATCH_SIZE, strict=False):
            viewers = await self._hydrator.sync_caches({subscription.viewer_id for subscription in batch})
            for subscription in batch:
                if not subscription.matches_viewer(viewers[subscription.viewer_id]):
                    subscription.mark_stale()
        self._next_follow_check_time = time.monotonic() + _FOLLOW_CHECK_INTERVAL_SECONDS
