"""The statements that delete an account's reactions."""

from collections.abc import Collection

from feedmesh.reactions.kinds import ACCOUNT_KINDS
from feedmesh.storage.mysql import QueryExecutor, Transaction
from feedmesh.storage.sql import format_int_list, parse_int_list

# The post service erases reposts. In a row of a reply or quote, `member_id` is a post id that may equal a user id.
_ERASED_KINDS = format_int_list(kind.number for kind in ACCOUNT_KINDS)


async def find_reacting_user_ids(executor: QueryExecutor, user_ids: Collection[int]) -> list[int]:
    """Returns the members of `user_ids` that may have reactions: every reaction write creates a counter_users row."""
    sql = f"SELECT GROUP_CONCAT(user_id) FROM counter_users WHERE user_id IN ({format_int_list(user_ids)})"
    return parse_int_list(await executor.fetch_value(sql))


async def lock_reacted_post_ids(transaction: Transaction, user_id: int, limit: int) -> set[int]:
    """Locks the counter_users row of `user_id`, and returns the post ids of up to `limit` of its reactions."""
    transaction.queue_insert("counter_users (user_id)", [(user_id,)], "version = version + 1")
    rows = await transaction.fetch_rows(
        f"SELECT post_id FROM counter_user_marks WHERE user_id = {user_id} LIMIT {limit}"
    )
    return {post_id for (post_id,) in rows}


def delete_user_row(transaction: Transaction, user_id: int) -> None:
    transaction.queue_statement(f"DELETE FROM counter_users WHERE user_id = {user_id}")


def delete_user_reactions(transaction: Transaction, user_id: int, post_ids: Collection[int]) -> None:
    transaction.queue_statement(
        f"DELETE FROM counter_user_marks WHERE user_id = {user_id} AND post_id IN ({format_int_list(post_ids)})"
    )


def clear_post_reactions(transaction: Transaction, user_id: int, post_ids: Collection[int]) -> None:
    transaction.queue_statement(f"UPDATE counter_marks SET value = 0 WHERE {_build_condition(user_id, post_ids)}")


def delete_post_reactions(transaction: Transaction, user_id: int, post_ids: Collection[int]) -> None:
    transaction.queue_statement(f"DELETE FROM counter_marks WHERE {_build_condition(user_id, post_ids)}")


def _build_condition(user_id: int, post_ids: Collection[int]) -> str:
    return f"post_id IN ({format_int_list(post_ids)}) AND member_id = {user_id} AND kind IN ({_ERASED_KINDS})"
