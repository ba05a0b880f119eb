"""Load generators. They check status codes and item counts, but skip item parsing to leave CPU for the servers."""

import asyncio
import time
from contextlib import asynccontextmanager

import grpc

from feedmesh.v1.encoded_pb2 import EncodedPage

CALLERS = 64
PAGE_SIZE = 20


async def run_closed_loop(call, seconds, callers=CALLERS):
    """Runs `callers` concurrent loops of `call` for `seconds`, and returns the total call count."""
    deadline = time.monotonic() + seconds

    async def run_caller():
        call_count = 0
        while time.monotonic() < deadline:
            await call()
            call_count += 1
        return call_count

    return sum(await asyncio.gather(*(run_caller() for _ in range(callers))))


async def run_concurrently(items, call, callers=CALLERS):
    remaining = iter(items)

    async def run_caller():
        for item in remaining:
            await call(item)

    await asyncio.gather(*(run_caller() for _ in range(callers)))


class PageReader:
    """Calls any paged RPC of FeedService."""

    def __init__(self, channel):
        self._channel = channel
        self._stubs = {}
        self.degraded = 0

    async def read_page(self, request):
        if (request_type := type(request)) not in self._stubs:
            path = f"/feedmesh.v1.FeedService/{request_type.__name__.removesuffix('Request')}"
            self._stubs[request_type] = self._channel.unary_unary(
                path, request_type.SerializeToString, EncodedPage.FromString
            )
        return await self._stubs[request_type](request, timeout=60)

    async def read_full_page(self, request):
        page = await self.read_page(request)
        assert len(page.items) == PAGE_SIZE, f"expected {PAGE_SIZE} items, got {len(page.items)} for {request}"
        self.degraded += bool(page.degraded)
        return page


@asynccontextmanager
async def open_page_reader(deployment):
    async with grpc.aio.insecure_channel(deployment.stack.settings.address("feed")) as channel:
        yield PageReader(channel)
