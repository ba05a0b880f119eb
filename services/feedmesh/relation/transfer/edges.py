"""Resolves conflicts between imported and stored edges, and writes the result under the accounts' locks."""

import asyncio
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from functools import partial

from feedmesh.core.errors import ServiceError
from feedmesh.relation.edges import (
    BLOCKING,
    FOLLOWING,
    LISTING,
    MUTING,
    REQUESTED,
    EdgeKey,
)
from feedmesh.relation.lists import MAX_MEMBERS, build_member_limit_error
from feedmesh.relation.relationships import build_blocked_error, build_follow_limit_error
from feedmesh.relation.store.edges import EdgeTimes, load_pair_edges
from feedmesh.relation.store.lists import ListRef, load_member_counts
from feedmesh.relation.store.timestamps import (
    CHANGE_TIMESTAMPS,
)
from feedmesh.relation.store.unit_of_work import RelationUnitOfWork
from feedmesh.relation.transfer.interrupted_follows import (
    get_interruptible_edges,
    get_restoration_keys,
    record_interruption,
    restore_follows,
)
from feedmesh.storage.change_timestamps import EntityKey, encode_change_timestamp
from feedmesh.storage.mysql import Transaction
from feedmesh.transfer.batch import ImportBatch, ImportConflictResolver, get_row_timestamp
from feedmesh.v1 import transfer_pb2 as pb

# The row count of the first chunk. Resolving a row takes half as long as storing it, so each chunk can be twice as
# large as the one being stored.
_FIRST_CHUNK_SIZE = 1000

# (row index in the request, row).
type IndexedRow = tuple[int, pb.Row]


def get_latest_edge_rows(batch: ImportBatch, kind: int) -> dict[EdgeKey, IndexedRow]:
    return batch.get_latest_rows(lambda row: (row.user_id, row.target_id, kind, row.list_id if kind == LISTING else 0))


async def write_edges(
    batch: ImportBatch, kind: int, max_follows: int, rows: dict[EdgeKey, IndexedRow], transaction: Transaction
) -> None:
    user_ids = {user_id for edge in rows for user_id in edge[:2]}
    unit_of_work = await RelationUnitOfWork.lock_accounts(transaction, user_ids, is_import=True)
    # Only a block affects incoming follows. For the other kinds, an account without other edges needs no query.
    queried_ids = {
        user_id
        for user_id, account in unit_of_work.accounts.items()
        if (account.version if kind == BLOCKING else not account.has_only_gained_followers())
    }
    stored_edges = await load_pair_edges(transaction, (edge[:2] for edge in rows if edge[0] in queried_ids))
    timestamps = await CHANGE_TIMESTAMPS.load_timestamps(transaction, _build_timestamp_keys(kind, rows, stored_edges))
    resolver = ImportConflictResolver(batch, timestamps)
    member_counts = await load_member_counts(transaction, {edge[0] for edge in rows}) if kind == LISTING else {}
    writer = _EdgeRowWriter(batch, kind, max_follows, unit_of_work, resolver, stored_edges, member_counts)

    def write_last_chunk(chunk: Iterable[tuple[EdgeKey, IndexedRow]]) -> None:
        writer.write_chunk(chunk)
        for pair in sorted(writer.unblocked_pairs):
            restore_follows(unit_of_work, resolver, stored_edges, *pair, max_follows)
        unit_of_work.save_changes()
        CHANGE_TIMESTAMPS.save_timestamps(transaction, resolver.timestamps)

    pending_rows, chunk_size = list(rows.items()), _FIRST_CHUNK_SIZE
    while len(pending_rows) > 2 * chunk_size:
        await _run_during_flush(transaction, partial(writer.write_chunk, pending_rows[:chunk_size]))
        pending_rows, chunk_size = pending_rows[chunk_size:], 2 * chunk_size
    await _run_during_flush(transaction, partial(write_last_chunk, pending_rows))


def _build_timestamp_keys(
    kind: int, rows: Mapping[EdgeKey, IndexedRow], stored_edges: Mapping[EdgeKey, EdgeTimes]
) -> list[EntityKey]:
    keys: list[EntityKey] = [*rows]
    if kind == REQUESTED:
        # A request is also superseded by a later change of the corresponding follow.
        keys += ((user_id, target_id, FOLLOWING, 0) for user_id, target_id, _, _ in rows)
    elif kind == BLOCKING:
        for (user_id, target_id, _, _), (_, row) in rows.items():
            if row.deleted:
                keys += get_restoration_keys(user_id, target_id)
            else:
                keys += (edge for edge in get_interruptible_edges(user_id, target_id) if edge in stored_edges)
    return keys


async def _run_during_flush(transaction: Transaction, queue_statements: Callable[[], None]) -> None:
    """Flushes the queued statements while a thread builds the next ones, which keeps the event loop responsive."""
    flush_task = asyncio.ensure_future(transaction.flush_statements())
    try:
        # Yield, so that the flush dequeues its statements before the thread queues more.
        await asyncio.sleep(0)
        await asyncio.to_thread(queue_statements)
    finally:
        await flush_task


@dataclass(slots=True)
class _EdgeRowWriter:
    """Applies rows of one edge `kind` to `unit_of_work`."""

    batch: ImportBatch
    kind: int
    max_follows: int
    unit_of_work: RelationUnitOfWork
    resolver: ImportConflictResolver
    stored_edges: dict[EdgeKey, EdgeTimes]
    member_counts: dict[ListRef, int]
    unblocked_pairs: set[tuple[int, int]] = field(default_factory=set)

    def write_chunk(self, chunk: Iterable[tuple[EdgeKey, IndexedRow]]) -> None:
        kind, resolver, unit_of_work, stored_edges = self.kind, self.resolver, self.unit_of_work, self.stored_edges
        for edge, (index, row) in chunk:
            user_id, target_id, _, list_id = edge
            created_ms, old_expires_ms = stored_edges.get(edge) or (None, None)
            expires_ms = row.expires_us // 1000 if kind == MUTING else 0
            if kind == REQUESTED and not row.deleted and self._is_superseded_by_follow(row):
                self.batch.superseded_count += created_ms is None
            elif (
                kind in (FOLLOWING, REQUESTED)
                and stored_edges
                and not row.deleted
                and self._is_blocked(user_id, target_id)
            ):
                self._skip_blocked_row(edge, index, row)
            elif not resolver.accept_row(
                edge, row, created_ms, differs=old_expires_ms != (None if row.deleted else expires_ms)
            ):
                continue
            elif row.deleted:
                self._remove_edge(edge, row)
                # Without changed_us, the time at which the block was removed is unknown.
                if kind == BLOCKING and row.changed_us:
                    self.unblocked_pairs.add((min(user_id, target_id), max(user_id, target_id)))
            elif kind == FOLLOWING and unit_of_work.accounts[user_id].following_count >= self.max_follows:
                resolver.reject_row(edge, index, build_follow_limit_error(user_id, self.max_follows))
            elif kind == LISTING and (error := self._reserve_membership(ListRef(user_id, list_id))):
                resolver.reject_row(edge, index, error)
            else:
                if created_ms is not None:
                    unit_of_work.remove_edge(*edge)
                if kind == FOLLOWING and stored_edges:
                    self._remove_edge((user_id, target_id, REQUESTED, 0), row)
                elif kind == BLOCKING:
                    stored_edges[edge] = EdgeTimes(row.created_us // 1000, 0)
                    self._remove_blocked_follows(row)
                unit_of_work.add_edge(*edge, expires_ms, row.created_us // 1000)
        unit_of_work.save_edges()

    def _is_superseded_by_follow(self, row: pb.Row) -> bool:
        follow = row.user_id, row.target_id, FOLLOWING, 0
        return follow in self.stored_edges or self.resolver.stored_timestamps.get(follow, 0) > get_row_timestamp(row)

    def _is_blocked(self, user_id: int, target_id: int) -> bool:
        edges = self.stored_edges
        return (user_id, target_id, BLOCKING, 0) in edges or (target_id, user_id, BLOCKING, 0) in edges

    def _skip_blocked_row(self, edge: EdgeKey, index: int, row: pb.Row) -> None:
        """Counts `row` as superseded if it predates the recorded removal of `edge`, and otherwise rejects it."""
        timestamp = get_row_timestamp(row)
        if 0 < timestamp < self.resolver.stored_timestamps.get(edge, 0):
            self.batch.superseded_count += 1
        else:
            self.batch.reject_row(index, build_blocked_error())
            record_interruption(self.resolver, edge, timestamp, row.created_us // 1000)

    def _remove_edge(self, edge: EdgeKey, row: pb.Row) -> None:
        if self.stored_edges.pop(edge, None):
            self.unit_of_work.remove_edge(*edge)
            # The lowest bit of a change timestamp is 1 for a removal.
            self.resolver.timestamps[edge] = get_row_timestamp(row) | 1

    def _remove_blocked_follows(self, block_row: pb.Row) -> None:
        for edge in get_interruptible_edges(block_row.user_id, block_row.target_id):
            if times := self.stored_edges.get(edge):
                timestamp = max(
                    encode_change_timestamp(times.created_ms * 1000), self.resolver.stored_timestamps.get(edge, 0)
                )
                if timestamp > get_row_timestamp(block_row):
                    record_interruption(self.resolver, edge, timestamp, times.created_ms)
                self._remove_edge(edge, block_row)

    def _reserve_membership(self, list_ref: ListRef) -> ServiceError | None:
        """Increments the member count of `list_ref`, or returns an error if the list is missing or has MAX_MEMBERS."""
        if list_ref not in self.member_counts:
            return ServiceError("LIST_NOT_FOUND", f"account {list_ref.user_id} has no such list")
        if self.member_counts[list_ref] >= MAX_MEMBERS:
            return build_member_limit_error()
        self.member_counts[list_ref] += 1
        return None
