"""The statements with which a flush or a reconciliation synchronizes counter_totals with counter_marks."""

from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

from feedmesh.storage.mysql import QueryExecutor, Transaction
from feedmesh.storage.sql import (
    FORCE_PRIMARY_INDEX,
    build_pair_condition,
    format_int_list,
    format_int_rows,
    parse_int_list,
)


class MirroredReaction(NamedTuple):
    """A repost, reply or quote, copied from the post service."""

    post_id: int
    member_id: int
    kind_number: int
    value: int
    # The post service's version of the repost, reply or quote. It is stored in the `position` column.
    version: int


class PendingReaction(NamedTuple):
    """A reaction whose `value` differs from the `counted_value` that the post's counters include."""

    post_id: int
    member_id: int
    kind_number: int
    value: int
    counted_value: int


class ReactionGroup(NamedTuple):
    post_id: int
    kind_number: int
    counted_value: int
    row_count: int


def save_mirrored_reactions(transaction: Transaction, reactions: Sequence[MirroredReaction]) -> None:
    """Upserts `reactions`. A stored row with a higher version keeps its value."""
    rows = format_int_rows(map(tuple, reactions))
    transaction.queue_statement(
        f"INSERT INTO counter_marks (post_id, member_id, kind, value, position) VALUES {rows}"
        " ON DUPLICATE KEY UPDATE value = IF(VALUES(position) >= position, VALUES(value), value),"
        " position = GREATEST(position, VALUES(position))"
    )


async def claim_pending_by_post(transaction: Transaction, post_ids: Collection[int]) -> list[PendingReaction]:
    return await _claim_pending_reactions(transaction, f"post_id IN ({format_int_list(post_ids)})")


async def claim_pending_by_member(
    transaction: Transaction, member_ids_by_post: Mapping[int, list[int]]
) -> list[PendingReaction]:
    # On a sharded engine an event can become visible before its reactions. A locking read waits for their commit.
    condition = build_pair_condition("post_id", "member_id", member_ids_by_post.items())
    return await _claim_pending_reactions(transaction, condition, " FOR UPDATE")


async def _claim_pending_reactions(
    transaction: Transaction, condition: str, lock_clause: str = ""
) -> list[PendingReaction]:
    """Returns the pending reactions and records them as counted. The caller must apply them to the counters."""
    rows = await transaction.fetch_rows(
        f"SELECT post_id, member_id, kind, value, counted FROM counter_marks {FORCE_PRIMARY_INDEX}"
        f" WHERE {condition} AND value <> counted{lock_clause}"
    )
    pending = list(map(PendingReaction._make, rows))
    if pending:
        # `counted` becomes the value that was read. A later change of `value` has its own event, and so its own flush.
        counted_rows = format_int_rows((row.post_id, row.member_id, row.kind_number, row.value) for row in pending)
        transaction.queue_statement(
            f"INSERT INTO counter_marks (post_id, member_id, kind, counted) VALUES {counted_rows}"
            " ON DUPLICATE KEY UPDATE counted = VALUES(counted)"
        )
    return pending


async def load_reaction_groups(transaction: Transaction, post_ids: Collection[int]) -> list[ReactionGroup]:
    rows = await transaction.fetch_rows(
        f"SELECT post_id, kind, counted, COUNT(*) FROM counter_marks WHERE post_id IN ({format_int_list(post_ids)})"
        " GROUP BY post_id, kind, counted"
    )
    return list(map(ReactionGroup._make, rows))


async def find_counted_post_ids(executor: QueryExecutor, post_ids: Collection[int]) -> set[int]:
    """Returns the members of `post_ids` that have a reaction row or a counters row."""
    id_list = format_int_list(post_ids)
    ((ids_with_reactions,),), ((ids_with_counters,),) = await executor.fetch_result_sets(
        f"SELECT GROUP_CONCAT(DISTINCT post_id) FROM counter_marks WHERE post_id IN ({id_list});"
        f"SELECT GROUP_CONCAT(post_id) FROM counter_totals WHERE post_id IN ({id_list})"
    )
    return {*parse_int_list(ids_with_reactions), *parse_int_list(ids_with_counters)}
