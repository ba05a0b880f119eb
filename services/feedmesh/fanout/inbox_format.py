"""The Redis encoding of an inbox, and of an author's recent entries.

Each is a list whose first element is a block: a nonce, an InboxHeader and sorted 8-byte entry ids. Every later element
is an 8-byte integer that was appended since: an entry id, or the negated id of an author who has switched to pull mode.
A push is therefore one RPUSHX, the header expires with the entries, and sorting is left to readers and to trimming.
"""

import os
import struct
from array import array
from bisect import bisect_left, bisect_right
from collections.abc import Collection, Iterable

from feedmesh.v1.fanout_pb2 import InboxHeader

# The nonce, the header's length in bytes, and the number of sorted entries.
_PREFIX = struct.Struct("<8sII")

encode_element = struct.Struct("<q").pack


def encode_block(header: InboxHeader, entry_ids: list[int], capacity: int) -> bytes:
    """Encodes ascending `entry_ids`. If they exceed `capacity`, it drops the oldest and raises `header.floor`."""
    if len(entry_ids) > capacity:
        header.floor = entry_ids[-capacity - 1]
        entry_ids = entry_ids[-capacity:]
    return _serialize_block(header, array("q", entry_ids).tobytes())


def encode_empty_block() -> bytes:
    """Encodes a block that covers no id range, so that the list receives pushes while MySQL is being read."""
    return _serialize_block(InboxHeader(), b"")


def _serialize_block(header: InboxHeader, entries: bytes) -> bytes:
    serialized_header = header.SerializeToString()
    return _PREFIX.pack(os.urandom(8), len(serialized_header), len(entries) // 8) + serialized_header + entries


class InboxSnapshot:
    """The decoded content of one Redis list at the time of a read."""

    __slots__ = ("appended", "has_current_replication_id", "header", "key", "nonce", "run_id", "sorted_ids")

    def __init__(self, key: bytes, raw: bytes, run_id: str) -> None:
        self.key = key
        self.run_id = run_id
        self.nonce, header_bytes, count = _PREFIX.unpack_from(raw)
        start = _PREFIX.size + header_bytes
        self.header = InboxHeader.FromString(raw[_PREFIX.size : start])
        ids = memoryview(raw)[start:].cast("q")
        self.sorted_ids = ids[:count]
        self.appended = ids[count:].tolist()
        # A restored or promoted Redis server has a new replication id, and may have missed pushes.
        self.has_current_replication_id = self.header.run_id == run_id

    def get_newest_ids(self, above: int, before: int, limit: int) -> list[int]:
        """Returns a superset of the newest `limit` ids in the open interval (`above`, `before`).

        The result is unordered and may contain duplicates.
        """
        end = bisect_left(self.sorted_ids, before)
        entry_ids = self.sorted_ids[max(end - limit, bisect_right(self.sorted_ids, above)) : end].tolist()
        if self.appended:
            entry_ids += [entry_id for entry_id in self.appended if above < entry_id < before]
        return entry_ids

    def get_newly_pulled_authors(self) -> list[int]:
        """Returns the authors who have switched to pull mode since the block was written."""
        return [-number for number in self.appended if number < 0] if self.appended and min(self.appended) < 0 else []

    def encode_merged_block(
        self, capacity: int, added_ids: Iterable[int] = (), removed_ids: Collection[int] = ()
    ) -> bytes:
        """Encodes a block that merges the appended elements and `added_ids` into the sorted ids."""
        header = self.header
        if newly_pulled_ids := self.get_newly_pulled_authors():
            header.pulled_ids[:] = sorted({*header.pulled_ids, *newly_pulled_ids})
            header.policy = 0
        # A dict preserves the nearly sorted order of the ids, so it sorts faster than a set.
        new_ids = sorted(dict.fromkeys((*self.appended, *added_ids)))
        if (
            not removed_ids
            and self.has_current_replication_id
            and new_ids
            and self.sorted_ids
            and new_ids[0] > self.sorted_ids[-1] >= header.floor
        ):
            # Fast path: every new id is above the sorted ids, which therefore need not be decoded.
            entries = memoryview(self.sorted_ids.tobytes() + array("q", new_ids).tobytes()).cast("q")
            if len(entries) > capacity:
                header.floor = entries[-capacity - 1]
            return _serialize_block(header, entries[-capacity:].tobytes())
        ids = sorted({*self.sorted_ids, *new_ids}.difference(removed_ids))
        return encode_block(header, ids[bisect_right(ids, header.floor) :], capacity)
