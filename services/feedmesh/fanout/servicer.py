"""The RPC handlers of fanout.proto."""

from typing import get_args

from feedmesh.core.errors import InvalidFieldError
from feedmesh.core.paging import check_scan_limit
from feedmesh.core.validation import check_id
from feedmesh.fanout.inbox_rebuilder import InboxRebuilder
from feedmesh.fanout.policy import DeliveryPolicy
from feedmesh.fanout.settings import Strategy
from feedmesh.fanout.store.fanout_store import FanoutStore
from feedmesh.fanout.timeline_reader import TimelineReader
from feedmesh.fanout.watermark import WatermarkCache
from feedmesh.v1 import fanout_pb2 as pb


class AdminServicer:
    def __init__(self, policy: DeliveryPolicy) -> None:
        self._policy = policy

    async def set_strategy(self, request: pb.SetStrategyRequest) -> pb.SetStrategyResponse:
        if request.strategy not in ("", *get_args(Strategy)):
            raise InvalidFieldError("strategy", f"must be one of {', '.join(get_args(Strategy))}")
        await self._policy.override_strategy(request.strategy)
        return pb.SetStrategyResponse(strategy=self._policy.strategy)

    async def get_strategy(self, request: pb.GetStrategyRequest) -> pb.GetStrategyResponse:
        await self._policy.refresh_strategy()
        return pb.GetStrategyResponse(strategy=self._policy.strategy, overridden=self._policy.overridden)


class InternalServicer:
    def __init__(
        self, reader: TimelineReader, rebuilder: InboxRebuilder, watermark: WatermarkCache, store: FanoutStore
    ) -> None:
        self._reader = reader
        self._rebuilder = rebuilder
        self._watermark = watermark
        self._store = store

    async def read_inboxes(self, request: pb.ReadInboxesRequest) -> pb.ReadInboxesResponse:
        if not len(request.viewer_ids) == len(request.befores) == len(request.limits):
            raise InvalidFieldError("viewer_ids", "must have the same length as befores and limits")
        check_scan_limit(min(request.limits, default=1))
        watermark = await self._watermark.get_watermark()
        return pb.ReadInboxesResponse(slices=await self._reader.read_cached_slices(request), watermark=watermark)

    async def read_timeline(self, request: pb.ReadTimelineRequest) -> pb.ReadTimelineResponse:
        check_id(request.viewer_id, "viewer_id")
        check_scan_limit(request.limit)
        watermark = await self._watermark.get_watermark()
        return pb.ReadTimelineResponse(slice=await self._reader.read_timeline(request), watermark=watermark)

    async def warm_inbox(self, request: pb.WarmInboxRequest) -> pb.WarmInboxResponse:
        await self._reader.warm_inbox(check_id(request.viewer_id, "viewer_id"))
        return pb.WarmInboxResponse()

    async def drop_entries(self, request: pb.DropEntriesRequest) -> pb.DropEntriesResponse:
        await self._rebuilder.remove_entries(request.viewer_id, request.entry_ids)
        return pb.DropEntriesResponse()

    async def find_route(self, request: pb.FindRouteRequest) -> pb.FindRouteResponse:
        return pb.FindRouteResponse(
            route=await self._reader.find_route(
                request.viewer_id, request.entry_id, request.author_id, request.follows_version
            )
        )

    async def store_read_marker(self, request: pb.StoreReadMarkerRequest) -> pb.StoreReadMarkerResponse:
        await self._store.advance_read_marker(request.viewer_id, request.entry_id)
        return pb.StoreReadMarkerResponse()

    async def load_read_marker(self, request: pb.LoadReadMarkerRequest) -> pb.LoadReadMarkerResponse:
        return pb.LoadReadMarkerResponse(entry_id=await self._store.load_read_marker(request.viewer_id))
