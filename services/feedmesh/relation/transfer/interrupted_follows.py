"""Follows and requests that an imported block removed or rejected, although they may postdate the unblock.

A block always takes effect when it is loaded, because its removal may never arrive. If the removal arrives and is
older than such a follow, the follow is restored, so that the result does not depend on the order of the rows.
"""

from collections.abc import Container

from feedmesh.relation.edges import (
    BLOCKING,
    FOLLOWING,
    REQUESTED,
    EdgeKey,
)
from feedmesh.relation.store.unit_of_work import RelationUnitOfWork
from feedmesh.storage.change_timestamps import EntityKey
from feedmesh.transfer.batch import ImportConflictResolver


def get_interruptible_edges(user_id: int, other_id: int) -> list[EdgeKey]:
    """Returns the keys of the follows, and then of the requests, between two accounts."""
    pairs = ((user_id, other_id), (other_id, user_id))
    return [(*pair, kind, 0) for kind in (FOLLOWING, REQUESTED) for pair in pairs]


def get_restoration_keys(user_id: int, other_id: int) -> list[EntityKey]:
    """Returns the keys that `restore_follows` reads, except the block from `user_id` to `other_id`."""
    edges = get_interruptible_edges(user_id, other_id)
    interruption_keys = [(*edge, field) for edge in edges for field in ("interrupted", "created_ms")]
    return [(other_id, user_id, BLOCKING, 0), *edges, *interruption_keys]


def record_interruption(resolver: ImportConflictResolver, edge: EdgeKey, edge_timestamp: int, created_ms: int) -> None:
    if edge_timestamp:
        resolver.timestamps[*edge, "interrupted"] = edge_timestamp
        resolver.timestamps[*edge, "created_ms"] = created_ms


def restore_follows(
    unit_of_work: RelationUnitOfWork,
    resolver: ImportConflictResolver,
    stored_edges: Container[EdgeKey],
    user_id: int,
    other_id: int,
    max_follows: int,
) -> None:
    """Restores the interrupted edges between two accounts that are newer than every block and removal."""

    def get_timestamp(key: EntityKey) -> int:
        return max(resolver.stored_timestamps.get(key, 0), resolver.timestamps.get(key, 0))

    blocks = [(user_id, other_id, BLOCKING, 0), (other_id, user_id, BLOCKING, 0)]
    if any(block in stored_edges for block in blocks):
        return
    for edge in get_interruptible_edges(user_id, other_id):
        edge_timestamp, follow = get_timestamp((*edge, "interrupted")), (*edge[:2], FOLLOWING, 0)
        if (
            edge in stored_edges
            or edge_timestamp <= max(map(get_timestamp, blocks))
            or edge_timestamp < get_timestamp(edge)
        ):
            continue
        if edge == follow:
            if unit_of_work.accounts[edge[0]].following_count >= max_follows:
                continue
        elif follow in stored_edges or get_timestamp(follow) >= edge_timestamp:
            continue
        unit_of_work.add_edge(*edge, 0, get_timestamp((*edge, "created_ms")))
        resolver.timestamps[edge] = edge_timestamp
