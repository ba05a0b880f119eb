"""Erases the edges, lists and controls of deleted accounts, and updates the counts of their neighbours."""

from collections.abc import Sequence
from functools import partial

from feedmesh.relation.store.unit_of_work import RelationUnitOfWork
from feedmesh.storage.mysql import Database, Transaction
from feedmesh.storage.sql import FORCE_PRIMARY_INDEX, format_int_list, parse_int_list

_BATCH_SIZE = 500


async def erase_accounts(database: Database, user_ids: Sequence[int]) -> None:
    # Every change to an account's edges, lists or controls creates its row in relation_users.
    sql = f"SELECT GROUP_CONCAT(user_id) FROM relation_users WHERE user_id IN ({format_int_list(user_ids)})"
    for user_id in parse_int_list(await database.fetch_value(sql)):
        while await database.run_transaction(partial(_erase_batch, user_id)):
            pass


async def _erase_batch(user_id: int, transaction: Transaction) -> bool:
    """Erases one batch of the rows of `user_id`, and returns whether more may remain."""
    neighbour_ids = await _load_neighbour_ids(transaction, user_id)
    unit_of_work = await RelationUnitOfWork.lock_accounts(transaction, {user_id, *neighbour_ids})
    if not neighbour_ids:
        if await _load_neighbour_ids(transaction, user_id):
            return True
        for table in ("relation_lists", "relation_controls", "relation_users"):
            transaction.queue_statement(f"DELETE FROM {table} WHERE user_id = {user_id}")
        return False
    edge_rows, target_rows = await transaction.fetch_result_sets(
        f"SELECT other_id, kind, list_id FROM relation_edges {FORCE_PRIMARY_INDEX}"
        f" WHERE user_id = {user_id} AND other_id IN ({format_int_list(neighbour_ids)});"
        "SELECT user_id, kind FROM relation_targets"
        f" WHERE target_id = {user_id} AND user_id IN ({format_int_list(neighbour_ids)})"
    )
    for other_id, kind, list_id in edge_rows:
        unit_of_work.remove_edge(user_id, other_id, kind, list_id)
    for other_id, kind in target_rows:
        unit_of_work.remove_edge(other_id, user_id, kind)
    unit_of_work.save_changes()
    return True


async def _load_neighbour_ids(transaction: Transaction, user_id: int) -> set[int]:
    result_sets = await transaction.fetch_result_sets(
        f"SELECT other_id FROM relation_edges WHERE user_id = {user_id} ORDER BY other_id LIMIT {_BATCH_SIZE};"
        f"SELECT user_id FROM relation_targets WHERE target_id = {user_id} LIMIT {_BATCH_SIZE}"
    )
    return {other_id for rows in result_sets for (other_id,) in rows}
