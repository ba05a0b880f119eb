"""Serves one unary route: builds the RPC request, calls the service and renders the response."""

import asyncio
from typing import Any

from aiohttp import web

from feedmesh.gateway.authentication import JwtAuthenticator
from feedmesh.gateway.envelope import ResponseContent, build_success_response
from feedmesh.gateway.exposure import ExposurePolicy
from feedmesh.gateway.rendering import get_renderer
from feedmesh.gateway.request_builder import ParsedRequest, RequestBuilder
from feedmesh.gateway.route import Route
from feedmesh.gateway.total_count import get_total_count
from feedmesh.rpc.mesh import Mesh


class Endpoint:
    def __init__(self, route: Route, mesh: Mesh, authenticator: JwtAuthenticator, policy: ExposurePolicy) -> None:
        route.validate_definition()
        self._route = route
        self._mesh = mesh
        self._policy = policy
        self._request_builder = RequestBuilder(route, mesh, authenticator, policy)
        self._response_fields = tuple(route.response_fields.values())

    async def handle_request(self, http_request: web.Request) -> web.StreamResponse:
        route = self._route
        request = await self._request_builder.build_request(http_request)
        call = self._mesh.call(request.message, metadata=request.metadata)
        # aiohttp cancels the handler when the client disconnects, but a fully received write must still complete.
        response = await (call if route.http_method == "GET" else asyncio.shield(call))
        content = self._render_response(response, request)
        if route.is_paginated:
            cursor = response.next_page_token or None
            is_first_page = not request.message.page_token
            total_count = await get_total_count(self._mesh, route, request, content, cursor) if is_first_page else None
            content.meta.update(cursor=cursor, has_more=cursor is not None, total_count=total_count)
        return build_success_response(content.data, content.meta)

    def _render_response(self, response: Any, request: ParsedRequest) -> ResponseContent:
        """Renders only the fields of `response` that the route exposes to `request.user_id`."""
        route = self._route
        values = get_renderer(self._response_fields, request.read_mask, self._policy)(response, request.user_id)
        meta = {name: values.pop(name) for name in route.meta_fields if name in values}
        return ResponseContent(values.get(route.data_field) if route.data_field else values, meta)
