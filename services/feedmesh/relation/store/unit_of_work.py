"""Writes both directions of each edge, and the accounts' versions and counts, in one transaction."""

from collections import defaultdict
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from itertools import batched
from typing import Self

from feedmesh.core.ids import get_now_ms
from feedmesh.relation.edges import (
    FOLLOWED_BY,
    FOLLOWING,
    REQUESTED_BY,
    REVERSE_KINDS,
)
from feedmesh.relation.store.approval_queue import enqueue_accounts
from feedmesh.relation.store.timestamps import (
    CHANGE_TIMESTAMPS,
    build_import_marker_key,
)
from feedmesh.storage.locks import lock_rows
from feedmesh.storage.mysql import Transaction
from feedmesh.storage.sql import (
    FORCE_PRIMARY_INDEX,
    build_pair_condition,
    format_int_rows,
)

# The row limit of one INSERT. A longer statement exceeds the CPU cache while MySQL parses it.
_ROWS_PER_INSERT = 2000


@dataclass(slots=True)
class AccountState:
    """An account's row in relation_users."""

    version: int
    follows_version: int
    follower_count: int
    following_count: int

    def has_only_gained_followers(self) -> bool:
        """Returns whether every edge change added a follower. Each change increments `version`."""
        return self.version == self.follower_count


class RelationUnitOfWork:
    """Edge changes between locked accounts. Callers must add only absent edges, and remove only existing ones."""

    def __init__(self, transaction: Transaction, accounts: dict[int, AccountState], *, is_import: bool) -> None:
        self._transaction = transaction
        self.accounts = accounts
        self._is_import = is_import
        # Rows in the column order of their INSERT statements. They are plain tuples for the import loop.
        self._edge_rows: list[tuple[int, ...]] = []
        self._target_rows: list[tuple[int, int, int]] = []
        # The pending removals: the `other_id` values, keyed by (kind, list_id) and then by `user_id`.
        self._removed_edges = defaultdict[tuple[int, int], defaultdict[int, list[int]]](lambda: defaultdict(list))
        self._changed_ids: set[int] = set()
        self._now_ms = get_now_ms()

    @classmethod
    async def lock_accounts(
        cls, transaction: Transaction, user_ids: Collection[int], *, is_import: bool = False
    ) -> Self:
        """Locks `user_ids` and returns a unit of work. The caller must have verified that the accounts exist."""
        columns = ("version", "follows_version", "followers", "following")
        rows = await lock_rows(transaction, "relation_users", "user_id", columns, user_ids)
        return cls(transaction, {row[0]: AccountState(*row[1:]) for row in rows}, is_import=is_import)

    def add_edge(
        self,
        user_id: int,
        other_id: int,
        kind: int,
        list_id: int = 0,
        expires_ms: int = 0,
        created_ms: int | None = None,
    ) -> None:
        """Adds the edge, and its reverse edge if `kind` has one. `created_ms` defaults to the current time."""
        if created_ms is None:
            created_ms = self._now_ms
        position = self._update_account(user_id, kind, 1)
        self._edge_rows.append((user_id, other_id, kind, list_id, expires_ms, position, created_ms))
        if reverse_kind := REVERSE_KINDS.get(kind):
            position = self._update_account(other_id, reverse_kind, 1)
            self._edge_rows.append((other_id, user_id, reverse_kind, list_id, 0, position, created_ms))
        else:
            self._target_rows.append((other_id, user_id, kind))

    def remove_edge(self, user_id: int, other_id: int, kind: int, list_id: int = 0) -> None:
        self._update_account(user_id, kind, -1)
        self._removed_edges[kind, list_id][user_id].append(other_id)
        if reverse_kind := REVERSE_KINDS.get(kind):
            self._update_account(other_id, reverse_kind, -1)
            self._removed_edges[reverse_kind, list_id][other_id].append(user_id)

    def invalidate_inbox(self, user_id: int) -> None:
        """Increments `follows_version`, so that the inbox is rebuilt although the followees are unchanged."""
        self._update_account(user_id, FOLLOWING, 0)

    def save_edges(self) -> None:
        """Queues the statements for the pending edge changes. `save_changes` must still be called afterwards."""
        self._delete_removed_edges()
        self._edge_rows.sort()
        for rows in batched(self._edge_rows, _ROWS_PER_INSERT, strict=False):
            self._transaction.queue_statement(
                "INSERT INTO relation_edges (user_id, other_id, kind, list_id, expires_ms, position, created_ms)"
                f" VALUES {format_int_rows(rows)}"
            )
        self._transaction.queue_insert("relation_targets (target_id, user_id, kind)", sorted(self._target_rows))
        self._register_follow_requests()
        self._edge_rows, self._target_rows = [], []
        self._removed_edges.clear()

    def save_changes(self) -> bool:
        """Queues the writes of the pending edges and account rows, and returns whether any account changed."""
        self.save_edges()
        if self._changed_ids:
            accounts = ((user_id, self.accounts[user_id]) for user_id in sorted(self._changed_ids))
            rows = format_int_rows(
                (user_id, account.version, account.follows_version, account.follower_count, account.following_count)
                for user_id, account in accounts
            )
            self._transaction.queue_statement(
                f"INSERT INTO relation_users (user_id, version, follows_version, followers, following) VALUES {rows}"
                " ON DUPLICATE KEY UPDATE version = VALUES(version), follows_version = VALUES(follows_version),"
                " followers = VALUES(followers), following = VALUES(following)"
            )
        return bool(self._changed_ids)

    def _delete_removed_edges(self) -> None:
        for (kind, list_id), other_ids in self._removed_edges.items():
            condition = build_pair_condition("user_id", "other_id", other_ids.items())
            self._transaction.queue_statement(
                f"DELETE relation_edges FROM relation_edges {FORCE_PRIMARY_INDEX}"
                f" WHERE {condition} AND kind = {kind} AND list_id = {list_id}"
            )
            if kind not in REVERSE_KINDS:
                condition = build_pair_condition("target_id", "user_id", _group_by_target(other_ids).items())
                self._transaction.queue_statement(f"DELETE FROM relation_targets WHERE {condition} AND kind = {kind}")

    def _register_follow_requests(self) -> None:
        """Enqueues new requests for `FollowRequestApprover`, or marks imported ones so that it skips them."""
        rows = [row for row in self._edge_rows if row[2] == REQUESTED_BY]
        if self._is_import:
            markers = {
                build_import_marker_key(requester_id, target_id): max(self._now_ms, created_ms)
                for target_id, requester_id, *_, created_ms in rows
            }
            CHANGE_TIMESTAMPS.save_timestamps(self._transaction, markers)
        else:
            enqueue_accounts(self._transaction, {target_id for target_id, *_ in rows})

    def _update_account(self, user_id: int, kind: int, delta: int) -> int:
        """Adds `delta` to the account's count for `kind`, if it has one, and returns its incremented version."""
        account = self.accounts[user_id]
        self._changed_ids.add(user_id)
        account.version += 1
        if kind == FOLLOWING:
            account.following_count += delta
            account.follows_version = account.version
        elif kind == FOLLOWED_BY:
            account.follower_count += delta
        return account.version


def _group_by_target(target_ids_by_user: Mapping[int, list[int]]) -> dict[int, list[int]]:
    user_ids_by_target = defaultdict(list)
    for user_id, target_ids in target_ids_by_user.items():
        for target_id in target_ids:
            user_ids_by_target[target_id].append(user_id)
    return user_ids_by_target
