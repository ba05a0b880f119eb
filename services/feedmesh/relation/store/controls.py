"""Queries and statements on controls: followed tags and keyword filters."""

from collections.abc import Iterable, Sequence

from feedmesh.core.errors import ServiceError
from feedmesh.core.ids import MAX_INT64, get_now_ms
from feedmesh.relation.store.timestamps import build_control_key
from feedmesh.storage.mysql import QueryExecutor, Transaction
from feedmesh.storage.sql import format_int_list
from feedmesh.v1.relation_controls_pb2 import CONTROL_KIND_TAG, Control

MAX_CONTROLS = 100


async def load_controls(executor: QueryExecutor, user_ids: Iterable[int]) -> list[Control]:
    return [control for control, _ in await _select_controls(executor, f"user_id IN ({format_int_list(user_ids)})")]


async def load_control_page(
    executor: QueryExecutor, user_id: int, kind: int, before: int, limit: int
) -> Sequence[tuple[Control, int]]:
    """Returns (control, position) pairs, newest first, below the position `before` unless it is 0."""
    condition = f"user_id = {user_id} AND kind = {kind} AND position < {before or MAX_INT64}"
    return await _select_controls(executor, f"{condition} ORDER BY position DESC LIMIT {limit}")


async def load_control_expiry_times(
    executor: QueryExecutor, user_ids: Iterable[int], kind: int
) -> dict[tuple[int, int], int]:
    """Returns `expires_ms` by (user_id, name hash), including that of expired controls."""
    rows = await executor.fetch_rows(
        "SELECT user_id, name, expires_ms FROM relation_controls"
        f" WHERE user_id IN ({format_int_list(user_ids)}) AND kind = {kind}"
    )
    return {(user_id, name_hash): expires_ms for user_id, name_hash, expires_ms in rows}


async def write_control(transaction: Transaction, control: Control, is_enabled: bool) -> None:
    """Upserts or deletes `control`, and deletes expired controls of its kind. The account must be locked."""
    user_id, name_hash = control.user_id, build_control_key(control).name_hash
    user_condition = f"user_id = {user_id}"
    condition = f"{user_condition} AND kind = {control.kind}"
    transaction.queue_statement(f"DELETE FROM relation_controls WHERE {condition} AND NOT {_build_active_condition()}")
    expiry_times = await load_control_expiry_times(transaction, [user_id], control.kind)
    if expiry_times.get((user_id, name_hash)) == (control.expires_ms if is_enabled else None):
        return
    if (user_id, name_hash) not in expiry_times and len(expiry_times) >= MAX_CONTROLS:
        kind_name = "followed tags" if control.kind == CONTROL_KIND_TAG else "keyword filters"
        raise ServiceError("LIMIT_REACHED", f"an account has at most {MAX_CONTROLS} {kind_name}")
    transaction.queue_statement(
        f"UPDATE relation_users SET controls_version = controls_version + 1 WHERE {user_condition}"
    )
    if is_enabled:
        version = await transaction.fetch_value(f"SELECT controls_version FROM relation_users WHERE {user_condition}")
        transaction.queue_insert(
            "relation_controls (user_id, kind, name, text, expires_ms, position)",
            [(user_id, control.kind, name_hash, control.text, control.expires_ms, version)],
            "expires_ms = VALUES(expires_ms)",
        )
    else:
        transaction.queue_statement(f"DELETE FROM relation_controls WHERE {condition} AND name = {name_hash}")


async def _select_controls(executor: QueryExecutor, condition: str) -> list[tuple[Control, int]]:
    sql = f"SELECT user_id, kind, text, expires_ms, position FROM relation_controls WHERE {_build_active_condition()}"
    return [
        (Control(user_id=user_id, kind=kind, text=text, expires_ms=expires_ms), position)
        for user_id, kind, text, expires_ms, position in await executor.fetch_rows(f"{sql} AND {condition}")
    ]


def _build_active_condition() -> str:
    return f"(expires_ms = 0 OR expires_ms > {get_now_ms()})"
