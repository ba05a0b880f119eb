"""Placeholders: accounts that an import created because a row of another kind referred to them.

An account stops being a placeholder when its profile is written by an RPC or by a profile row.
"""

from collections.abc import Collection, Iterable

from feedmesh.storage.mysql import QueryExecutor, Transaction
from feedmesh.storage.sql import format_int_list, parse_int_list


async def find_placeholders(executor: QueryExecutor, user_ids: Iterable[int]) -> set[int]:
    sql = f"SELECT GROUP_CONCAT(user_id) FROM profile_placeholders WHERE user_id IN ({format_int_list(user_ids)})"
    return set(parse_int_list(await executor.fetch_value(sql)))


def add_placeholders(transaction: Transaction, user_ids: Iterable[int]) -> None:
    transaction.queue_insert("profile_placeholders (user_id)", [(user_id,) for user_id in sorted(user_ids)])


def delete_placeholders(transaction: Transaction, user_ids: Collection[int]) -> None:
    if user_ids:
        transaction.queue_statement(f"DELETE FROM profile_placeholders WHERE user_id IN ({format_int_list(user_ids)})")
