"""Manages promoted posts, and enforces each promotion's limit on impressions per viewer."""

from collections.abc import Sequence

from feedmesh.core.errors import PostNotFoundError, ServiceError
from feedmesh.core.ids import get_now_ms
from feedmesh.discovery.store import promotions as store
from feedmesh.discovery.store.promotions import ImpressionCount
from feedmesh.rpc.mesh import Mesh
from feedmesh.storage.mysql import Database, Transaction
from feedmesh.v1.discovery_pb2 import ClaimImpressionsResponse, Promotion
from feedmesh.v1.post_pb2 import CheckVisibilityRequest
from feedmesh.v1.sync_pb2 import Lookup

MAX_PROMOTIONS = 100


class PromotionManager:
    def __init__(self, database: Database, mesh: Mesh) -> None:
        self._database = database
        self._mesh = mesh

    async def set_promotion(self, promotion: Promotion) -> None:
        # A lookup without `viewer_id` is anonymous, so it returns the post only if the post is public.
        response = await self._mesh.call(CheckVisibilityRequest(lookups=[Lookup(ids=[promotion.post_id])]))
        if not response.results[0].post_ids:
            raise PostNotFoundError()

        async def save_promotion(transaction: Transaction) -> None:
            if await store.save_promotion(transaction, promotion) > MAX_PROMOTIONS:
                raise ServiceError("LIMIT_REACHED", f"{MAX_PROMOTIONS} promotions are already active or scheduled")

        await self._database.run_transaction(save_promotion)

    async def delete_promotion(self, post_id: int) -> None:
        await store.delete_promotion(self._database, post_id)

    async def list_promotions(self, before_id: int, limit: int) -> list[tuple[Promotion, int]]:
        """Returns each promotion with its paging position, which is its post id."""
        promotions = await store.list_promotions(self._database, before_id, limit)
        return [(promotion, promotion.post_id) for promotion in promotions]

    async def load_active_promotions(self) -> list[Promotion]:
        return await store.load_active_promotions(self._database)

    async def claim_impressions(
        self, viewer_id: int, post_ids: Sequence[int], max_count: int, claim_id: int
    ) -> ClaimImpressionsResponse:
        """Records an impression of up to `max_count` of `post_ids`, preferring those with the fewest impressions.

        Concurrent calls cannot exceed `max_impressions`. A repeated non-zero `claim_id` gets the first response again.
        """

        async def record_impressions(transaction: Transaction) -> ClaimImpressionsResponse:
            now_ms = get_now_ms()
            promotions, locked = await store.lock_impressions(transaction, viewer_id, post_ids, now_ms)
            # This read holds the impression locks. If no row existed to lock, a concurrent retry gets a duplicate key.
            if claim_id and (previous := await store.load_claim(transaction, viewer_id, claim_id)) is not None:
                return previous
            impressions = {
                post_id: ImpressionCount(0, now_ms + promotion.period_seconds * 1000)
                for post_id, promotion in promotions.items()
            } | {post_id: stored for post_id, stored in locked.items() if stored.period_end_ms > now_ms}
            eligible_ids = [
                post_id
                for post_id in post_ids
                if post_id in promotions and impressions[post_id].impression_count < promotions[post_id].max_impressions
            ]
            granted_ids = sorted(eligible_ids, key=lambda post_id: impressions[post_id].impression_count)[:max_count]
            for post_id in granted_ids:
                current = impressions[post_id]
                incremented = ImpressionCount(current.impression_count + 1, current.period_end_ms)
                store.save_impressions(transaction, viewer_id, post_id, incremented, is_locked=post_id in locked)
            response = ClaimImpressionsResponse(post_ids=granted_ids)
            if claim_id and granted_ids:
                store.save_claim(transaction, viewer_id, claim_id, now_ms, response)
            return response

        return await self._database.run_transaction(record_impressions)
