"""Computes `meta.total_count` for the first page of a list."""

import copy
from typing import Any

from feedmesh.core.errors import ServiceError
from feedmesh.gateway.envelope import ResponseContent
from feedmesh.gateway.request_builder import ParsedRequest
from feedmesh.gateway.route import Route
from feedmesh.rpc.mesh import Mesh

_LOOKAHEAD_PAGE_SIZE = 100
# The total is optional data, so its RPC has a much shorter timeout than the RPC that loads the page.
_LOOKAHEAD_TIMEOUT_SECONDS = 0.5


async def get_total_count(
    mesh: Mesh, route: Route, request: ParsedRequest, first_page: ResponseContent, cursor: str | None
) -> int | None:
    """Returns the number of results that the viewer can list, or None if it is unknown. Never raises ServiceError."""
    if cursor is None and isinstance(first_page.data, list | tuple):
        return len(first_page.data)
    if (search_total := first_page.meta.get("total")) and not search_total["capped"]:
        return int(search_total["count"])
    if not route.counts_total:
        return None
    # The stored counters include accounts that are hidden from the viewer, so the next page is read and counted.
    next_request = copy.deepcopy(request.message)
    next_request.page_token, next_request.page_size = cursor, _LOOKAHEAD_PAGE_SIZE
    try:
        next_page: Any = await mesh.call(next_request, timeout=_LOOKAHEAD_TIMEOUT_SECONDS, metadata=request.metadata)
    except ServiceError:
        return None
    return None if next_page.next_page_token else len(first_page.data) + len(getattr(next_page, route.data_field))
