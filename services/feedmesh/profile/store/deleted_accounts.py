"""Tombstones of deleted accounts, whose ids are never reused."""

from collections.abc import Iterable

from feedmesh.profile.store.barred_ids import add_deleted_digests
from feedmesh.profile.store.digests import compute_local_digest
from feedmesh.storage.mysql import QueryExecutor, Transaction
from feedmesh.storage.sql import format_int_list, parse_int_list
from feedmesh.v1.resources_pb2 import Profile


async def add_tombstone(transaction: Transaction, profile: Profile) -> None:
    """Prevents the reuse of `profile.user_id`, and the creation of an account with its external id by an import."""
    if profile.user_id:
        transaction.queue_insert("profile_deleted (user_id)", [(profile.user_id,)])
    if profile.external_id:
        add_deleted_digests(transaction, [await compute_local_digest(transaction, profile.external_id)])


async def lock_tombstone(transaction: Transaction, user_id: int) -> None:
    await transaction.fetch_rows("SELECT 1 FROM profile_deleted WHERE user_id = %s FOR UPDATE", user_id)


async def find_deleted_ids(executor: QueryExecutor, user_ids: Iterable[int]) -> set[int]:
    sql = f"SELECT GROUP_CONCAT(user_id) FROM profile_deleted WHERE user_id IN ({format_int_list(user_ids)})"
    return set(parse_int_list(await executor.fetch_value(sql)))


async def scan_deleted_ids(executor: QueryExecutor, after_user_id: int, limit: int) -> list[int]:
    sql = "SELECT user_id FROM profile_deleted WHERE user_id > %s ORDER BY user_id LIMIT %s"
    return [user_id for (user_id,) in await executor.fetch_rows(sql, after_user_id, limit)]
