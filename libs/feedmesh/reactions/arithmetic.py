"""Applies reactions to a post's Counters.

The counter service uses these functions to flush. The feed service uses them to show a viewer's unflushed reactions.
"""

from collections.abc import Iterable

from feedmesh.reactions.kinds import KINDS_BY_NUMBER
from feedmesh.v1.resources_pb2 import Counters


def add_reaction(counters: Counters, kind_number: int, value: int, count: int = 1) -> None:
    """Adds `count` reactions with this `value` to `counters`. A negative `count` subtracts them."""
    if not value:
        return
    kind = KINDS_BY_NUMBER[kind_number]
    setattr(counters, kind.counter_field, getattr(counters, kind.counter_field) + count)
    if kind.is_poll_vote:
        pad_votes(counters, value.bit_length())
        for option in decode_vote(value):
            counters.poll_votes[option] += count


def replace_reaction(counters: Counters, kind_number: int, counted_value: int, new_value: int) -> None:
    add_reaction(counters, kind_number, counted_value, -1)
    add_reaction(counters, kind_number, new_value)


def pad_votes(counters: Counters, option_count: int) -> None:
    """Extends `counters.poll_votes` with zeros to at least `option_count` elements."""
    counters.poll_votes.extend([0] * (option_count - len(counters.poll_votes)))


def decode_vote(bitmask: int) -> list[int]:
    """Returns the indexes of the poll options whose bits are set in `bitmask`."""
    return [option for option in range(bitmask.bit_length()) if bitmask >> option & 1]


def encode_vote(options: Iterable[int]) -> int:
    """Returns the bitmask of the poll option indexes in `options`."""
    return sum({1 << option for option in options})
