"""Writes the reactions that accounts set, to both counter_user_marks and counter_marks."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from typing import NamedTuple

from feedmesh.storage.change_timestamps import ChangeTimestampStore
from feedmesh.storage.mysql import Transaction
from feedmesh.storage.sql import FORCE_PRIMARY_INDEX, build_pair_condition, format_int_rows, parse_int_list
from feedmesh.v1.events_pb2 import Event, MarkKind

CHANGE_TIMESTAMPS = ChangeTimestampStore("counter")

# (user id, post id, kind number), which is also the entity key in CHANGE_TIMESTAMPS.
type ReactionKey = tuple[int, int, int]


class ReactionUpdate(NamedTuple):
    user_id: int
    post_id: int
    kind_number: int
    # A `value` of 0 clears the reaction.
    value: int

    @property
    def key(self) -> ReactionKey:
        return self.user_id, self.post_id, self.kind_number


class StoredReaction(NamedTuple):
    value: int
    # Orders the lists of reactions, and encodes the time at which the reaction was set. It is 0 while `value` is 0.
    position: int


UNSET_REACTION = StoredReaction(value=0, position=0)


async def lock_reactions(
    transaction: Transaction, sorted_keys: Sequence[ReactionKey]
) -> dict[ReactionKey, StoredReaction]:
    """Locks the accounts of `sorted_keys`, increments their versions, and returns their reactions to those posts."""
    post_ids_by_user = defaultdict(list)
    for user_id, post_id, _ in sorted_keys:
        post_ids_by_user[user_id].append(post_id)
    user_rows = format_int_rows((user_id, 1, max(post_ids)) for user_id, post_ids in post_ids_by_user.items())
    transaction.queue_statement(
        f"INSERT INTO counter_users (user_id, version, highest_marked_id) VALUES {user_rows} ON DUPLICATE KEY UPDATE"
        " version = version + 1, highest_marked_id = GREATEST(highest_marked_id, VALUES(highest_marked_id))"
    )
    rows = await transaction.fetch_rows(
        "SELECT user_id, post_id, kind, value, position FROM counter_user_marks"
        f" {FORCE_PRIMARY_INDEX} WHERE {build_pair_condition('user_id', 'post_id', post_ids_by_user.items())}"
    )
    return {
        (user_id, post_id, kind_number): StoredReaction(value, position)
        for user_id, post_id, kind_number, value, position in rows
    }


def save_reactions(transaction: Transaction, updates: Sequence[ReactionUpdate], positions: Sequence[int]) -> Event:
    """Queues the writes of `updates`, and returns the event that the caller must add to the outbox."""
    rows = format_int_rows(sorted((*update, position) for update, position in zip(updates, positions, strict=True)))
    for table, account_column in (("counter_user_marks", "user_id"), ("counter_marks", "member_id")):
        transaction.queue_statement(
            f"INSERT INTO {table} ({account_column}, post_id, kind, value, position) VALUES {rows}"
            " ON DUPLICATE KEY UPDATE value = VALUES(value), position = VALUES(position)"
        )
    event = Event()
    for update in updates:
        kind = MarkKind.ValueType(update.kind_number)
        event.marks.add(post_id=update.post_id, user_id=update.user_id, kind=kind, set=bool(update.value))
    return event


async def find_used_user_positions(
    transaction: Transaction, kind_number: int, candidates: Iterable[tuple[int, int]]
) -> Collection[tuple[int, int]]:
    """Returns the (user id, position) pairs of `candidates` that a stored reaction occupies."""
    return await _find_used_positions(transaction, "counter_user_marks", "user_id", kind_number, candidates)


async def find_used_post_positions(
    transaction: Transaction, kind_number: int, candidates: Iterable[tuple[int, int]]
) -> Collection[tuple[int, int]]:
    """Returns the (post id, position) pairs of `candidates` that a stored reaction occupies."""
    return await _find_used_positions(transaction, "counter_marks", "post_id", kind_number, candidates)


async def _find_used_positions(
    transaction: Transaction, table: str, id_column: str, kind_number: int, candidates: Iterable[tuple[int, int]]
) -> Collection[tuple[int, int]]:
    positions_by_id = defaultdict(list)
    for owner_id, position in candidates:
        positions_by_id[owner_id].append(position)
    ((owner_ids, positions),) = await transaction.fetch_rows(
        f"SELECT GROUP_CONCAT({id_column}), GROUP_CONCAT(position) FROM {table} FORCE INDEX (in_order)"
        f" WHERE kind = {kind_number} AND {build_pair_condition(id_column, 'position', positions_by_id.items())}"
    )
    return list(zip(parse_int_list(owner_ids), parse_int_list(positions), strict=True))
