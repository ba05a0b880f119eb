"""The home feed as a stream. The pipeline builds every message just before it is sent.

An entry is sent as soon as its event is received, without waiting for fan-out. Events can be lost, so the token's
watermark advances only by a refresh, which runs periodically and whenever events may have been missed.
"""

import asyncio
from array import array
from collections.abc import AsyncGenerator, AsyncIterator, Collection, Mapping
from contextlib import aclosing

from feedmesh.core.errors import UnavailableError
from feedmesh.core.paging import get_window_size
from feedmesh.core.validation import check_id
from feedmesh.feed.hydration.entities import CachedPost, FeedContext
from feedmesh.feed.hydration.hydrator import ViewerSnapshot
from feedmesh.feed.live.subscriptions import HomeStreamRegistry, HomeSubscription, get_followed_tags
from feedmesh.feed.live.window import StreamWindow, WindowEntry, build_window_entry
from feedmesh.feed.pipeline.cursors import ScrollCursor
from feedmesh.feed.pipeline.executor import FeedPipeline
from feedmesh.feed.pipeline.pagination import PaginationState, build_initial_state
from feedmesh.feed.pipeline.read_mask import ENTRY_ID_MASK, ReadMask, parse_read_mask
from feedmesh.feed.pipeline.request import FeedRequest
from feedmesh.feed.pipeline.sources import FixedIdSource, Source
from feedmesh.feed.surfaces import SurfaceDependencies
from feedmesh.feed.surfaces.home import HomeSource
from feedmesh.rpc.mesh import Mesh
from feedmesh.v1 import feed_pb2 as pb
from feedmesh.v1.encoded_pb2 import EncodedUpdate
from feedmesh.v1.feed_live_pb2 import WatchHomeFeedRequest
from feedmesh.v1.relation_pb2 import LoadFolloweesRequest
from feedmesh.visibility.rules import ExclusionReason

_DEFAULT_WINDOW_SIZE = 50
_REFRESH_PAGE_SIZE = 100
# The number of new entries that triggers a refresh, which advances the watermark and so limits the token size.
_ENTRIES_PER_REFRESH = 40
# The watermark lags by about a second, and by more during a large fan-out.
_MIN_REFRESH_DELAY_SECONDS = 1
_MAX_REFRESH_DELAY_SECONDS = 8


class WindowDiff:
    """Applies the home feed's rule for one read, and records how the result differs from the client's entries."""

    def __init__(self, known_entries: Mapping[int, WindowEntry], post_ids: Collection[int] = ()) -> None:
        """`known_entries` are the client's entries to compare. If `post_ids` is given, other posts are excluded."""
        self.known_entries = known_entries
        self._post_ids = post_ids
        # By entry id, every examined entry that is in the home feed.
        self.visible_entries: dict[int, WindowEntry] = {}
        # The posts of known reposts that are no longer in the home feed.
        self.unreposted_post_ids: set[int] = set()

    def get_entry_exclusion(self, context: FeedContext, entry: CachedPost) -> ExclusionReason:
        """Returns the exclusion reason for `entry`; EXCLUSION_MISSING if it is unchanged in `known_entries`."""
        if self._post_ids and (entry.repost_of_id or entry.id) not in self._post_ids:
            return pb.EXCLUSION_MISSING
        known_entry = self.known_entries.get(entry.id)
        if reason := context.get_home_exclusion(entry):
            if known_entry and entry.repost_of_id:
                self.unreposted_post_ids.add(entry.repost_of_id)
            return reason
        current_entry = self.visible_entries[entry.id] = build_window_entry(entry, context)
        return pb.EXCLUSION_MISSING if known_entry and known_entry.digest == current_entry.digest else None


class HomeStream:
    """The state of one WatchHomeFeed call."""

    def __init__(
        self,
        registry: HomeStreamRegistry,
        pipeline: FeedPipeline,
        home_source: Source,
        mesh: Mesh,
        subscription: HomeSubscription,
        window_size: int,
        mask: ReadMask,
    ) -> None:
        self._registry = registry
        self._pipeline = pipeline
        self._home_source = home_source
        self._mesh = mesh
        self._subscription = subscription
        self._mask = mask
        self._window = StreamWindow(registry, subscription, window_size)
        self._unreposted_post_ids: set[int] = set()
        # The viewer's followed tags, while the subscription's authors or tags are out of date; otherwise None.
        self._pending_tags: frozenset[str] | None = None
        self._entries_since_refresh = 0
        self._refresh_delay_seconds = _MIN_REFRESH_DELAY_SECONDS
        self._refresh_timer: asyncio.TimerHandle | None = None

    def close(self) -> None:
        self._window.trim_entries(0)
        if self._refresh_timer:
            self._refresh_timer.cancel()

    async def generate_updates(self, resume_token: str) -> AsyncGenerator[EncodedUpdate]:
        subscription = self._subscription
        yield self._add_resume_token(await self._load_first_update(resume_token))
        while True:
            await subscription.wakeup.wait()
            subscription.wakeup.clear()
            await self._update_subscription()
            is_signalled = subscription.new_entry_ids or subscription.is_stale
            if is_signalled and _has_changes(update := await self._load_signalled_entries()):
                yield self._add_resume_token(update)
            if self._unreposted_post_ids and _has_changes(update := await self._restore_unreposted_posts()):
                yield self._add_resume_token(update)
            if subscription.needs_refresh:
                async for update in self._refresh_feed():
                    if _has_changes(update):
                        yield self._add_resume_token(update)

    async def _load_first_update(self, resume_token: str) -> EncodedUpdate:
        window = self._window
        digest = window.restore_from_token(resume_token) if resume_token else None
        if digest is None:
            await self._initialize_window(has_refresh_token=bool(resume_token))
            return EncodedUpdate()
        self._subscription.is_stale = True
        update = await self._load_signalled_entries()
        if digest == window.digest:
            del update.updated[:]
        return update

    async def _initialize_window(self, *, has_refresh_token: bool) -> None:
        """Fills the window with the newest entries, assuming that the client has them.

        If `has_refresh_token` is true, the entries that the token does not cover are omitted.
        """
        window, read_sequence, diff = self._window, self._registry.change_sequence, WindowDiff({})
        request = self._build_request(self._home_source, diff, window.size)._replace(mask=ENTRY_ID_MASK)
        state = await self._pipeline.fill_page(build_initial_state(request))
        if not has_refresh_token:
            if not state.watermark:
                raise UnavailableError("the fanout service")
            window.advance_watermark(state.watermark)
            window.record_sent_ids(state.entry_ids)
        window.lower_bound_id = state.position - 1 if state.has_more else 0
        for entry_id in state.entry_ids:
            if not window.is_unsent(entry_id):
                window.add_entry(entry_id, diff.visible_entries[entry_id], read_sequence)
        self._detect_follow_change(state.viewer)
        await self._update_subscription()
        if not has_refresh_token:
            # The feed was read above, so the refresh that `_update_subscription` requested can be delayed.
            self._subscription.needs_refresh = False
            self._schedule_refresh()

    async def _load_signalled_entries(self) -> EncodedUpdate:
        """Returns an update for the unsent `new_entry_ids` and, if `is_stale` is set, for the window's entries."""
        subscription, window = self._subscription, self._window
        known_entries = dict(window.entries) if subscription.is_stale else {}
        entry_ids = sorted({*filter(window.is_unsent, subscription.new_entry_ids), *known_entries}, reverse=True)
        subscription.new_entry_ids.clear()
        if not (entry_ids or subscription.is_stale):
            return EncodedUpdate()
        subscription.is_stale = False
        diff = WindowDiff(known_entries)
        request = self._build_request(FixedIdSource(entry_ids), diff, len(entry_ids))
        update, state = await self._load_update(request, diff)
        if state.has_more:
            # The message reached its size limit, so the next one reads the remaining entries.
            subscription.new_entry_ids.update(i for i in entry_ids if i < state.position and i not in known_entries)
            subscription.is_stale |= bool(known_entries)
            subscription.wakeup.set()
        self._entries_since_refresh += len(update.items)
        if self._entries_since_refresh >= _ENTRIES_PER_REFRESH:
            subscription.request_refresh()
        return update

    async def _restore_unreposted_posts(self) -> EncodedUpdate:
        """Returns an update with the newest remaining home feed entry of each post in `_unreposted_post_ids`."""
        post_ids, self._unreposted_post_ids = self._unreposted_post_ids, set()
        diff = WindowDiff({}, post_ids)
        request = self._build_request(self._home_source, diff, len(post_ids))._replace(
            lower_bound_id=self._window.lower_bound_id, skipped_entry_ids=set(self._window.entries)
        )
        # Fan-out may not have delivered the replacement entry yet.
        self._subscription.request_resync()
        update, state = await self._load_update(request, diff)
        if state.has_more and state.items:
            # The message may have reached its size limit, so the next one restores the remaining posts.
            self._unreposted_post_ids |= post_ids.difference(diff.visible_entries[i].post_id for i in state.entry_ids)
            self._subscription.wakeup.set()
        return update

    async def _refresh_feed(self) -> AsyncIterator[EncodedUpdate]:
        """Yields an update per page of entries above `window.watermark`, which advances only with the last page."""
        window, start, has_more = self._window, ScrollCursor(), True
        next_watermark: int | None = None
        self._subscription.needs_refresh, self._entries_since_refresh = False, 0
        while has_more:
            diff = WindowDiff({})
            request = self._build_request(self._home_source, diff, _REFRESH_PAGE_SIZE)._replace(
                start=start, lower_bound_id=window.watermark, skipped_entry_ids=window.sent_ids
            )
            update, state = await self._load_update(request, diff)
            # A later page's watermark could cover entries that were delivered after the first page was read.
            if next_watermark is None:
                next_watermark = state.watermark
            if has_more := state.has_more:
                start = state.build_next_cursor()
            else:
                window.advance_watermark(next_watermark)
            yield update
        self._schedule_refresh()

    def _schedule_refresh(self) -> None:
        """Repeats the refresh, with exponential backoff, until the watermark reaches `resync_until_id`."""
        if self._refresh_timer:
            self._refresh_timer.cancel()
        if self._window.watermark >= self._subscription.resync_until_id:
            self._refresh_delay_seconds = _MIN_REFRESH_DELAY_SECONDS
            return
        # Timers fire on whole seconds, so that the pipeline batches the refreshes of many streams.
        loop = asyncio.get_running_loop()
        refresh_time = int(loop.time()) + self._refresh_delay_seconds + 1
        self._refresh_timer = loop.call_at(refresh_time, self._subscription.request_refresh)
        self._refresh_delay_seconds = min(2 * self._refresh_delay_seconds, _MAX_REFRESH_DELAY_SECONDS)

    def _build_request(self, source: Source, diff: WindowDiff, page_size: int) -> FeedRequest:
        viewer_id = self._subscription.viewer_id
        return FeedRequest(source, diff.get_entry_exclusion, viewer_id, page_size, self._mask, rule_excludes_muted=True)

    async def _load_update(self, request: FeedRequest, diff: WindowDiff) -> tuple[EncodedUpdate, PaginationState]:
        """Reads `request`, whose rule is that of `diff`, and applies the result to the window."""
        window, read_sequence = self._window, self._registry.change_sequence
        items, state = await self._pipeline.load_page(request)
        update = EncodedUpdate(degraded=state.degraded)
        removed_ids = [entry_id for entry_id in diff.known_entries if entry_id not in diff.visible_entries]
        for entry_id in removed_ids:
            window.remove_entry(entry_id)
        sent_ids = []
        for entry_id, item in zip(state.entry_ids, items, strict=True):
            entry = diff.visible_entries[entry_id]
            # The home feed has each post once, at its newest entry.
            existing_id = window.entry_id_by_post.get(entry.post_id, entry_id)
            if existing_id < entry_id:
                window.remove_entry(existing_id)
                removed_ids.append(existing_id)
            if existing_id <= entry_id:
                (update.updated if entry_id in diff.known_entries else update.items).append(item)
                window.add_entry(entry_id, entry, read_sequence)
                sent_ids.append(entry_id)
        update.removed_entry_ids.extend(removed_ids)
        window.record_sent_ids(sent_ids)
        window.sent_ids.difference_update(removed_ids)
        window.trim_entries(window.size)
        if diff.unreposted_post_ids:
            self._unreposted_post_ids |= diff.unreposted_post_ids
            self._subscription.wakeup.set()
        self._detect_follow_change(state.viewer)
        return update, state

    def _detect_follow_change(self, viewer: ViewerSnapshot | None) -> None:
        if viewer and not self._subscription.matches_viewer(viewer):
            self._pending_tags = get_followed_tags(viewer)
            self._subscription.wakeup.set()

    async def _update_subscription(self) -> None:
        """Subscribes to the viewer's current followees and tags, if a read has detected that they changed."""
        if self._pending_tags is None:
            return
        subscription = self._subscription
        follows = await self._mesh.call(LoadFolloweesRequest(viewer_id=subscription.viewer_id))
        author_ids = array("q", (subscription.viewer_id, *follows.followee_ids))
        self._registry.set_followed_sources(subscription, author_ids, self._pending_tags)
        subscription.follows_version, self._pending_tags = follows.follows_version, None
        subscription.request_resync()

    def _add_resume_token(self, update: EncodedUpdate) -> EncodedUpdate:
        update.resume_token = self._window.build_resume_token()
        return update


def _has_changes(update: EncodedUpdate) -> bool:
    return bool(update.items or update.updated or update.removed_entry_ids)


class LiveServicer:
    def __init__(self, registry: HomeStreamRegistry, dependencies: SurfaceDependencies) -> None:
        self._registry = registry
        self._pipeline = dependencies.pipeline
        self._mesh = dependencies.mesh
        self._home_source = HomeSource(dependencies.mesh, dependencies.tasks)

    async def watch_home_feed(self, request: WatchHomeFeedRequest) -> AsyncGenerator[EncodedUpdate]:
        viewer_id, mask = check_id(request.viewer_id, "viewer_id"), parse_read_mask(request.read_mask)
        window_size = get_window_size(request.window, _DEFAULT_WINDOW_SIZE)
        with self._registry.register_stream(HomeSubscription(viewer_id)) as subscription:
            stream = HomeStream(
                self._registry, self._pipeline, self._home_source, self._mesh, subscription, window_size, mask
            )
            try:
                async with aclosing(stream.generate_updates(request.resume_token)) as updates:
                    async for update in updates:
                        yield update
            finally:
                stream.close()
