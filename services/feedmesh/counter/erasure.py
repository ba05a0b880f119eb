"""Subtracts the reactions of deleted accounts from the counters, and deletes them."""

from collections.abc import Sequence
from functools import partial

from feedmesh.counter.flusher import CounterFlusher, FlushRequest
from feedmesh.counter.store import erasure as store
from feedmesh.counter.store.counters import lock_counters
from feedmesh.storage.mysql import Database, Transaction

_BATCH_SIZE = 500


class ReactionEraser:
    def __init__(self, database: Database, flusher: CounterFlusher) -> None:
        self._database = database
        self._flusher = flusher

    async def erase_accounts(self, user_ids: Sequence[int]) -> None:
        for user_id in await store.find_reacting_user_ids(self._database, user_ids):
            while await self._database.run_transaction(partial(self._erase_batch, user_id)):
                pass

    async def _erase_batch(self, user_id: int, transaction: Transaction) -> bool:
        """Erases up to `_BATCH_SIZE` reactions of `user_id`, and returns whether more may remain."""
        post_ids = await store.lock_reacted_post_ids(transaction, user_id, _BATCH_SIZE)
        if not post_ids:
            store.delete_user_row(transaction, user_id)
            return False
        store.delete_user_reactions(transaction, user_id, post_ids)
        # A flush locks counters before reactions. The same lock order here prevents a deadlock.
        await lock_counters(transaction, post_ids)
        store.clear_post_reactions(transaction, user_id, post_ids)
        request = FlushRequest(changed_members=[(post_id, user_id) for post_id in post_ids])
        await self._flusher.flush_counters(request, transaction)
        store.delete_post_reactions(transaction, user_id, post_ids)
        return True
