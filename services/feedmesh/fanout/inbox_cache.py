"""Reads, appends to and replaces the inbox and recent-entry lists in Redis."""

from collections.abc import Iterable, Sequence
from itertools import batched

from feedmesh.core.ids import PARTITION_COUNT
from feedmesh.fanout.inbox_format import InboxSnapshot, encode_empty_block
from feedmesh.fanout.policy import DeliveryPolicy
from feedmesh.storage.redis import RedisScripts

# At this batch size, a script blocks Redis for a few milliseconds.
_KEYS_PER_PUSH = 2500
_KEYS_PER_READ = 250
_ELEMENTS_PER_PUSH = 100
_INBOX_KEYS = [b"inbox:{%d}:%%d" % partition for partition in range(PARTITION_COUNT)]


def get_inbox_keys(viewer_ids: Iterable[int]) -> list[bytes]:
    return [_INBOX_KEYS[viewer_id % PARTITION_COUNT] % viewer_id for viewer_id in viewer_ids]


def get_recent_keys(author_ids: Iterable[int]) -> list[bytes]:
    return [b"recent:{%d}:%d" % (author_id % PARTITION_COUNT, author_id) for author_id in author_ids]


class InboxCache:
    def __init__(self, scripts: RedisScripts, policy: DeliveryPolicy) -> None:
        self._scripts = scripts
        self._policy = policy
        # A list is trimmed only after `_max_appended` appends, which amortises the cost of trimming.
        self._max_appended = max(2, policy.settings.inbox_size // 2)

    def get_capacity(self, key: bytes) -> int:
        settings = self._policy.settings
        return settings.inbox_size if key.startswith(b"inbox") else settings.recent_size

    async def read_lists(self, keys: Sequence[bytes], *, refresh_ttl: bool = True) -> list[InboxSnapshot | None]:
        """Returns a snapshot per key, or None for a missing list. `refresh_ttl` resets the TTL of existing lists."""
        return await self._run_read_script(keys, [self._policy.ttl if refresh_ttl else 0])

    async def open_lists(self, keys: Sequence[bytes]) -> list[InboxSnapshot]:
        """Returns a snapshot for each of `keys`, creating any missing list so that it receives every later push."""
        return [
            snapshot
            for snapshot in await self._run_read_script(keys, [self._policy.ttl, encode_empty_block()])
            if snapshot
        ]

    async def replace_blocks(self, blocks: Sequence[tuple[InboxSnapshot, bytes]]) -> None:
        """Replaces the elements in each snapshot with its block, unless the list has since been replaced or lost."""
        for batch in batched(blocks, _KEYS_PER_READ, strict=False):
            args = {snapshot.key: (snapshot.nonce, len(snapshot.appended), block) for snapshot, block in batch}
            await self._scripts.run_script_per_slot("replace", list(args), args_by_key=args)

    async def push_elements(self, keys: Sequence[bytes], elements: Sequence[bytes]) -> None:
        """Appends `elements` to the lists that exist, and trims those that exceed the append limit."""
        for element_batch in batched(elements, _ELEMENTS_PER_PUSH, strict=False):
            args: list[bytes | int] = [self._max_appended, *element_batch]
            for key_batch in batched(keys, max(100, _KEYS_PER_PUSH // len(element_batch)), strict=False):
                results = await self._scripts.run_script_per_slot("push", key_batch, args)
                if oversized_keys := [key for _, slot_keys in results for key in slot_keys]:
                    await self._trim_lists(oversized_keys)

    async def find_cached_accounts(self, keys: Sequence[bytes]) -> set[int]:
        """Returns the account ids of the `keys` that exist."""
        user_ids: set[int] = set()
        for batch in batched(keys, _KEYS_PER_PUSH, strict=False):
            for slot_keys, indexes in await self._scripts.run_script_per_slot("find_existing", batch):
                user_ids.update(int(slot_keys[index].rpartition(b":")[2]) for index in indexes)
        return user_ids

    async def is_empty(self) -> bool:
        """Returns whether no Redis server has any key."""
        results = await self._scripts.run_script_per_slot("count_keys", get_inbox_keys(range(PARTITION_COUNT)))
        return not any(key_count for _, key_count in results)

    async def delete_lists(self, user_ids: Sequence[int]) -> None:
        await self._scripts.run_script_per_slot("delete", get_inbox_keys(user_ids) + get_recent_keys(user_ids))

    async def _trim_lists(self, keys: Sequence[bytes]) -> None:
        snapshots = filter(None, await self.read_lists(keys, refresh_ttl=False))
        await self.replace_blocks(
            [(snapshot, snapshot.encode_merged_block(self.get_capacity(snapshot.key))) for snapshot in snapshots]
        )

    async def _run_read_script(self, keys: Sequence[bytes], args: list[bytes | int]) -> list[InboxSnapshot | None]:
        snapshots: dict[bytes, InboxSnapshot] = {}
        for batch in batched(keys, _KEYS_PER_READ, strict=False):
            for slot_keys, (replication_id, *lists) in await self._scripts.run_script_per_slot("read", batch, args):
                run_id = replication_id[:16].decode()
                snapshots |= {
                    key: InboxSnapshot(key, raw, run_id) for key, raw in zip(slot_keys, lists, strict=True) if raw
                }
        return list(map(snapshots.get, keys))
