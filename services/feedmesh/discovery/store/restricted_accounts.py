"""Stores which accounts are private or suspended."""

from collections.abc import Collection, Mapping

from feedmesh.storage.mysql import Database
from feedmesh.storage.sql import format_int_list, format_int_rows


class RestrictedAccountStore:
    def __init__(self, database: Database) -> None:
        self._database = database

    async def load_accounts(self, user_ids: Collection[int]) -> dict[int, bool]:
        """Maps each restricted account among `user_ids` to whether it is suspended."""
        sql = f"SELECT user_id, suspended FROM discovery_closed WHERE user_id IN ({format_int_list(user_ids)})"
        return {user_id: bool(suspended) for user_id, suspended in await self._database.fetch_rows(sql)}

    async def save_accounts(self, suspended_by_id: Mapping[int, bool]) -> None:
        if rows := sorted((user_id, int(suspended)) for user_id, suspended in suspended_by_id.items()):
            await self._database.fetch_rows(
                f"INSERT INTO discovery_closed (user_id, suspended) VALUES {format_int_rows(rows)}"
                " ON DUPLICATE KEY UPDATE suspended = VALUES(suspended)"
            )

    async def delete_accounts(self, user_ids: Collection[int]) -> None:
        if user_ids:
            await self._database.fetch_rows(
                f"DELETE FROM discovery_closed WHERE user_id IN ({format_int_list(user_ids)})"
            )
