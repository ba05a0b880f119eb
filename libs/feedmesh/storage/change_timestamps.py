"""The time of each entity's last change or removal, so that an import never overwrites a later change."""

import time
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping

from feedmesh.core.ids import hash_name
from feedmesh.storage.mysql import QueryExecutor, Transaction
from feedmesh.storage.sql import build_pair_condition, format_int_list, format_int_rows, parse_int_list

# The id of the account that owns the entity, followed by the values that identify it within that account.
EntityKey = tuple[int | str, ...]


def encode_change_timestamp(changed_us: int, removed: bool = False) -> int:
    """Encodes `changed_us` and `removed` as an integer. A removal sorts after other changes in the same microsecond."""
    return changed_us * 2 + removed


class ChangeTimestampStore:
    """Stores change timestamps by entity. The caller must hold the row lock of each entity's account."""

    def __init__(self, service: str) -> None:
        self._table = f"{service}_stamps"

    async def load_timestamps(self, executor: QueryExecutor, entities: Collection[EntityKey]) -> dict[EntityKey, int]:
        """Returns the encoded timestamp of each of `entities` that has one."""
        # Most accounts in an import have no timestamps, so they are filtered out before any key is hashed.
        user_ids = format_int_list({int(entity[0]) for entity in entities})
        accounts_query = f"SELECT user_id FROM {self._table} WHERE user_id IN ({user_ids}) GROUP BY user_id"
        changed_user_ids = set(
            parse_int_list(await executor.fetch_value(f"SELECT GROUP_CONCAT(user_id) FROM ({accounts_query}) AS run"))
        )
        entities_by_key = {_build_row_key(entity): entity for entity in entities if entity[0] in changed_user_ids}
        hashes_by_user = defaultdict(list)
        if not entities_by_key:
            return {}
        for user_id, entity_hash in entities_by_key:
            hashes_by_user[user_id].append(entity_hash)
        (row,) = await executor.fetch_rows(
            f"SELECT GROUP_CONCAT(user_id), GROUP_CONCAT(fact), GROUP_CONCAT(stamp) FROM {self._table}"
            f" WHERE {build_pair_condition('user_id', 'fact', hashes_by_user.items())}"
        )
        return {
            entities_by_key[user_id, entity_hash]: value
            for user_id, entity_hash, value in zip(*map(parse_int_list, row), strict=True)
        }

    def save_timestamps(self, transaction: Transaction, timestamps: Mapping[EntityKey, int]) -> None:
        if timestamps:
            rows = format_int_rows(sorted((*_build_row_key(entity), value) for entity, value in timestamps.items()))
            transaction.queue_statement(
                f"INSERT INTO {self._table} (user_id, fact, stamp) VALUES {rows}"
                " ON DUPLICATE KEY UPDATE stamp = GREATEST(stamp, VALUES(stamp))"
            )

    def touch_entities(self, transaction: Transaction, entities: Iterable[EntityKey]) -> None:
        """Records the current time for `entities`. An RPC that sets their state calls this even if it is unchanged."""
        self.save_timestamps(
            transaction, dict.fromkeys(entities, encode_change_timestamp(time.time_ns() // 1000, removed=True))
        )


def _build_row_key(entity: EntityKey) -> tuple[int, int]:
    return int(entity[0]), hash_name(" ".join(map(str, entity[1:])))
