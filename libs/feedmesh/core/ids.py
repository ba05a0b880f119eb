"""The 63 bits of an id, from most to least significant.

41  milliseconds since 2000-01-01 UTC, which overflow in 2069
 1  set for an imported post
15  a leased worker number (8) and a sequence number within the millisecond (7); for an import, any unused value
 6  the owner's id modulo 64, so that a post is in the same partition as its author; round-robin for an account
"""

import time
from hashlib import blake2b

EPOCH_MS = 946_684_800_000
MAX_INT64 = 2**63 - 1
PARTITION_COUNT = 64
SERIAL_COUNT = 1 << 15
_TIME_SHIFT = 22
_IMPORTED = 1 << 21


def get_now_ms() -> int:
    return time.time_ns() // 1_000_000


def compose_id(unix_ms: int, serial: int, owner_id: int, *, imported: bool = False) -> int:
    return get_first_id_at(unix_ms) | imported * _IMPORTED | serial * PARTITION_COUNT | owner_id % PARTITION_COUNT


def get_first_id_at(unix_ms: int) -> int:
    return (unix_ms - EPOCH_MS) << _TIME_SHIFT


def get_timestamp_ms(entity_id: int) -> int:
    return (entity_id >> _TIME_SHIFT) + EPOCH_MS


def hash_name(name: str) -> int:
    """Returns a 63-bit hash that represents `name`, such as a normalised tag, in an index key."""
    return int.from_bytes(blake2b(name.encode(), digest_size=8).digest()) >> 1
