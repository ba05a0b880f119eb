"""The queue of accounts whose follow requests must be checked against their profiles."""

import random
from collections.abc import Iterable

from feedmesh.relation.edges import (
    REQUESTED_BY,
)
from feedmesh.storage.mysql import Database, QueryExecutor, Transaction
from feedmesh.storage.sql import build_pair_condition, format_int_list


def enqueue_accounts(transaction: Transaction, user_ids: Iterable[int]) -> None:
    rows = [(user_id, random.getrandbits(63)) for user_id in sorted(user_ids)]
    transaction.queue_insert("relation_approval_queue (user_id, token)", rows, "token = VALUES(token)")


async def load_queue_tokens(database: Database, after_user_id: int, limit: int) -> dict[int, int]:
    """Returns the queue token by account id for up to `limit` queued accounts after `after_user_id`."""
    sql = "SELECT user_id, token FROM relation_approval_queue WHERE user_id > %s ORDER BY user_id LIMIT %s"
    return dict(await database.fetch_rows(sql, after_user_id, limit))


async def dequeue_accounts(database: Database, tokens: dict[int, int]) -> None:
    """Dequeues the accounts in `tokens`, except those whose token a later enqueue has replaced."""
    condition = build_pair_condition("user_id", "token", ((user_id, [token]) for user_id, token in tokens.items()))
    await database.fetch_rows(f"DELETE FROM relation_approval_queue WHERE {condition}")


async def load_profile_cursor(database: Database) -> int:
    """Returns the position in the profile change log up to which accounts have been enqueued."""
    return int(await database.fetch_value("SELECT seq FROM relation_profile_cursor WHERE log = 0"))


async def advance_profile_cursor(database: Database, old_cursor: int, new_cursor: int) -> None:
    """Sets the cursor to `new_cursor`, unless another replica has changed it from `old_cursor`."""
    sql = "UPDATE relation_profile_cursor SET seq = %s WHERE log = 0 AND seq = %s"
    await database.fetch_rows(sql, new_cursor, old_cursor)


async def scan_account_ids(database: Database, after_user_id: int, limit: int) -> list[int]:
    sql = "SELECT user_id FROM relation_users WHERE user_id > %s ORDER BY user_id LIMIT %s"
    return [user_id for (user_id,) in await database.fetch_rows(sql, after_user_id, limit)]


async def enqueue_accounts_with_requests(database: Database, user_ids: Iterable[int]) -> None:
    """Enqueues those of `user_ids` that have a pending follow request."""
    rows = await database.fetch_rows(
        "SELECT DISTINCT user_id FROM relation_edges FORCE INDEX (in_order)"
        f" WHERE user_id IN ({format_int_list(user_ids)}) AND kind = {REQUESTED_BY}"
    )

    async def enqueue_rows(transaction: Transaction) -> None:
        enqueue_accounts(transaction, (user_id for (user_id,) in rows))

    if rows:
        await database.run_transaction(enqueue_rows)


async def scan_follow_requests(
    executor: QueryExecutor, user_id: int, after_position: int, limit: int
) -> dict[int, int]:
    """Returns the positions of the pending requests to `user_id` by requester id, oldest first."""
    rows = await executor.fetch_rows(
        f"SELECT other_id, position FROM relation_edges FORCE INDEX (in_order) WHERE user_id = {user_id}"
        f" AND kind = {REQUESTED_BY} AND list_id = 0 AND position > {after_position} ORDER BY position LIMIT {limit}"
    )
    return dict(rows)
