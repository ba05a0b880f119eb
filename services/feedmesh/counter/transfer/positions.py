"""Converts between the times of transferred reactions and their list positions, which have the layout of ids."""

import random
from collections.abc import Sequence

from feedmesh.core.ids import get_first_id_at, get_timestamp_ms
from feedmesh.counter.store.reactions import ReactionUpdate, find_used_post_positions, find_used_user_positions
from feedmesh.storage.mysql import Transaction

_POSITIONS_PER_US = (get_first_id_at(1) - get_first_id_at(0)) // 1000


def encode_position(timestamp_us: int, row_index: int) -> int:
    """Returns the list position for `timestamp_us`. `row_index` disambiguates rows with equal timestamps."""
    ms, us = divmod(timestamp_us, 1000)
    return get_first_id_at(ms) + us * _POSITIONS_PER_US + row_index % (_POSITIONS_PER_US - 1) + 1


def decode_position(position: int) -> int:
    """Returns the time of `position` in Unix microseconds."""
    ms = get_timestamp_ms(position)
    return ms * 1000 + min(999, (position - get_first_id_at(ms)) // _POSITIONS_PER_US)


async def resolve_position_collisions(
    transaction: Transaction, updates: Sequence[ReactionUpdate], positions: list[int]
) -> None:
    """Increments elements of `positions` until each non-zero one is unique for its account and for its post.

    Lists are paged by position, so a duplicate would be skipped. All `updates` have the same kind.
    """
    kind_number = updates[0].kind_number
    pending_indexes = [index for index, position in enumerate(positions) if position]
    used_by_users, used_by_posts = set[tuple[int, int]](), set[tuple[int, int]]()
    max_increment = _POSITIONS_PER_US
    while pending_indexes:
        user_keys = [(updates[index].user_id, positions[index]) for index in pending_indexes]
        post_keys = [(updates[index].post_id, positions[index]) for index in pending_indexes]
        used_by_users.update(await find_used_user_positions(transaction, kind_number, user_keys))
        used_by_posts.update(await find_used_post_positions(transaction, kind_number, post_keys))
        colliding_indexes = []
        for index, user_key, post_key in zip(pending_indexes, user_keys, post_keys, strict=True):
            if user_key in used_by_users or post_key in used_by_posts:
                positions[index] += random.randint(1, max_increment)
                colliding_indexes.append(index)
            else:
                used_by_users.add(user_key)
                used_by_posts.add(post_key)
        pending_indexes, max_increment = colliding_indexes, max_increment * 16
