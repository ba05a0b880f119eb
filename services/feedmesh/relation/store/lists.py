"""Queries and statements on lists. A membership is an edge of the kind LISTING."""

from collections.abc import Collection, Mapping
from typing import NamedTuple

from feedmesh.relation.edges import LISTING
from feedmesh.storage.mysql import QueryExecutor, Transaction
from feedmesh.storage.sql import format_int_list, parse_int_list
from feedmesh.v1.relation_pb2 import AccountList


class ListRef(NamedTuple):
    user_id: int
    list_id: int


async def load_lists(executor: QueryExecutor, user_id: int) -> list[AccountList]:
    """Returns the lists in descending order of id."""
    sql = "SELECT list_id, name FROM relation_lists WHERE user_id = %s ORDER BY list_id DESC"
    return [AccountList(id=list_id, name=name.decode()) for list_id, name in await executor.fetch_rows(sql, user_id)]


async def load_list_names(executor: QueryExecutor, user_ids: Collection[int]) -> dict[ListRef, str]:
    sql = f"SELECT user_id, list_id, name FROM relation_lists WHERE user_id IN ({format_int_list(user_ids)})"
    return {ListRef(user_id, list_id): name.decode() for user_id, list_id, name in await executor.fetch_rows(sql)}


async def load_member_ids(executor: QueryExecutor, user_id: int, list_id: int) -> set[int]:
    sql = "SELECT GROUP_CONCAT(other_id) FROM relation_edges WHERE user_id = %s AND kind = %s AND list_id = %s"
    return set(parse_int_list(await executor.fetch_value(sql, user_id, LISTING, list_id)))


async def load_member_counts(executor: QueryExecutor, user_ids: Collection[int]) -> dict[ListRef, int]:
    """Returns the member count of every list of `user_ids`, including empty lists."""
    empty_counts = dict.fromkeys(await load_list_names(executor, user_ids), 0)
    rows = await executor.fetch_rows(
        f"SELECT user_id, list_id, COUNT(*) FROM relation_edges WHERE user_id IN ({format_int_list(user_ids)})"
        f" AND kind = {LISTING} GROUP BY user_id, list_id"
    )
    return empty_counts | {ListRef(user_id, list_id): member_count for user_id, list_id, member_count in rows}


def insert_list(transaction: Transaction, user_id: int, account_list: AccountList) -> None:
    transaction.queue_insert("relation_lists (user_id, list_id, name)", [(user_id, account_list.id, account_list.name)])


def upsert_lists(transaction: Transaction, names: Mapping[ListRef, str]) -> None:
    rows = [(*list_ref, name.encode()) for list_ref, name in names.items()]
    transaction.queue_insert("relation_lists (user_id, list_id, name)", rows, "name = VALUES(name)")


def delete_list(transaction: Transaction, user_id: int, list_id: int) -> None:
    transaction.queue_statement("DELETE FROM relation_lists WHERE user_id = %s AND list_id = %s", user_id, list_id)
