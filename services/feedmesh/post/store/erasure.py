"""The statements that erase a deleted account's rows, apart from those that deleting and purging its posts issue."""

from collections.abc import Collection

from feedmesh.storage.mysql import Database, QueryExecutor, Transaction
from feedmesh.storage.sql import format_int_list, parse_int_list
from feedmesh.v1.post_pb2 import TOPIC_TAG


async def delete_requests_and_topics(database: Database, user_ids: Collection[int]) -> None:
    id_list = format_int_list(user_ids)
    await database.delete_rows_in_batches(f"post_requests WHERE author_id IN ({id_list})")
    # The subject of a tag row is the tag's hash, which may equal an account's id.
    await database.delete_rows_in_batches(f"post_topics WHERE subject_id IN ({id_list}) AND topic <> {TOPIC_TAG}")


async def find_author_ids(executor: QueryExecutor, user_ids: Collection[int]) -> list[int]:
    """Returns the members of `user_ids` that may have posts: every post write creates a post_authors row."""
    sql = f"SELECT GROUP_CONCAT(author_id) FROM post_authors WHERE author_id IN ({format_int_list(user_ids)})"
    return parse_int_list(await executor.fetch_value(sql))


async def load_unerased_post_ids(executor: QueryExecutor, author_id: int, limit: int) -> set[int]:
    """Returns up to `limit` post ids of `author_id` from each of the three per-author index tables."""
    result_sets = await executor.fetch_result_sets(
        f"SELECT entry_id FROM post_entries WHERE author_id = {author_id} LIMIT {limit};"
        f"SELECT entry_id FROM post_deleted_entries WHERE author_id = {author_id} LIMIT {limit};"
        f"SELECT post_id FROM post_unpurged WHERE author_id = {author_id} LIMIT {limit}"
    )
    return {post_id for rows in result_sets for (post_id,) in rows}


def delete_post_index_rows(transaction: Transaction, author_id: int, post_ids: Collection[int]) -> None:
    id_list = format_int_list(post_ids)
    transaction.queue_statement(f"DELETE FROM post_names WHERE post_id IN ({id_list})")
    transaction.queue_statement(
        f"DELETE FROM post_deleted_entries WHERE author_id = {author_id} AND entry_id IN ({id_list})"
    )


def delete_author_rows(transaction: Transaction, author_id: int) -> None:
    transaction.queue_statement(f"DELETE FROM post_authors WHERE author_id = {author_id}")
    transaction.queue_statement(f"DELETE FROM post_account_states WHERE author_id = {author_id}")
