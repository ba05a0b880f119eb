"""Stores promotions, each viewer's impression counts, and the responses to recent impression claims."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from feedmesh.core.ids import MAX_INT64, get_now_ms
from feedmesh.storage.mysql import Database, QueryExecutor, Row, Transaction
from feedmesh.storage.sql import format_int_list
from feedmesh.v1.discovery_pb2 import ClaimImpressionsResponse, Promotion

_CLAIM_RETENTION_MS = 600_000
_FROM_PROMOTIONS = "FROM discovery_promotions WHERE list = 0"


class ImpressionCount(NamedTuple):
    impression_count: int
    period_end_ms: int


async def save_promotion(transaction: Transaction, promotion: Promotion) -> int:
    """Upserts `promotion`, and returns the number of promotions that have not ended."""
    # The row with post id 0 is the lock that serialises concurrent counts.
    lock_row = (0, 0, 0, b"")
    row = (0, promotion.post_id, promotion.ends_at.ToMilliseconds(), promotion.SerializeToString())
    update = "ends_ms = VALUES(ends_ms), record = VALUES(record)"
    transaction.queue_insert("discovery_promotions (list, post_id, ends_ms, record)", [lock_row, row], update)
    return int(await transaction.fetch_value(f"SELECT COUNT(*) {_FROM_PROMOTIONS} AND ends_ms > {get_now_ms()}"))


async def delete_promotion(executor: QueryExecutor, post_id: int) -> None:
    await executor.fetch_rows(f"DELETE {_FROM_PROMOTIONS} AND post_id = {post_id}")


async def list_promotions(executor: QueryExecutor, before_id: int, limit: int) -> list[Promotion]:
    sql = f"SELECT record {_FROM_PROMOTIONS} AND post_id > 0 AND post_id < %s ORDER BY post_id DESC LIMIT %s"
    return [Promotion.FromString(record) for (record,) in await executor.fetch_rows(sql, before_id or MAX_INT64, limit)]


async def load_active_promotions(executor: QueryExecutor) -> list[Promotion]:
    rows = await executor.fetch_rows(f"SELECT record {_FROM_PROMOTIONS} AND ends_ms > {get_now_ms()}")
    return _parse_started_promotions(rows)


async def lock_impressions(
    transaction: Transaction, viewer_id: int, post_ids: Sequence[int], now_ms: int
) -> tuple[dict[int, Promotion], dict[int, ImpressionCount]]:
    """Returns the active promotions of `post_ids` and the viewer's locked impression counts, both by post id."""
    condition = f"post_id IN ({format_int_list(post_ids)})"
    promotion_rows, impression_rows = await transaction.fetch_result_sets(
        f"SELECT record {_FROM_PROMOTIONS} AND {condition} AND ends_ms > {now_ms};"
        f"SELECT post_id, shown, until_ms FROM discovery_impressions WHERE viewer_id = {viewer_id} AND {condition}"
        " FOR UPDATE"
    )
    return (
        {promotion.post_id: promotion for promotion in _parse_started_promotions(promotion_rows)},
        {post_id: ImpressionCount(count, end_ms) for post_id, count, end_ms in impression_rows},
    )


def save_impressions(
    transaction: Transaction, viewer_id: int, post_id: int, impressions: ImpressionCount, *, is_locked: bool
) -> None:
    # A row that did not exist could not be locked. If another call has inserted it, the duplicate key causes a retry.
    update = "shown = VALUES(shown), until_ms = VALUES(until_ms)" if is_locked else ""
    row = (viewer_id, post_id, impressions.impression_count, impressions.period_end_ms)
    transaction.queue_insert("discovery_impressions (viewer_id, post_id, shown, until_ms)", [row], update)


async def load_claim(transaction: Transaction, viewer_id: int, claim_id: int) -> ClaimImpressionsResponse | None:
    sql = "SELECT response FROM discovery_claims WHERE viewer_id = %s AND claim_id = %s"
    serialized = await transaction.fetch_value(sql, viewer_id, claim_id)
    return ClaimImpressionsResponse.FromString(serialized) if serialized else None


def save_claim(
    transaction: Transaction, viewer_id: int, claim_id: int, now_ms: int, response: ClaimImpressionsResponse
) -> None:
    row = (viewer_id, claim_id, now_ms, response.SerializeToString())
    transaction.queue_insert("discovery_claims (viewer_id, claim_id, created_ms, response)", [row])


async def delete_expired_claims(database: Database) -> None:
    await database.delete_rows_in_batches(f"discovery_claims WHERE created_ms < {get_now_ms() - _CLAIM_RETENTION_MS}")


async def delete_expired_impressions(database: Database) -> None:
    await database.delete_rows_in_batches(f"discovery_impressions WHERE until_ms < {get_now_ms()}")


def _parse_started_promotions(rows: Iterable[Row]) -> list[Promotion]:
    promotions = (Promotion.FromString(record) for (record,) in rows)
    return [promotion for promotion in promotions if promotion.starts_at.ToMilliseconds() <= get_now_ms()]
