"""Imports batches of reactions and view counts."""

import asyncio
from collections.abc import Mapping
from functools import partial

from feedmesh.core.errors import InvalidFieldError
from feedmesh.core.ids import get_timestamp_ms
from feedmesh.core.validation import check_range
from feedmesh.counter.reaction_writer import MAX_POLL_OPTIONS, get_options_error
from feedmesh.counter.store.counters import lock_counters, save_counters
from feedmesh.counter.store.reactions import (
    CHANGE_TIMESTAMPS,
    UNSET_REACTION,
    ReactionUpdate,
    lock_reactions,
    save_reactions,
)
from feedmesh.counter.transfer.positions import encode_position, resolve_position_collisions
from feedmesh.counter.transfer.row_kinds import REACTIONS_BY_ROW_KIND, ROW_KINDS
from feedmesh.events.outbox import Outbox
from feedmesh.reactions.arithmetic import encode_vote
from feedmesh.reactions.kinds import ReactionKind
from feedmesh.rpc.mesh import Mesh
from feedmesh.storage.changelog import ChangeLog
from feedmesh.storage.mysql import Database, Transaction
from feedmesh.transfer.batch import ImportBatch, ImportConflictResolver, build_reference_error
from feedmesh.v1.post_pb2 import StoredPost
from feedmesh.v1.post_transfer_pb2 import ResolvePostsRequest
from feedmesh.v1.transfer_pb2 import Row, RowBatch, RowOutcome

_MAX_BATCH_ROWS = 10_000
_MAX_VIEW_COUNT = 10**15

type PostsByReference = Mapping[str, StoredPost]


class CounterImporter:
    def __init__(self, database: Database, outbox: Outbox, change_log: ChangeLog, mesh: Mesh) -> None:
        self._database = database
        self._outbox = outbox
        self._change_log = change_log
        self._mesh = mesh
        # Serialises reaction batches, so that each detects position collisions with the previous batches.
        self._position_lock = asyncio.Lock()

    async def import_rows(self, request: RowBatch) -> RowOutcome:
        batch = ImportBatch(request, ROW_KINDS, _MAX_BATCH_ROWS)
        # `kind` is None for a batch of view counts.
        kind = REACTIONS_BY_ROW_KIND.get(batch.kind)
        references = {row.post_reference for row in batch.rows.values()}
        resolved = await self._mesh.call(ResolvePostsRequest(references=references))
        posts = dict(resolved.posts)

        def check_row(row: Row) -> None:
            if row.post_reference not in posts:
                raise build_reference_error(row.post_reference, resolved.ambiguous)
            check_range(row.views, "views", 0, _MAX_VIEW_COUNT)
            if kind and kind.is_poll_vote and not row.deleted:
                _check_vote(row, posts[row.post_reference])

        batch.validate_rows(check_row)
        if kind is None:
            return await batch.commit_rows(self._database.run_transaction, partial(self._store_views, batch, posts))
        await batch.require_accounts(self._mesh, "user_id")
        async with self._position_lock:
            store_reactions = partial(self._store_reactions, kind, batch, posts)
            return await batch.commit_rows(self._database.run_transaction, store_reactions)

    async def _store_reactions(
        self, kind: ReactionKind, batch: ImportBatch, posts: PostsByReference, transaction: Transaction
    ) -> None:
        rows = batch.get_latest_rows(lambda row: (row.user_id, posts[row.post_reference].post.id, kind.number))
        stored_reactions = await lock_reactions(transaction, sorted(rows))
        resolver = ImportConflictResolver(batch, await CHANGE_TIMESTAMPS.load_timestamps(transaction, rows))
        updates, positions = [], []
        for key, (index, row) in rows.items():
            value = 0 if row.deleted else encode_vote(row.options) if kind.is_poll_vote else 1
            stored = stored_reactions.get(key, UNSET_REACTION)
            created_ms = get_timestamp_ms(stored.position) if stored.value else None
            if resolver.accept_row(key, row, created_ms, differs=value != stored.value):
                update = ReactionUpdate(*key, value)
                # A row without a timestamp gets the creation time of its post.
                timestamp_us = row.created_us or row.changed_us or get_timestamp_ms(update.post_id) * 1000
                updates.append(update)
                positions.append(encode_position(timestamp_us, index) if value else 0)
        if updates:
            await resolve_position_collisions(transaction, updates, positions)
            event = save_reactions(transaction, updates, positions)
            self._outbox.add_event(transaction, updates[0].user_id, event, bulk=True)
        CHANGE_TIMESTAMPS.save_timestamps(transaction, resolver.timestamps)

    async def _store_views(self, batch: ImportBatch, posts: PostsByReference, transaction: Transaction) -> None:
        """Stores the maximum of each post's stored and imported view counts, because a view count never decreases."""
        locked = await lock_counters(transaction, {posts[row.post_reference].post.id for row in batch.rows.values()})
        for row in batch.rows.values():
            counters = locked[posts[row.post_reference].post.id].counters
            batch.imported_count += row.views > counters.views
            batch.superseded_count += row.views < counters.views
            counters.views = max(counters.views, row.views)
        await save_counters(transaction, self._change_log, locked)


def _check_vote(row: Row, stored: StoredPost) -> None:
    if not row.options or not 0 <= min(row.options) <= max(row.options) < MAX_POLL_OPTIONS:
        raise InvalidFieldError("options", f"must be one or more of 0 to {MAX_POLL_OPTIONS - 1}")
    # Deletion removes a post's poll, so the options of a vote on a deleted post cannot be validated.
    if not stored.deleted:
        if not stored.post.HasField("poll"):
            raise InvalidFieldError("post_id", "has no poll")
        if error := get_options_error(encode_vote(row.options), stored.post.poll):
            raise error
