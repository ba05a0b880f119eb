"""Entity caches. Every read first validates them against the owning service, so a stale entity is never served.

They use plain dictionaries because `cachetools` implements lookups in Python, which makes every cache hit slower.
"""

from collections.abc import Callable, Iterable, Mapping
from itertools import islice
from typing import NamedTuple, Never, Protocol

from feedmesh.v1.sync_pb2 import Changes

_MAX_MIN_VERSION_COUNT = 100_000
# Approximate sizes of the Python objects, in bytes.
_ENTITY_OVERHEAD_BYTES = 600
_VIEWER_OVERHEAD_BYTES = 400
_VIEWER_ENTRY_BYTES = 80


class CacheMissError(Exception):
    """A cache has no entry for the id in `args[0]`. The caller loads the missing entities and retries."""


class CacheMapping[V](dict[int, V]):
    """A dictionary whose subscript raises CacheMissError for an absent id. A hit runs no Python code."""

    __slots__ = ()

    def __missing__(self, entity_id: int) -> Never:
        raise CacheMissError(entity_id)


class VersionedEntity(Protocol):
    version: int
    wire: bytes


class ChangeLogCache[E: VersionedEntity]:
    """Entities by id, each valid until the owning service's change log lists a newer version. Eviction is FIFO."""

    def __init__(self, max_bytes: int) -> None:
        self.entries = CacheMapping[E]()
        self.cursor = 0
        self._max_bytes = max_bytes
        self._size_bytes = 0
        # By id, the newest version in the change log. A load that was in flight must not store an older version.
        self._min_versions: dict[int, int] = {}
        # Incremented whenever `_min_versions` is cleared, which invalidates every cache fill in flight.
        self._generation = 0

    def apply_changes(self, changes: Changes) -> None:
        if changes.reset:
            self.entries.clear()
            self._size_bytes = self.cursor = 0
        if changes.reset or len(self._min_versions) > _MAX_MIN_VERSION_COUNT:
            self._min_versions.clear()
            self._generation += 1
        for entity_id, version in zip(changes.keys, changes.versions, strict=True):
            self._min_versions[entity_id] = max(version, self._min_versions.get(entity_id, 0))
            if entity_id in self.entries and self.entries[entity_id].version < version:
                self._evict_entry(entity_id)
        self.cursor = max(self.cursor, changes.cursor)

    def get_entries(self, entity_ids: Iterable[int]) -> tuple[dict[int, E], list[int]]:
        """Returns the cached entities by id, and the ids that are not cached."""
        entries, cached_entities, missing_ids = self.entries, {}, []
        for entity_id in entity_ids:
            if entity_id in entries:
                cached_entities[entity_id] = entries[entity_id]
            else:
                missing_ids.append(entity_id)
        return cached_entities, missing_ids

    def begin_cache_fill(self) -> Callable[[Mapping[int, E]], None]:
        """Call before a load. Returns a function that caches the loaded entities, except those changed since."""
        generation = self._generation

        def store_entities(loaded_entities: Mapping[int, E]) -> None:
            if generation != self._generation:
                return
            for entity_id, entity in loaded_entities.items():
                if entity_id not in self.entries and entity.version >= self._min_versions.get(entity_id, 0):
                    self.entries[entity_id] = entity
                    self._size_bytes += _ENTITY_OVERHEAD_BYTES + len(entity.wire)
            while self._size_bytes > self._max_bytes:
                for entity_id in list(islice(self.entries, len(self.entries) // 16 + 1)):
                    self._evict_entry(entity_id)

        return store_entities

    def _evict_entry(self, entity_id: int) -> None:
        self._size_bytes -= _ENTITY_OVERHEAD_BYTES + len(self.entries.pop(entity_id).wire)


class _ViewerPartition[V](NamedTuple):
    version: object
    entries: CacheMapping[V]


class ViewerCache[V]:
    """For each viewer, values by account or post id. They are valid while the viewer's version is unchanged."""

    def __init__(self, max_bytes: int, count_entries: Callable[[dict[int, V]], int] = len) -> None:
        """`count_entries` returns the size of one viewer's values, in units of one id with a small value."""
        self._count_entries = count_entries
        self._partitions: dict[int, _ViewerPartition[V]] = {}
        self._max_bytes = max_bytes
        self._added_bytes = 0

    def get_viewer_entries(self, viewer_id: int, version: object) -> dict[int, V]:
        """Returns the viewer's mutable entries. The caller may add any value that it loads after reading `version`."""
        partition = self._partitions.get(viewer_id)
        if partition is None or partition.version != version:
            self.record_growth(_VIEWER_OVERHEAD_BYTES // _VIEWER_ENTRY_BYTES)
            partition = self._partitions[viewer_id] = _ViewerPartition(version, CacheMapping())
        return partition.entries

    def record_growth(self, entry_count: int) -> None:
        """Records `entry_count` new entries. Eviction scans every viewer, so it runs once per `max_bytes / 4` added."""
        self._added_bytes += entry_count * _VIEWER_ENTRY_BYTES
        if self._added_bytes > self._max_bytes // 4:
            self._added_bytes = 0
            self._evict_oldest_viewers()

    def _evict_oldest_viewers(self) -> None:
        sizes = {
            viewer_id: _VIEWER_OVERHEAD_BYTES + _VIEWER_ENTRY_BYTES * self._count_entries(partition.entries)
            for viewer_id, partition in self._partitions.items()
        }
        excess_bytes = sum(sizes.values()) - self._max_bytes * 3 // 4
        for viewer_id, size_bytes in sizes.items():
            if excess_bytes <= 0:
                break
            del self._partitions[viewer_id]
            excess_bytes -= size_bytes
