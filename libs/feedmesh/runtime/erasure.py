"""Erases a service's data for deleted accounts. It polls the profile service, so it does not depend on events."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from functools import partial

from feedmesh.concurrency.tasks import retry_until_success
from feedmesh.rpc.mesh import Mesh
from feedmesh.storage.mysql import Database
from feedmesh.storage.sql import format_int_list
from feedmesh.v1.profile_deletion_pb2 import ConfirmErasuresRequest, LoadErasuresRequest

# Deletes the data of the given account ids in short transactions. Any replica may call it repeatedly, at increasing
# intervals, so it need not block concurrent writes, and should have a low cost when no data remains.
Eraser = Callable[[Sequence[int]], Awaitable[object]]


class AccountErasureWorker:
    def __init__(self, service: str, mesh: Mesh) -> None:
        self.erasers: list[Eraser] = []
        self._service = service
        self._mesh = mesh
        self._lock = asyncio.Lock()

    async def erase_accounts(self, *, recent: bool = False) -> None:
        request = LoadErasuresRequest(service=self._service, recent=recent)
        while (response := await self._mesh.call(request)).user_ids:
            async with self._lock:
                for erase in self.erasers:
                    await erase(response.user_ids[:])
            await self._mesh.call(
                ConfirmErasuresRequest(service=self._service, user_ids=response.user_ids, loaded_ms=response.loaded_ms)
            )
            request.after = response.user_ids[-1]

    async def wait_until_erased(self) -> None:
        await retry_until_success(partial(self.erase_accounts, recent=True))


def create_row_eraser(database: Database, *columns: str) -> Eraser:
    """Returns an eraser for the rows that have a deleted account's id in any of `columns`.

    Each element has the form `table.column`, and must be the first column of an index.
    """

    async def erase_rows(user_ids: Sequence[int]) -> None:
        for table, column in (qualified_column.split(".") for qualified_column in columns):
            await database.delete_rows_in_batches(f"{table} WHERE {column} IN ({format_int_list(user_ids)})")

    return erase_rows
