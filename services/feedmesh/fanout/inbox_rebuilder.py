"""Rebuilds inboxes and authors' recent-entry lists from MySQL.

A rebuild opens the list so that it receives pushes, then reads MySQL, then replaces only the elements that the list had
when it was opened. Every entry is therefore either in the query result or appended by a concurrent push.
"""

import time
from collections import defaultdict
from collections.abc import Collection, Sequence
from functools import partial

from feedmesh.concurrency.tasks import TaskManager
from feedmesh.fanout.inbox_cache import InboxCache, get_inbox_keys, get_recent_keys
from feedmesh.fanout.inbox_format import InboxSnapshot, encode_block
from feedmesh.fanout.policy import DeliveryPolicy
from feedmesh.fanout.store.fanout_store import FanoutStore
from feedmesh.rpc.mesh import Mesh
from feedmesh.telemetry import tracing
from feedmesh.v1.events_pb2 import POST_CHANGE_KIND_CREATED, PostChange
from feedmesh.v1.fanout_pb2 import InboxHeader
from feedmesh.v1.post_pb2 import EntryRange, LoadAuthorRequest, LoadEntriesRequest
from feedmesh.v1.relation_pb2 import LoadFolloweesRequest

# The entry limit of a rebuild that blocks a request. Later pushes fill the inbox to its capacity.
_INITIAL_DEPTH = 50
# A subscription lease lasts this multiple of `active_seconds`, so that most reads need not renew it.
_LEASE_FACTOR = 1.25


class InboxRebuilder:
    def __init__(
        self, cache: InboxCache, store: FanoutStore, policy: DeliveryPolicy, mesh: Mesh, tasks: TaskManager
    ) -> None:
        self._cache = cache
        self._store = store
        self._policy = policy
        self._mesh = mesh
        self._tasks = tasks

    async def rebuild_inbox(self, viewer_id: int, posts_version: int) -> None:
        """Rebuilds the inbox with up to _INITIAL_DEPTH entries. Concurrent calls for `viewer_id` share one rebuild."""
        depth = min(_INITIAL_DEPTH, self._policy.settings.inbox_size)
        await self._tasks.run_shared_task(
            ("rebuild", viewer_id), partial(self._rebuild_inbox, viewer_id, posts_version, depth)
        )

    def start_full_rebuild(self, viewer_id: int) -> None:
        """Rebuilds an inbox to its capacity in the background. A valid inbox keeps serving reads meanwhile."""

        async def rebuild_at_full_depth() -> None:
            author = await self._mesh.call(LoadAuthorRequest(author_id=viewer_id))
            await self._rebuild_inbox(viewer_id, author.version, self._policy.settings.inbox_size)

        self._tasks.start_task(("rebuild", viewer_id), rebuild_at_full_depth)

    async def add_own_entries(self, viewer_id: int, inbox: InboxSnapshot, posts_version: int) -> None:
        """Adds the entries authored by `viewer_id` to `inbox`, because they must be visible before their delivery."""
        size = self._policy.settings.inbox_size
        (entry_ids,) = await self._load_entry_ids([EntryRange(subject_ids=[viewer_id], limit=size + 1)])
        inbox.header.posts_version = posts_version
        await self._cache.replace_blocks([(inbox, inbox.encode_merged_block(size, added_ids=entry_ids))])

    async def apply_own_changes(self, changes: Sequence[PostChange]) -> None:
        """Applies consecutive `changes` to their authors' inboxes, so that reads need no `add_own_entries`."""
        by_author = defaultdict[int, dict[int, PostChange]](dict)
        for change in changes:
            by_author[change.author_id][change.version] = change
        blocks = []
        for by_version, inbox in zip(
            by_author.values(), await self._cache.read_lists(get_inbox_keys(by_author), refresh_ttl=False), strict=True
        ):
            if inbox and inbox.has_current_replication_id and inbox.header.posts_version + 1 in by_version:
                added = []
                while next_change := by_version.get(inbox.header.posts_version + 1):
                    inbox.header.posts_version = next_change.version
                    added += [next_change.id] if next_change.kind == POST_CHANGE_KIND_CREATED else []
                blocks.append((inbox, inbox.encode_merged_block(self._policy.settings.inbox_size, added_ids=added)))
        await self._cache.replace_blocks(blocks)

    async def fill_recent_lists(self, author_ids: Collection[int]) -> None:
        async def rebuild_lists() -> None:
            size = self._policy.settings.recent_size
            open_snapshots = await self._cache.open_lists(get_recent_keys(author_ids))
            lists = await self._load_entry_ids(
                [EntryRange(subject_ids=[author_id], limit=size + 1) for author_id in author_ids]
            )
            await self._cache.replace_blocks(
                [
                    (snapshot, encode_block(InboxHeader(run_id=snapshot.run_id), entry_ids, size))
                    for snapshot, entry_ids in zip(open_snapshots, lists, strict=True)
                ]
            )

        await self._tasks.run_shared_task(("fill recent", frozenset(author_ids)), rebuild_lists)

    async def remove_entries(self, viewer_id: int, entry_ids: Collection[int]) -> None:
        """Removes deleted entries from the viewer's inbox and from the recent-entry lists that it pulls."""
        (inbox,) = await self._cache.read_lists(get_inbox_keys([viewer_id]), refresh_ttl=False)
        if inbox:
            lists = [inbox, *await self._cache.read_lists(get_recent_keys(inbox.header.pulled_ids), refresh_ttl=False)]
            deleted_ids = set(entry_ids)
            affected_snapshots = [
                snapshot
                for snapshot in lists
                if snapshot and not deleted_ids.isdisjoint((*snapshot.sorted_ids, *snapshot.appended))
            ]
            await self._cache.replace_blocks(
                [
                    (
                        snapshot,
                        snapshot.encode_merged_block(self._cache.get_capacity(snapshot.key), removed_ids=deleted_ids),
                    )
                    for snapshot in affected_snapshots
                ]
            )

    async def _rebuild_inbox(self, viewer_id: int, posts_version: int, depth: int) -> None:
        policy = self._policy
        with tracing.start_span("rebuild inbox"):
            (snapshot,) = await self._cache.open_lists(get_inbox_keys([viewer_id]))
            header = InboxHeader(run_id=snapshot.run_id, posts_version=posts_version, policy=policy.fingerprint)
            with_mutuals = policy.settings.admission == "mutual"
            follows = await self._mesh.call(LoadFolloweesRequest(viewer_id=viewer_id, with_mutuals=with_mutuals))
            header.follows_version = follows.follows_version
            followees = set(follows.followee_ids)
            pulled = followees if policy.strategy == "pull" else set(await self._store.load_transition_ids(followees))
            if subscribed := policy.select_subscriptions(pulled, follows.mutual_ids):
                header.lease_end = int(time.time() + policy.settings.active_seconds * _LEASE_FACTOR) + 1
                await self._store.save_subscriptions(viewer_id, subscribed, header.lease_end)
            pulled = pulled - subscribed
            header.pulled_ids.extend(sorted(pulled))
            (entry_ids,) = await self._load_entry_ids(
                [EntryRange(subject_ids=[viewer_id, *followees - pulled], limit=depth + 1)]
            )
            await self._cache.replace_blocks([(snapshot, encode_block(header, entry_ids, depth))])

    async def _load_entry_ids(self, ranges: Sequence[EntryRange]) -> list[list[int]]:
        """Returns the entry ids of each range in ascending order."""
        response = await self._mesh.call(LoadEntriesRequest(ranges=ranges))
        return [entry_list.entry_ids[::-1] for entry_list in response.lists]
