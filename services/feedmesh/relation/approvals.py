"""Accepts the follow requests of public accounts.

An account is enqueued by the transaction that stores a request to it, and after each change to its profile, which
is read from the profile change log in MySQL. The later of the two commits triggers a check that reads both.
Events only reduce the latency.

An imported request is never accepted here. Import batches may arrive out of order, so a profile that is stored as
public may have been private when the request was made.
"""

import asyncio
from collections.abc import Collection
from contextlib import suppress
from functools import partial
from itertools import batched

from feedmesh.concurrency.tasks import retry_until_success
from feedmesh.events.bus import EventBus, get_event_subject
from feedmesh.events.outbox import Outbox
from feedmesh.relation.edges import (
    FOLLOWED_BY,
    FOLLOWING,
    REQUESTED,
    REQUESTED_BY,
    build_edge_key,
)
from feedmesh.relation.store import approval_queue
from feedmesh.relation.store.edges import load_pair_edges
from feedmesh.relation.store.timestamps import (
    CHANGE_TIMESTAMPS,
    build_import_marker_key,
)
from feedmesh.relation.store.unit_of_work import RelationUnitOfWork
from feedmesh.rpc.mesh import Mesh
from feedmesh.storage.mysql import Database, Transaction
from feedmesh.v1.events_pb2 import Event
from feedmesh.v1.profile_pb2 import LoadProfilesRequest, SyncProfilesRequest
from feedmesh.visibility.account_lookups import is_placeholder

_ACCOUNT_BATCH_SIZE = 1000
_REQUEST_BATCH_SIZE = 200
_POLL_INTERVAL_SECONDS = 5
# Bounds the time for which a transaction holds its row locks while the profile service does not respond.
_PROFILE_TIMEOUT_SECONDS = 2


class FollowRequestApprover:
    def __init__(self, database: Database, outbox: Outbox, mesh: Mesh, max_follows: int) -> None:
        self._database = database
        self._outbox = outbox
        self._mesh = mesh
        self._max_follows = max_follows
        self._wakeup = asyncio.Event()

    def schedule_processing(self) -> None:
        self._wakeup.set()

    async def subscribe_to_profiles(self, bus: EventBus) -> None:
        async with bus.subscribe_ephemeral(get_event_subject("profile"), lambda _: self.schedule_processing()):
            await asyncio.Future()

    async def process_next_wakeup(self) -> None:
        """Waits for `schedule_processing` or the poll interval, and then processes the queue."""
        with suppress(TimeoutError):
            await asyncio.wait_for(self._wakeup.wait(), _POLL_INTERVAL_SECONDS)
        self._wakeup.clear()
        await self._process_changes()

    async def wait_until_settled(self) -> None:
        """Waits until the requests due so far are accepted, and the resulting events are published."""
        await retry_until_success(self._process_changes)
        await self._outbox.wait_until_published()

    async def _process_changes(self) -> None:
        await self._enqueue_changed_profiles()
        after_user_id = 0
        while tokens := await approval_queue.load_queue_tokens(self._database, after_user_id, _ACCOUNT_BATCH_SIZE):
            for user_id in await self._find_public_accounts(tokens):
                position: int | None = 0
                while position is not None:
                    position = await self._database.run_transaction(partial(self._accept_batch, user_id, position))
            await approval_queue.dequeue_accounts(self._database, tokens)
            after_user_id = max(tokens)

    async def _enqueue_changed_profiles(self) -> None:
        database = self._database
        cursor = await approval_queue.load_profile_cursor(database)
        changes = (await self._mesh.call(SyncProfilesRequest(cursor=cursor))).changes
        if changes.reset:
            after_user_id = 0
            while user_ids := await approval_queue.scan_account_ids(database, after_user_id, _ACCOUNT_BATCH_SIZE):
                await approval_queue.enqueue_accounts_with_requests(database, user_ids)
                after_user_id = user_ids[-1]
        else:
            for changed_ids in batched(sorted(set(changes.keys)), _ACCOUNT_BATCH_SIZE, strict=False):
                await approval_queue.enqueue_accounts_with_requests(database, changed_ids)
        if changes.cursor != cursor:
            await approval_queue.advance_profile_cursor(database, cursor, changes.cursor)

    async def _find_public_accounts(self, user_ids: Collection[int]) -> list[int]:
        """Returns the public accounts among `user_ids`, except placeholders, which an import may still make private."""
        response = await self._mesh.call(LoadProfilesRequest(user_ids=user_ids), timeout=_PROFILE_TIMEOUT_SECONDS)
        return [profile.user_id for profile in response.profiles if not (profile.private or is_placeholder(profile))]

    async def _accept_batch(self, user_id: int, after_position: int, transaction: Transaction) -> int | None:
        """Accepts the oldest requests to `user_id`. Returns the position to continue after, or None at the end."""
        positions = await approval_queue.scan_follow_requests(transaction, user_id, after_position, _REQUEST_BATCH_SIZE)
        if not positions:
            return None
        unit_of_work = await RelationUnitOfWork.lock_accounts(transaction, {user_id, *positions})
        # Checked under the lock, so every request read below was pending while the account was public.
        if not await self._find_public_accounts([user_id]):
            return None
        edges = await load_pair_edges(transaction, ((user_id, requester_id) for requester_id in positions))
        marker_keys = {requester_id: build_import_marker_key(requester_id, user_id) for requester_id in positions}
        import_times = await CHANGE_TIMESTAMPS.load_timestamps(transaction, marker_keys.values())
        event = Event()
        for requester_id, marker_key in marker_keys.items():
            request_key = build_edge_key(requester_id, user_id, REQUESTED)
            if request_key not in edges or edges[request_key].created_ms <= import_times.get(marker_key, -1):
                continue
            unit_of_work.remove_edge(user_id, requester_id, REQUESTED_BY)
            event.edges.add(user_id=user_id, target_id=requester_id)
            if unit_of_work.accounts[requester_id].following_count >= self._max_follows:
                CHANGE_TIMESTAMPS.touch_entities(transaction, [request_key])
                continue
            unit_of_work.add_edge(user_id, requester_id, FOLLOWED_BY)
            if build_edge_key(user_id, requester_id, FOLLOWING) in edges:
                # Inbox admission can depend on whether a follow is mutual.
                unit_of_work.invalidate_inbox(user_id)
        if unit_of_work.save_changes():
            self._outbox.add_event(transaction, user_id, event)
        return max(positions.values())
