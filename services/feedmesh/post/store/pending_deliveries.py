"""The post_undelivered table: entries whose fan-out is unconfirmed. They bound the watermark, and are republished."""

from collections.abc import Collection, Sequence

from feedmesh.concurrency.tasks import wait_until
from feedmesh.core.ids import get_first_id_at, get_now_ms, get_timestamp_ms
from feedmesh.events.outbox import Outbox
from feedmesh.events.posts import build_post_change
from feedmesh.post.store.posts import load_posts
from feedmesh.storage.id_generator import IdGenerator
from feedmesh.storage.mysql import Database, RetryTransaction, Transaction
from feedmesh.storage.sql import format_int_list, format_int_rows, parse_int_list
from feedmesh.v1.events_pb2 import POST_CHANGE_KIND_CREATED, Event

# The maximum delay, by MySQL's clock, from the timestamp in an entry id to the insert of its post_undelivered row. The
# commit may be later.
_MAX_INSERT_DELAY_MS = 250
_LIVE_RETRY_DELAY_MS = 30_000
_BULK_RETRY_DELAY_MS = 600_000
_REPUBLISH_BATCH_SIZE = 1000
_NOW_MS_SQL = "FLOOR(UNIX_TIMESTAMP(NOW(3)) * 1000)"


def add_pending_deliveries(transaction: Transaction, entry_ids: Collection[int], *, bulk: bool) -> None:
    if entry_ids:
        now_ms = get_now_ms()
        retry_ms = now_ms + (_BULK_RETRY_DELAY_MS if bulk else _LIVE_RETRY_DELAY_MS)
        rows = format_int_rows([(entry_id, bulk, now_ms, retry_ms) for entry_id in sorted(entry_ids)])
        transaction.queue_statement(
            f"INSERT INTO post_undelivered (entry_id, bulk, created_ms, retry_ms) VALUES {rows}"
        )


class PendingDeliveryStore:
    def __init__(self, database: Database, outbox: Outbox, id_generator: IdGenerator) -> None:
        self._database = database
        self._outbox = outbox
        self._id_generator = id_generator

    async def reserve_entry_ids(self, transaction: Transaction, author_ids: Sequence[int], after_id: int) -> list[int]:
        """Generates an id greater than `after_id` for each of `author_ids`.

        The watermark stays below these ids until their delivery is confirmed, however late the transaction commits.
        """
        generator = self._id_generator
        if await generator.generate_id() <= after_id:
            generator.advance_clock(get_timestamp_ms(after_id) + 1)
        entry_ids = [await generator.generate_id(author_id) for author_id in author_ids]
        add_pending_deliveries(transaction, entry_ids, bulk=False)
        now_ms = int(await transaction.fetch_value(f"SELECT {_NOW_MS_SQL}"))
        if get_timestamp_ms(entry_ids[0]) < now_ms - _MAX_INSERT_DELAY_MS:
            generator.advance_clock(now_ms)
            raise RetryTransaction
        return entry_ids

    async def load_watermark(self) -> int:
        """Returns an id at or below which every entry of the live lane has been delivered."""
        ((now_ms,),), _, ((oldest_pending_id,),) = await self._database.fetch_result_sets(
            f"SELECT {_NOW_MS_SQL}; SET TRANSACTION ISOLATION LEVEL READ UNCOMMITTED;"
            " SELECT MIN(entry_id) FROM post_undelivered WHERE bulk = 0"
        )
        first_unsettled_id = get_first_id_at(int(now_ms) - _MAX_INSERT_DELAY_MS)
        return min(oldest_pending_id or first_unsettled_id, first_unsettled_id) - 1

    async def confirm_delivery(self, entry_ids: Collection[int]) -> None:
        await self._database.fetch_rows(
            f"DELETE FROM post_undelivered WHERE entry_id IN ({format_int_list(entry_ids)})"
        )

    async def wait_until_delivered(self) -> None:
        """Waits until delivery is confirmed for every entry that was created before this call."""
        sql = f"SELECT 1 FROM post_undelivered WHERE created_ms <= {get_now_ms()} LIMIT 1"

        async def is_delivered() -> bool:
            return not await self._database.fetch_row(sql)

        await wait_until(is_delivered)

    async def republish_overdue_entries(self) -> None:
        """Republishes the entries whose `retry_ms` has elapsed, to recover lost NATS messages and partial fan-outs."""
        for bulk in (False, True):
            sql = (
                "SELECT GROUP_CONCAT(entry_id) FROM (SELECT entry_id FROM post_undelivered"
                f" WHERE bulk = {bulk} AND retry_ms < {get_now_ms()} LIMIT {_REPUBLISH_BATCH_SIZE}) AS overdue"
            )
            while entry_ids := parse_int_list(await self._database.fetch_value(sql)):
                await self._republish_entries(entry_ids, bulk)

    async def _republish_entries(self, entry_ids: list[int], bulk: bool) -> None:
        async def write_event(transaction: Transaction) -> None:
            entries = await load_posts(transaction, entry_ids)
            changes = [build_post_change(stored, POST_CHANGE_KIND_CREATED) for stored in entries.values()]
            # The delay doubles with each retry, which limits the load that retries add to a large backlog.
            transaction.queue_statement(
                f"UPDATE post_undelivered SET retry_ms = 2 * {get_now_ms()} - created_ms"
                f" WHERE entry_id IN ({format_int_list(entry_ids)})"
            )
            self._outbox.add_event(transaction, entry_ids[0], Event(posts=changes), bulk=bulk)

        await self._database.run_transaction(write_event)
