"""The tables of external ids that are barred: from imports after a deletion, or from every write by a ban."""

import time
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from typing import NamedTuple

from feedmesh.profile.store.digests import Digest, compute_all_digests
from feedmesh.storage.mysql import QueryExecutor, Transaction
from feedmesh.storage.sql import format_int_list


class BarredDigest(NamedTuple):
    """A deleted external id (`user_id` and `banned_us` are 0), or a ban."""

    digest: int
    user_id: int
    key_id: int
    banned_us: int


def add_deleted_digests(transaction: Transaction, digests: Sequence[Digest]) -> None:
    rows = sorted(map(tuple, digests))
    transaction.queue_insert("profile_deleted_external_ids (digest, key_id)", rows, "key_id = key_id")


async def find_deleted_external_ids(executor: QueryExecutor, external_ids: Collection[str]) -> set[str]:
    if not external_ids:
        return set()
    digests = await compute_all_digests(executor, external_ids)
    rows = await executor.fetch_rows(
        f"SELECT digest FROM profile_deleted_external_ids WHERE digest IN ({format_int_list(digests)})"
    )
    return {digests[digest] for (digest,) in rows}


def add_ban(transaction: Transaction, digest: Digest, user_id: int, banned_us: int | None = None) -> None:
    """Queues the insert of a ban on `digest` for `user_id`. `banned_us` defaults to the current time."""
    row = (*digest, user_id, time.time_ns() // 1000 if banned_us is None else banned_us)
    transaction.queue_insert("profile_bans (digest, key_id, user_id, banned_us)", [row], "key_id = key_id")


def delete_bans(transaction: Transaction, user_id: int) -> None:
    transaction.queue_statement("DELETE FROM profile_bans WHERE user_id = %s", user_id)


async def load_bans(executor: QueryExecutor, external_ids: Collection[str]) -> defaultdict[str, set[int]]:
    """Maps each banned external id to the suspended accounts that had it."""
    bans = defaultdict[str, set[int]](set)
    if external_ids:
        digests = await compute_all_digests(executor, external_ids)
        sql = f"SELECT digest, user_id FROM profile_bans WHERE digest IN ({format_int_list(digests)})"
        for digest, user_id in await executor.fetch_rows(sql):
            bans[digests[digest]].add(user_id)
    return bans


async def find_banned_accounts(executor: QueryExecutor, user_ids: Iterable[int]) -> set[int]:
    rows = await executor.fetch_rows(f"SELECT user_id FROM profile_bans WHERE user_id IN ({format_int_list(user_ids)})")
    return {user_id for (user_id,) in rows}


async def find_stored_digests(executor: QueryExecutor, digests: Iterable[int]) -> set[tuple[int, int]]:
    """Returns the stored (digest, user_id) pairs among `digests`; user_id is 0 for a deleted external id."""
    digest_list = format_int_list(digests)
    deleted_rows, ban_rows = await executor.fetch_result_sets(
        f"SELECT digest, 0 FROM profile_deleted_external_ids WHERE digest IN ({digest_list});"
        f"SELECT digest, user_id FROM profile_bans WHERE digest IN ({digest_list})"
    )
    return {*deleted_rows, *ban_rows}


async def scan_deleted_digests(executor: QueryExecutor, after_digest: int, limit: int) -> list[BarredDigest]:
    rows = await executor.fetch_rows(
        "SELECT digest, 0, key_id, 0 FROM profile_deleted_external_ids"
        f" WHERE digest > {after_digest} ORDER BY digest LIMIT {limit}"
    )
    return [BarredDigest(*row) for row in rows]


async def scan_bans(executor: QueryExecutor, after_digest: int, after_user_id: int, limit: int) -> list[BarredDigest]:
    rows = await executor.fetch_rows(
        f"SELECT digest, user_id, key_id, banned_us FROM profile_bans WHERE digest >= {after_digest}"
        f" AND (digest > {after_digest} OR user_id > {after_user_id}) ORDER BY digest, user_id LIMIT {limit}"
    )
    return [BarredDigest(*row) for row in rows]
