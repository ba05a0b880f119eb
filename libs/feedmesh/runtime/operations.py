"""Implements operations.proto, which every service serves, and profile_tokens.proto."""

import asyncio
from collections import defaultdict
from collections.abc import Awaitable, Callable

from feedmesh.concurrency.tasks import Job
from feedmesh.core.errors import ServiceError
from feedmesh.core.paging import Pager
from feedmesh.core.tokens import TOKEN_KEY
from feedmesh.core.validation import check_enum, check_id
from feedmesh.events.dead_letters import DeadLetterStore
from feedmesh.v1 import operations_pb2 as pb
from feedmesh.v1.profile_tokens_pb2 import LoadTokenKeyRequest, LoadTokenKeyResponse

_PROBE_TIMEOUT_SECONDS = 3

# A callback that sets fields of the GetStatusResponse, or raises ServiceError if its store is unavailable.
StatusProbe = Callable[[pb.GetStatusResponse], Awaitable[None]]


class OperationsServicer:
    def __init__(self, fetch_token_secret: Callable[[], Awaitable[bytes]]) -> None:
        self._fetch_token_secret = fetch_token_secret
        self.settle_callbacks: defaultdict[int, list[Job]] = defaultdict(list)
        self.probes: list[tuple[str, StatusProbe]] = []
        self.dead_letters: DeadLetterStore | None = None
        self.metrics_url = ""
        self.has_pending_erasures: Job | None = None  # Returns whether any deleted account awaits erasure.

    async def settle(self, request: pb.SettleRequest) -> pb.SettleResponse:
        check_enum(request.stage, "stage", pb.SettleStage.values()[1:])
        await asyncio.gather(*(callback() for callback in self.settle_callbacks[request.stage]))
        is_last_stage = request.stage == pb.SETTLE_STAGE_COMPLETED
        return pb.SettleResponse(
            erasing=bool(is_last_stage and self.has_pending_erasures and await self.has_pending_erasures())
        )

    async def get_status(self, request: pb.GetStatusRequest) -> pb.GetStatusResponse:
        status = pb.GetStatusResponse(metrics_url=self.metrics_url)
        unavailable_stores = set()

        async def run_probe(store: str, probe: StatusProbe) -> None:
            try:
                async with asyncio.timeout(_PROBE_TIMEOUT_SECONDS):
                    await probe(status)
            except ServiceError, TimeoutError:
                unavailable_stores.add(store)

        await asyncio.gather(*(run_probe(store, probe) for store, probe in self.probes))
        if self.dead_letters and "mysql" not in unavailable_stores:
            await run_probe("mysql", self._count_parked_events)
        status.consumers.sort(key=lambda backlog: backlog.name)
        status.stores.update({store: store not in unavailable_stores for store, _ in self.probes})
        return status

    async def list_parked_events(self, request: pb.ListParkedEventsRequest) -> pb.ListParkedEventsResponse:
        if self.dead_letters:
            await TOKEN_KEY.load_cipher()
        pager = Pager(request, "parked events")
        events, token = await pager.load_page(self.dead_letters.load_events) if self.dead_letters else ([], "")
        return pb.ListParkedEventsResponse(events=events, next_page_token=token)

    async def replay_parked_event(self, request: pb.ReplayParkedEventRequest) -> pb.ReplayParkedEventResponse:
        check_id(request.id, "id")
        return pb.ReplayParkedEventResponse(
            cause=await self.dead_letters.replay_event(request.id) if self.dead_letters else ""
        )

    async def discard_parked_event(self, request: pb.DiscardParkedEventRequest) -> pb.DiscardParkedEventResponse:
        check_id(request.id, "id")
        if self.dead_letters:
            await self.dead_letters.discard_event(request.id)
        return pb.DiscardParkedEventResponse()

    async def load_token_key(self, request: LoadTokenKeyRequest) -> LoadTokenKeyResponse:
        return LoadTokenKeyResponse(key=await self._fetch_token_secret())

    async def _count_parked_events(self, status: pb.GetStatusResponse) -> None:
        assert self.dead_letters
        status.parked_events = await self.dead_letters.count_events()
