"""The RPC handlers of search.proto."""

from feedmesh.core.errors import InvalidFieldError
from feedmesh.core.paging import MAX_EXAMINED_ENTRIES
from feedmesh.core.validation import check_enum, check_optional_id, check_range, check_text, check_time
from feedmesh.search.maintainer import IndexMaintainer
from feedmesh.search.searcher import IndexSearcher
from feedmesh.v1 import search_pb2 as pb


class AdminServicer:
    def __init__(self, maintainer: IndexMaintainer) -> None:
        self._maintainer = maintainer

    async def reindex_search(self, request: pb.ReindexSearchRequest) -> pb.ReindexSearchResponse:
        return await self._maintainer.reindex_documents()


class InternalServicer:
    def __init__(self, searcher: IndexSearcher) -> None:
        self._searcher = searcher

    async def find_posts(self, request: pb.FindPostsRequest) -> pb.FindPostsResponse:
        _check_paging(request)
        check_enum(request.order, "order", pb.SearchOrder.values())
        _check_filter(request.filter)
        check_text(request.query, "query", 500, required=not request.filter.ListFields())
        return pb.FindPostsResponse(hits=await self._searcher.find_posts(request))

    async def find_people(self, request: pb.FindPeopleRequest) -> pb.FindPeopleResponse:
        _check_paging(request)
        check_text(request.query, "query", 500, required=True)
        return pb.FindPeopleResponse(hits=await self._searcher.find_people(request))


def _check_paging(request: pb.FindPostsRequest | pb.FindPeopleRequest) -> None:
    check_range(request.limit, "limit", 1, MAX_EXAMINED_ENTRIES)
    if min(request.after.id, request.after.rank) < 0:
        raise InvalidFieldError("after", "must not be negative")


def _check_filter(search_filter: pb.SearchFilter) -> None:
    check_optional_id(search_filter.author_id, "filter.author_id")
    check_optional_id(search_filter.mentioned_id, "filter.mentioned_id")
    check_text(search_filter.channel, "filter.channel", 200)
    since, until = check_time(search_filter.since, "filter.since"), check_time(search_filter.until, "filter.until")
    if search_filter.HasField("until") and since > until:
        raise InvalidFieldError("filter.since", "must not be after filter.until")
    if search_filter.HasField("near"):
        check_range(search_filter.near.latitude, "filter.near.latitude", -90, 90)
        check_range(search_filter.near.longitude, "filter.near.longitude", -180, 180)
        check_range(search_filter.near.radius_meters, "filter.near.radius_meters", 1, 20_100_000)
