"""The dev stack's web console: its static files, and the operator endpoints that the public API omits."""

import asyncio
import hmac
from importlib.resources import files

from aiohttp import web
from aiohttp.typedefs import Handler

from feedmesh.core.errors import UnavailableError
from feedmesh.gateway.authentication import JwtAuthenticator
from feedmesh.gateway.envelope import HttpError, build_success_response
from feedmesh.gateway.parsing import populate_message, read_json_body
from feedmesh.gateway.profile_lookup import get_profile_by_id, get_profile_by_username
from feedmesh.gateway.rendering import render_message
from feedmesh.gateway.settings import DEMO_USERNAME, LOOPBACK_HOSTS
from feedmesh.rpc.mesh import Mesh
from feedmesh.v1.feed_pb2 import ExplainFeedRequest
from feedmesh.v1.operations_pb2 import GetStatusRequest
from feedmesh.v1.profile_pb2 import BatchGetProfilesRequest, CreateProfileRequest

_STATIC_FILES = {
    "/": ("index.html", "text/html"),
    "/console/style.css": ("style.css", "text/css"),
    "/console/icon.svg": ("icon.svg", "image/svg+xml"),
    **{
        f"/console/{name}.js": (f"{name}.js", "text/javascript")
        for name in ("main", "api", "cards", "controls", "notifications", "live")
    },
}
_STATIC_FILE_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
        "base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'"
    ),
    "Cache-Control": "no-cache",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
}


@web.middleware
async def require_loopback_host(request: web.Request, handler: Handler) -> web.StreamResponse:
    """Rejects DNS rebinding by the Host header, and cross-origin console requests by the Origin header."""
    host = request.headers.get("Host", "")
    if not (host in LOOPBACK_HOSTS or host.rpartition(":")[0] in LOOPBACK_HOSTS):
        raise HttpError(403, "CONSOLE_REFUSED", "the Host must be a loopback name while the console is enabled")
    if request.path.startswith("/console/") and request.headers.get("Origin") not in (None, f"http://{host}"):
        raise HttpError(403, "CONSOLE_REFUSED", "the console does not accept cross-origin requests")
    return await handler(request)


class Console:
    def __init__(self, key: str, mesh: Mesh, authenticator: JwtAuthenticator) -> None:
        self._key = key.encode()
        self._mesh = mesh
        self._authenticator = authenticator

    def build_routes(self) -> list[web.RouteDef]:
        handlers = {
            "accounts": self._list_accounts,
            "create": self._create_account,
            "session": self._create_session,
            "explain": self._explain_feed,
            "lag": self._get_delivery_lag,
        }
        return [
            *(web.get(path, self._serve_static_file) for path in _STATIC_FILES),
            *(web.post(f"/console/{name}", self._require_console_key(handler)) for name, handler in handlers.items()),
        ]

    async def _list_accounts(self, _: web.Request) -> web.Response:
        """Returns the demo account and the accounts with ids 1 to 20, because no RPC lists all accounts."""
        response = await self._mesh.call(BatchGetProfilesRequest(user_ids=range(1, 21), usernames=[DEMO_USERNAME]))
        return build_success_response(render_message(response)["profiles"])

    async def _create_account(self, http_request: web.Request) -> web.Response:
        request = CreateProfileRequest()
        populate_message(request, await read_json_body(http_request), request.DESCRIPTOR.fields_by_name)
        return build_success_response(render_message((await self._mesh.call(request)).profile))

    async def _create_session(self, http_request: web.Request) -> web.Response:
        user = str((await read_json_body(http_request)).get("user", ""))
        if user.isdigit():
            profile = await get_profile_by_id(self._mesh, user)
        else:
            profile = await get_profile_by_username(self._mesh, user.removeprefix("@"))
        return build_success_response(
            {"profile": render_message(profile), "token": self._authenticator.create_console_token(profile.user_id)}
        )

    async def _explain_feed(self, http_request: web.Request) -> web.Response:
        request = ExplainFeedRequest()
        populate_message(request, await read_json_body(http_request), request.DESCRIPTOR.fields_by_name)
        return build_success_response(render_message(await self._mesh.call(request)))

    async def _get_delivery_lag(self, _: web.Request) -> web.Response:
        """Returns the combined backlog of the post service's outbox and the fan-out consumers."""
        post, fanout = await asyncio.gather(
            *(self._mesh.call(GetStatusRequest(), service=name) for name in ("post", "fanout"))
        )
        if unavailable_stores := [
            store for status in (post, fanout) for store, is_available in status.stores.items() if not is_available
        ]:
            raise UnavailableError(unavailable_stores[0])
        backlogs = [post.outbox, *fanout.consumers]
        event_count = sum(backlog.events for backlog in backlogs)
        return build_success_response(
            {"events": event_count, "seconds": max(backlog.oldest_seconds for backlog in backlogs)}
        )

    async def _serve_static_file(self, request: web.Request) -> web.Response:
        name, content_type = _STATIC_FILES[request.path]
        body = files("feedmesh.gateway").joinpath("static", name).read_bytes()
        return web.Response(body=body, content_type=content_type, charset="utf-8", headers=_STATIC_FILE_HEADERS)

    def _require_console_key(self, handler: Handler) -> Handler:
        async def handle_request(request: web.Request) -> web.StreamResponse:
            if not hmac.compare_digest(request.headers.get("X-Console-Key", "").encode(errors="replace"), self._key):
                raise HttpError(403, "CONSOLE_REFUSED", "open the console by the link that `feedmesh dev` printed")
            return await handler(request)

        return handle_request
