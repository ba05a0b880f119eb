"""Keeps the discovery tables consistent with posts, profiles and reactions.

An event only identifies the entities to reload, so duplicated and reordered events do not affect the result.
"""

from collections import defaultdict
from collections.abc import Sequence
from itertools import batched

from feedmesh.core.ids import get_now_ms, get_timestamp_ms
from feedmesh.discovery.engagements import (
    ACCOUNT_ENGAGEMENT_KINDS,
    EngagementRecorder,
    build_reaction_engagement,
    iter_post_engagements,
)
from feedmesh.discovery.restricted_accounts import RestrictedAccountReplicator
from feedmesh.discovery.store.engagements import ENGAGEMENT_RETENTION_MS
from feedmesh.discovery.store.recent_posts import RecentPostStore
from feedmesh.discovery.store.tags import TagStore
from feedmesh.events.posts import build_post_change
from feedmesh.reactions.kinds import ReactionKind
from feedmesh.rpc.mesh import Mesh
from feedmesh.v1.counter_pb2 import LoadCountersRequest, LoadReactionsRequest
from feedmesh.v1.discovery_pb2 import ReindexDiscoveryResponse
from feedmesh.v1.events_pb2 import POST_CHANGE_KIND_CREATED, POST_CHANGE_KIND_UPDATED, Event, PostChange
from feedmesh.v1.post_pb2 import LoadPostsRequest, ScanPostsRequest, StoredPost
from feedmesh.visibility.account_lookups import build_lookups

_BATCH_SIZE = 1000
_MAX_REINDEXED_REACTIONS = 10_000  # per post and kind


def count_event_changes(event: Event) -> int:
    return len(event.posts) + len(event.marks) + len(event.user_ids)


class DiscoveryIndexer:
    def __init__(
        self,
        tags: TagStore,
        recent_posts: RecentPostStore,
        engagements: EngagementRecorder,
        restricted_accounts: RestrictedAccountReplicator,
        mesh: Mesh,
    ) -> None:
        self._tags = tags
        self._recent_posts = recent_posts
        self._engagements = engagements
        self._restricted_accounts = restricted_accounts
        self._mesh = mesh

    async def handle_events(self, events: Sequence[Event]) -> None:
        changes = [change for event in events for change in event.posts]
        await self._recent_posts.add_posts(changes)
        changed_post_ids = sorted({change.id for change in changes if _needs_indexing(change)})
        for post_ids in batched(changed_post_ids, _BATCH_SIZE, strict=False):
            await self._index_posts((await self._mesh.call(LoadPostsRequest(ids=post_ids))).posts)
        await self._index_reaction_changes(events)
        changed_user_ids = sorted({user_id for event in events for user_id in event.user_ids})
        for user_ids in batched(changed_user_ids, _BATCH_SIZE, strict=False):
            await self._restricted_accounts.sync_accounts(user_ids)

    async def reindex_batch(self, cursor: int) -> ReindexDiscoveryResponse:
        """Reindexes the posts after the id `cursor`, with their authors and reactions."""
        posts = (await self._mesh.call(ScanPostsRequest(after=cursor, limit=_BATCH_SIZE))).posts
        await self._recent_posts.add_posts([build_post_change(stored, POST_CHANGE_KIND_UPDATED) for stored in posts])
        await self._index_posts(posts)
        await self._restricted_accounts.sync_accounts({stored.post.author_id for stored in posts})
        response = await self._mesh.call(LoadCountersRequest(post_ids=[stored.post.id for stored in posts]))
        for totals in response.totals:
            for kind in ACCOUNT_ENGAGEMENT_KINDS.values():
                if getattr(totals.counters, kind.counter_field):
                    await self._reindex_reactions(kind, totals.post_id, posts)
        next_cursor = posts[-1].post.id if len(posts) == _BATCH_SIZE else 0
        return ReindexDiscoveryResponse(cursor=next_cursor, examined=len(posts))

    async def _index_posts(self, posts: Sequence[StoredPost]) -> None:
        await self._tags.save_tags(posts)
        engagements = [engagement for stored in posts for engagement in iter_post_engagements(stored)]
        await self._engagements.record_engagements(engagements, posts)

    async def _index_reaction_changes(self, events: Sequence[Event]) -> None:
        changed_ms_by_key = {
            (change.user_id, change.post_id, change.kind): get_timestamp_ms(event.id)
            for event in events
            for change in event.marks
            if change.kind in ACCOUNT_ENGAGEMENT_KINDS
        }
        if not changed_ms_by_key:
            return
        post_ids_by_user = defaultdict[int, set[int]](set)
        for user_id, post_id, _ in changed_ms_by_key:
            post_ids_by_user[user_id].add(post_id)
        rows = (await self._mesh.call(LoadCountersRequest(lookups=build_lookups(post_ids_by_user)))).marks
        set_keys = {(row.user_id, row.totals.post_id, row.kind) for row in rows if row.value}
        await self._engagements.record_engagements(
            [
                build_reaction_engagement(*key, changed_ms, key in set_keys)
                for key, changed_ms in changed_ms_by_key.items()
            ]
        )

    async def _reindex_reactions(self, kind: ReactionKind, post_id: int, loaded_posts: Sequence[StoredPost]) -> None:
        request = LoadReactionsRequest(kind=kind.mark_kind, post_id=post_id, limit=_MAX_REINDEXED_REACTIONS)
        reactions = (await self._mesh.call(request)).slice
        engagements = [
            build_reaction_engagement(user_id, post_id, kind.number, get_timestamp_ms(position), is_set=True)
            for user_id, position in zip(reactions.ids, reactions.positions, strict=True)
        ]
        await self._engagements.record_engagements(engagements, loaded_posts)


def _needs_indexing(change: PostChange) -> bool:
    """Whether `change` can affect a tag or an engagement, in which case its post must be loaded."""
    if change.kind != POST_CHANGE_KIND_CREATED or not change.untagged:
        return True
    target_id = change.repost_of_id or change.reply_to_id or change.quote_of_id
    return bool(target_id) and get_timestamp_ms(change.id) > get_now_ms() - ENGAGEMENT_RETENTION_MS
