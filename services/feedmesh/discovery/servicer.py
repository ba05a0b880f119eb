"""The RPC handlers of discovery.proto."""

from feedmesh.core.errors import InvalidFieldError
from feedmesh.core.paging import Pager
from feedmesh.core.validation import check_future_time, check_id, check_ids, check_optional_id, check_range, check_time
from feedmesh.discovery.indexer import DiscoveryIndexer
from feedmesh.discovery.interests import InterestRecommender
from feedmesh.discovery.promotions import MAX_PROMOTIONS, PromotionManager
from feedmesh.discovery.suggestions import AccountRecommender
from feedmesh.discovery.trends import TrendCache
from feedmesh.v1 import discovery_pb2 as pb

_DAY_SECONDS = 86_400
_DEFAULT_MAX_IMPRESSIONS = 3


class PromotionServicer:
    def __init__(self, promotions: PromotionManager) -> None:
        self._promotions = promotions

    async def set_promotion(self, request: pb.SetPromotionRequest) -> pb.SetPromotionResponse:
        promotion = request.promotion
        promotion.DiscardUnknownFields()
        check_id(promotion.post_id, "promotion.post_id")
        check_future_time(promotion.ends_at, "promotion.ends_at")
        if check_time(promotion.starts_at, "promotion.starts_at") >= check_time(promotion.ends_at, "promotion.ends_at"):
            raise InvalidFieldError("promotion.starts_at", "must be before ends_at")
        check_range(promotion.max_impressions, "promotion.max_impressions", 0, 1000)
        check_range(promotion.period_seconds, "promotion.period_seconds", 0, 366 * _DAY_SECONDS)
        promotion.max_impressions = promotion.max_impressions or _DEFAULT_MAX_IMPRESSIONS
        promotion.period_seconds = promotion.period_seconds or _DAY_SECONDS
        await self._promotions.set_promotion(promotion)
        return pb.SetPromotionResponse(promotion=promotion)

    async def delete_promotion(self, request: pb.DeletePromotionRequest) -> pb.DeletePromotionResponse:
        await self._promotions.delete_promotion(check_id(request.post_id, "post_id"))
        return pb.DeletePromotionResponse()

    async def list_promotions(self, request: pb.ListPromotionsRequest) -> pb.ListPromotionsResponse:
        promotions, token = await Pager(request, "promotions").load_page(self._promotions.list_promotions)
        return pb.ListPromotionsResponse(promotions=promotions, next_page_token=token)


class AdminServicer:
    def __init__(self, indexer: DiscoveryIndexer) -> None:
        self._indexer = indexer

    async def reindex_discovery(self, request: pb.ReindexDiscoveryRequest) -> pb.ReindexDiscoveryResponse:
        return await self._indexer.reindex_batch(check_optional_id(request.cursor, "cursor"))


class InternalServicer:
    def __init__(
        self,
        trends: TrendCache,
        interests: InterestRecommender,
        promotions: PromotionManager,
        suggestions: AccountRecommender,
    ) -> None:
        self._trends = trends
        self._interests = interests
        self._promotions = promotions
        self._suggestions = suggestions

    async def load_trends(self, request: pb.LoadTrendsRequest) -> pb.LoadTrendsResponse:
        return await self._trends.load_trends()

    async def load_interests(self, request: pb.LoadInterestsRequest) -> pb.LoadInterestsResponse:
        return await self._interests.load_interests(check_id(request.viewer_id, "viewer_id"))

    async def load_promoted(self, request: pb.LoadPromotedRequest) -> pb.LoadPromotedResponse:
        return pb.LoadPromotedResponse(promotions=await self._promotions.load_active_promotions())

    async def claim_impressions(self, request: pb.ClaimImpressionsRequest) -> pb.ClaimImpressionsResponse:
        viewer_id = check_id(request.viewer_id, "viewer_id")
        check_ids(request.post_ids, "post_ids", MAX_PROMOTIONS)
        check_range(request.count, "count", 1, MAX_PROMOTIONS)
        claim_id = check_optional_id(request.claim_id, "claim_id")
        post_ids = list(dict.fromkeys(request.post_ids))
        return await self._promotions.claim_impressions(viewer_id, post_ids, request.count, claim_id)

    async def load_suggested(self, request: pb.LoadSuggestedRequest) -> pb.LoadSuggestedResponse:
        accounts = await self._suggestions.compute_suggestions(check_id(request.viewer_id, "viewer_id"))
        return pb.LoadSuggestedResponse(accounts=accounts)
