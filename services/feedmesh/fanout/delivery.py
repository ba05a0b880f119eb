"""Pushes new entries to their followers' inboxes. Every step is idempotent."""

import asyncio
import secrets
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from copy import copy

from feedmesh.events.bus import EventBus, get_lane
from feedmesh.fanout.inbox_cache import InboxCache, get_inbox_keys, get_recent_keys
from feedmesh.fanout.inbox_format import encode_element
from feedmesh.fanout.inbox_rebuilder import InboxRebuilder
from feedmesh.fanout.policy import DeliveryPolicy
from feedmesh.fanout.store.fanout_store import FanoutStore
from feedmesh.rpc.mesh import Mesh
from feedmesh.telemetry import metrics, tracing
from feedmesh.v1.events_pb2 import POST_CHANGE_KIND_CREATED, Event
from feedmesh.v1.fanout_pb2 import Delivery
from feedmesh.v1.post_pb2 import ConfirmDeliveryRequest
from feedmesh.v1.relation_pb2 import Audience, LoadAudiencesRequest, ScanFollowersRequest

# An audience up to this size is delivered by the event handler; a larger one is queued in chunks.
_MAX_INLINE_FOLLOWERS = 1000


def get_work_subject(lane: str) -> str:
    return f"feedmesh.work.fanout.{lane}"


class DeliveryWorker:
    def __init__(
        self,
        cache: InboxCache,
        rebuilder: InboxRebuilder,
        store: FanoutStore,
        policy: DeliveryPolicy,
        bus: EventBus,
        mesh: Mesh,
    ) -> None:
        self._cache = cache
        self._rebuilder = rebuilder
        self._store = store
        self._policy = policy
        self._bus = bus
        self._mesh = mesh
        self._chunk_size = policy.settings.fanout_chunk
        self._max_inline_followers = min(_MAX_INLINE_FOLLOWERS, self._chunk_size)

    async def handle_events(self, events: Sequence[Event], *, bulk: bool) -> None:
        deliveries = defaultdict[int, Delivery](lambda: Delivery(bulk=bulk))
        for event in events:
            for change in event.posts:
                if change.kind == POST_CHANGE_KIND_CREATED:
                    delivery = deliveries[change.author_id]
                    delivery.author_id = change.author_id
                    delivery.entry_ids.append(change.id)
                    delivery.traceparent = delivery.traceparent or event.traceparent
        if not deliveries:
            return
        # Redis is empty until the first read, so an initial import has no inbox to update.
        is_cache_empty = bulk and await self._cache.is_empty()
        # Modes and followers are read after the entries were committed. A rebuild that this delivery does not detect
        # therefore reads the entries from MySQL.
        response, transition_ids = await asyncio.gather(
            self._mesh.call(
                LoadAudiencesRequest(
                    author_ids=deliveries, max_followers=0 if is_cache_empty else self._max_inline_followers
                )
            ),
            self._store.load_transition_ids(deliveries),
        )
        audiences = {author_id: Audience(loaded=True) for author_id in deliveries}
        audiences.update((audience.author_id, audience) for audience in response.audiences)
        await self._update_modes(audiences, transition_ids)
        uncached_author_ids: Collection[int] = ()
        if not bulk:
            await self._rebuilder.apply_own_changes([change for event in events for change in event.posts])
        elif is_cache_empty:
            uncached_author_ids = deliveries.keys() - transition_ids
        else:
            uncached_author_ids = await self._find_uncached_authors(audiences, transition_ids)
        delivered_ids: list[int] = []
        for author_id, delivery in deliveries.items():
            delivery.handover = transition_ids.get(author_id, 0)
            delivery.subscribers = author_id in transition_ids and not delivery.handover
            if author_id in uncached_author_ids or await self._start_delivery(delivery, audiences[author_id]):
                delivered_ids += delivery.entry_ids
        await self._confirm_delivery(delivered_ids)
        metrics.record_delivery_lag(() if bulk else delivered_ids)

    async def handle_chunks(self, deliveries: Sequence[Delivery]) -> None:
        """Delivers one chunk of each delivery, and queues the next chunk for any replica."""
        for delivery in deliveries:
            if await self._deliver_chunk(delivery, self._chunk_size):
                await self._confirm_delivery(delivery.entry_ids)
                metrics.record_delivery_lag(() if delivery.bulk else delivery.entry_ids)

    async def _find_uncached_authors(self, audiences: Mapping[int, Audience], pulled_ids: Collection[int]) -> set[int]:
        """Returns the push-mode authors with no cached list to push to, which is typical during an import."""
        followers_by_author = {
            i: audience.follower_ids[:] for i, audience in audiences.items() if audience.loaded and i not in pulled_ids
        }
        cached_author_ids = await self._cache.find_cached_accounts(get_recent_keys(followers_by_author))
        cached_viewer_ids = await self._cache.find_cached_accounts(
            get_inbox_keys(set().union(*followers_by_author.values()))
        )
        return {
            i
            for i, follower_ids in followers_by_author.items()
            if i not in cached_author_ids and cached_viewer_ids.isdisjoint(follower_ids)
        }

    async def _update_modes(self, audiences: Mapping[int, Audience], transition_ids: dict[int, int]) -> None:
        pulled_ids = {
            author_id
            for author_id, audience in audiences.items()
            if self._policy.should_pull(author_id, audience.followers, is_pulled=author_id in transition_ids)
        }
        if newly_pushed := transition_ids.keys() - pulled_ids:
            await self._store.disable_pull_mode(newly_pushed)
        if newly_pulled := pulled_ids - transition_ids.keys():
            transition_ids.update(await self._store.enable_pull_mode(newly_pulled))
        for author_id in newly_pushed:
            del transition_ids[author_id]

    async def _start_delivery(self, delivery: Delivery, audience: Audience) -> bool:
        """Pushes or queues the first chunk of `delivery`, and returns whether the delivery is complete."""
        entries = list(map(encode_element, delivery.entry_ids))
        recent = get_recent_keys([delivery.author_id])
        if audience.loaded and not (delivery.handover or delivery.subscribers):
            await self._push_elements(delivery, recent + get_inbox_keys(audience.follower_ids[:]), entries)
            return True
        await self._push_elements(delivery, recent, entries)
        delivery.run = secrets.randbits(62)
        if delivery.subscribers or audience.followers <= self._max_inline_followers:
            return await self._deliver_chunk(delivery, self._max_inline_followers)
        await self._queue_chunk(delivery)
        return False

    async def _deliver_chunk(self, delivery: Delivery, limit: int) -> bool:
        author_id = delivery.author_id
        if delivery.subscribers:
            viewer_ids = await self._store.load_subscribers(author_id, delivery.cursor, limit)
            cursor = max(viewer_ids, default=0)
        else:
            followers = await self._mesh.call(
                ScanFollowersRequest(author_id=author_id, after=delivery.cursor, limit=limit)
            )
            viewer_ids, cursor = followers.follower_ids[:], followers.cursor
        # A transition to pull mode reads the followers after the mode was committed, and appends a marker that
        # makes each of their inboxes pull the author.
        elements = [encode_element(-author_id)] if delivery.handover else list(map(encode_element, delivery.entry_ids))
        await self._push_elements(delivery, get_inbox_keys(viewer_ids), elements)
        if len(viewer_ids) == limit:
            next_chunk = copy(delivery)
            next_chunk.cursor = cursor
            await self._queue_chunk(next_chunk)
            return False
        if delivery.handover:
            await self._store.finish_transition(author_id, delivery.handover)
        return True

    async def _push_elements(self, delivery: Delivery, keys: Sequence[bytes], elements: Sequence[bytes]) -> None:
        with tracing.start_span("push to inboxes", delivery.traceparent):
            await self._cache.push_elements(keys, elements)

    async def _queue_chunk(self, delivery: Delivery) -> None:
        message_id = f"delivery.{delivery.run}.{delivery.cursor}"
        await self._bus.publish_message(
            get_work_subject(get_lane(delivery.bulk)), delivery.SerializeToString(), message_id
        )

    async def _confirm_delivery(self, entry_ids: Collection[int]) -> None:
        if entry_ids:
            await self._mesh.call(ConfirmDeliveryRequest(entry_ids=entry_ids))
