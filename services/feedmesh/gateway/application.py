"""Builds the aiohttp application: the API routes, the OpenAPI document, the health check and the console."""

import asyncio

import orjson
from aiohttp import web

from feedmesh.gateway.authentication import JwtAuthenticator
from feedmesh.gateway.console import Console, require_loopback_host
from feedmesh.gateway.endpoint import Endpoint
from feedmesh.gateway.envelope import build_success_response, handle_errors
from feedmesh.gateway.exposure import ExposurePolicy
from feedmesh.gateway.openapi import build_openapi_document
from feedmesh.gateway.routes import ROUTES
from feedmesh.gateway.settings import ServiceSettings
from feedmesh.gateway.stream_endpoint import StreamEndpoint
from feedmesh.rpc.mesh import Mesh


def build_application(
    settings: ServiceSettings, mesh: Mesh, console_mesh: Mesh, authenticator: JwtAuthenticator
) -> web.Application:
    policy = ExposurePolicy(frozenset(settings.public_attributes))
    openapi_json = orjson.dumps(build_openapi_document(ROUTES, policy))

    async def get_openapi_document(_: web.Request) -> web.Response:
        return web.Response(body=openapi_json, content_type="application/json")

    async def check_health(_: web.Request) -> web.Response:
        return build_success_response({})

    app = web.Application(middlewares=[handle_errors], client_max_size=settings.max_body_bytes)
    app.add_routes([web.get("/api/v1/openapi.json", get_openapi_document), web.get("/healthz", check_health)])
    stream_semaphore = asyncio.Semaphore(settings.max_open_streams)
    for route in ROUTES:
        endpoint: Endpoint
        if route.is_streaming:
            endpoint = StreamEndpoint(route, mesh, authenticator, policy, settings, stream_semaphore)
            app.on_shutdown.append(endpoint.close_streams)
        else:
            endpoint = Endpoint(route, mesh, authenticator, policy)
        app.add_routes([web.route(route.http_method, route.path, endpoint.handle_request)])
    if settings.console_key:
        app.middlewares.append(require_loopback_host)
        app.add_routes(Console(settings.console_key, console_mesh, authenticator).build_routes())
    return app
