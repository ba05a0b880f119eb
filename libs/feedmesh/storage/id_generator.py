"""Generates ids. A process leases a worker number for a time range, so clock errors cannot cause duplicates."""

import asyncio
import random

from feedmesh.core.ids import PARTITION_COUNT, compose_id, get_now_ms
from feedmesh.storage.mysql import Database, RetryTransaction, Transaction

_LEASE_MS = 2000
_IDS_PER_MS = 128


class IdGenerator:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._lease_lock = asyncio.Lock()
        self._worker = 0
        self._lease_end_ms = 0
        self._current_ms = 0
        self._sequence = 0
        # The first partition is random, so that short-lived processes also distribute their ids evenly.
        self._partition = random.randrange(PARTITION_COUNT)

    def advance_clock(self, unix_ms: int) -> None:
        """Ensures that every subsequent id has a timestamp of at least `unix_ms`."""
        if unix_ms > self._current_ms:
            self._current_ms, self._sequence = unix_ms, 0

    async def generate_id(self, owner_id: int = 0) -> int:
        """Returns an id greater than this generator's previous ones, in the partition of `owner_id`.

        If `owner_id` is 0, partitions are assigned round-robin.
        """
        if not owner_id:
            owner_id = self._partition = (self._partition + 1) % PARTITION_COUNT
        while True:
            self.advance_clock(max(get_now_ms(), self._current_ms + self._sequence // _IDS_PER_MS))
            if self._current_ms < self._lease_end_ms:
                self._sequence += 1
                return compose_id(self._current_ms, self._worker * _IDS_PER_MS + self._sequence - 1, owner_id)
            async with self._lease_lock:
                if self._current_ms >= self._lease_end_ms:
                    self._worker, start = await self._database.run_transaction(self._acquire_lease, is_repeatable=True)
                    self._lease_end_ms = start + _LEASE_MS
                    self.advance_clock(start)

    async def _acquire_lease(self, transaction: Transaction) -> tuple[int, int]:
        ((worker, end),), ((latest_end,),) = await transaction.fetch_result_sets(
            "SELECT worker, end_ms FROM id_leases ORDER BY end_ms LIMIT 1; SELECT MAX(end_ms) FROM id_leases"
        )
        if await transaction.fetch_value("SELECT end_ms FROM id_leases WHERE worker = %s FOR UPDATE", worker) != end:
            raise RetryTransaction
        # `start` is never before the start of the newest lease, in case the system clock has moved backwards.
        start = max(self._current_ms, end, latest_end - _LEASE_MS)
        transaction.queue_statement("UPDATE id_leases SET end_ms = %s WHERE worker = %s", start + _LEASE_MS, worker)
        return worker, start
