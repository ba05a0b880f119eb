"""Calls enrichers: external services that add data to feed items by implementing enricher.proto."""

import asyncio
from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import partial
from typing import NamedTuple

import grpc

from feedmesh.concurrency.circuit_breaker import PROBE_TIMEOUT_SECONDS, CircuitBreaker, call_with_timeout
from feedmesh.core.errors import UnavailableError
from feedmesh.feed.hydration.entities import CachedPost
from feedmesh.feed.settings import EnricherSettings
from feedmesh.rpc.channels import open_channel
from feedmesh.runtime.service_runtime import ServiceRuntime
from feedmesh.telemetry import metrics, tracing
from feedmesh.v1.enricher_pb2 import EnrichRequest, EnrichResponse
from feedmesh.v1.feed_pb2 import FeedItem
from feedmesh.v1.sync_pb2 import Lookup

_MAX_DATA_BYTES = 16_384

# Serialized parts of FeedItems, by (viewer id or 0 for all viewers, post id or author id).
type SerializedParts = dict[tuple[int, int], bytes]


class Enricher:
    def __init__(self, name: str, settings: EnricherSettings, runtime: ServiceRuntime) -> None:
        self.name = name
        self.essential = settings.essential
        self.missing_part = FeedItem(missing_extensions=[name]).SerializeToString()
        self._settings = settings
        self._runtime = runtime
        self._channel: grpc.aio.Channel | None = None
        self._channel_lock = asyncio.Lock()
        probe = partial(self._send_request, EnrichRequest(name=name), PROBE_TIMEOUT_SECONDS)
        self._circuit_breaker = CircuitBreaker(f"enricher {name}", settings.budget_ms / 1000, runtime.tasks, probe)

    def get_key(self, post: CachedPost) -> int:
        return post.id if self._settings.key == "post" else post.author_id

    async def load_parts(self, posts_by_viewer: Mapping[int, Sequence[CachedPost]]) -> SerializedParts | None:
        viewers = [
            Lookup(viewer_id=viewer_id, ids=sorted(set(map(self.get_key, posts))))
            for viewer_id, posts in posts_by_viewer.items()
        ]
        ids = sorted({key for lookup in viewers for key in lookup.ids})
        timeout_seconds = self._settings.budget_ms / 1000
        call_enricher = partial(
            self._send_request, EnrichRequest(name=self.name, ids=ids, viewers=viewers), timeout_seconds
        )
        response = await (
            call_with_timeout(timeout_seconds, call_enricher())
            if self.essential
            else self._circuit_breaker.call_dependency(call_enricher)
        )
        if response is None:
            metrics.DEGRADATIONS.increment_value(f"enricher {self.name}", amount=len(posts_by_viewer))
            return None
        return {
            (enrichment.viewer_id, enrichment.id): FeedItem(extensions={self.name: enrichment.data}).SerializeToString()
            if enrichment.data.ByteSize() <= _MAX_DATA_BYTES
            else self.missing_part
            for enrichment in response.enrichments
        }

    async def _send_request(self, request: EnrichRequest, timeout: float) -> EnrichResponse:
        async with self._channel_lock:
            if self._channel is None:
                # An enricher's certificate has its own host name, not the mesh's `tls_server_name`.
                settings = self._runtime.settings.model_copy(update={"tls_server_name": ""})
                self._channel = await open_channel(self._settings.address, settings)
                self._runtime.add_shutdown_callback(self._channel.close)
        enrich_rpc = self._channel.unary_unary(
            "/feedmesh.v1.EnricherService/Enrich", EnrichRequest.SerializeToString, EnrichResponse.FromString
        )
        # The mesh's token would authorize the enricher to call every RPC, so only the enricher's token is sent.
        token = self._settings.token
        headers = {"authorization": token and f"Bearer {token}", "traceparent": tracing.get_traceparent()}
        metadata = tuple((key, value) for key, value in headers.items() if value)
        try:
            response: EnrichResponse | None = await enrich_rpc(
                request, timeout=timeout, metadata=metadata, wait_for_ready=True
            )
        except grpc.aio.AioRpcError as error:
            raise UnavailableError(f"the enricher {self.name} ({error.code().name})") from None
        if response is None:
            raise UnavailableError(f"the enricher {self.name}, which sent no EnrichResponse")
        return response


class EnrichmentResults(NamedTuple):
    """Pairs each enricher with its serialized parts, or with None if it failed or timed out."""

    results: Sequence[tuple[Enricher, SerializedParts | None]]

    def get_failed_enrichers(self) -> list[Enricher]:
        return [enricher for enricher, parts in self.results if parts is None]

    def get_serialized_part(self, viewer_id: int, post: CachedPost) -> bytes:
        item_parts = []
        for enricher, parts in self.results:
            key = enricher.get_key(post)
            item_parts.append(
                enricher.missing_part if parts is None else parts.get((viewer_id, key)) or parts.get((0, key), b"")
            )
        return b"".join(item_parts)


async def load_enrichments(
    enrichers: Sequence[Enricher], pages: Sequence[tuple[int, Sequence[CachedPost]]]
) -> EnrichmentResults:
    """Calls all `enrichers` concurrently. `pages` contains the viewer id and the posts of each page."""
    posts_by_viewer = defaultdict[int, list[CachedPost]](list)
    for viewer_id, posts in pages:
        posts_by_viewer[viewer_id] += posts
    results = await asyncio.gather(*(enricher.load_parts(posts_by_viewer) for enricher in enrichers))
    return EnrichmentResults(list(zip(enrichers, results, strict=True)))
