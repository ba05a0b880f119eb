"""Authenticates an HTTP request and converts it to the RPC request of its route."""

import re
from functools import reduce
from typing import Any, NamedTuple

from aiohttp import web

from feedmesh.core.errors import InvalidFieldError
from feedmesh.gateway.authentication import JwtAuthenticator, UnauthenticatedError
from feedmesh.gateway.exposure import ExposurePolicy
from feedmesh.gateway.field_selection import SELECTION_PARAMETERS, add_owner_paths, build_read_mask
from feedmesh.gateway.parsing import FieldNotAllowedError, parse_query_parameter, populate_message, read_json_body
from feedmesh.gateway.profile_lookup import get_profile_by_username
from feedmesh.gateway.route import ACCOUNT_FIELDS, Route
from feedmesh.rpc.mesh import Mesh

_TRACEPARENT_PATTERN = re.compile("[0-9a-f]{2}-[0-9a-f]{32}-[0-9a-f]{16}-[0-9a-f]{2}")


class ParsedRequest(NamedTuple):
    # An instance of the route's `request_type`.
    message: Any
    metadata: tuple[tuple[str, str], ...]
    # The FeedItem paths that the client selected; empty selects every field.
    read_mask: tuple[str, ...]
    # The authenticated user's id; 0 for an anonymous request.
    user_id: int


class RequestBuilder:
    def __init__(self, route: Route, mesh: Mesh, authenticator: JwtAuthenticator, policy: ExposurePolicy) -> None:
        self._route = route
        self._mesh = mesh
        self._authenticator = authenticator
        self._policy = policy

    async def build_request(self, http_request: web.Request) -> ParsedRequest:
        route = self._route
        user_id = await self._authenticator.authenticate_user(http_request.headers.get("Authorization"))
        if not (user_id or route.allows_anonymous):
            raise UnauthenticatedError
        message: Any = route.request_type()
        target = getattr(message, route.container_field) if route.container_field else message
        # A repeated container field receives exactly one element.
        target = target.add() if hasattr(target, "add") else target

        read_mask = self._apply_query(http_request, target) if http_request.query_string else ()
        if read_mask:
            message.read_mask.paths.extend(add_owner_paths(read_mask))
        self._apply_body(await read_json_body(http_request), message, target)
        for name, text in http_request.match_info.items():
            if name in ACCOUNT_FIELDS and text.startswith("@"):
                text = str((await get_profile_by_username(self._mesh, text[1:])).user_id)
            populate_message(target, {name: text}, route.path_fields)
        for name, value in route.fixed_values.items():
            setattr(target, name, value)
        if route.actor_field:
            setattr(target, route.actor_field, user_id)
        return ParsedRequest(message, _get_trace_metadata(http_request), read_mask, user_id)

    def _apply_query(self, http_request: web.Request, target: Any) -> tuple[str, ...]:
        """Copies the query parameters to `target`, and returns the read mask that `fields` and `include` select."""
        query, query_fields = http_request.query, self._route.query_fields
        selection_parameters = SELECTION_PARAMETERS if self._route.has_read_mask else ()
        for name in set(query).difference(selection_parameters):
            if name not in query_fields:
                raise FieldNotAllowedError(name, [*query_fields, *selection_parameters])
            parent = reduce(getattr, name.split(".")[:-1], target)
            value = parse_query_parameter(query_fields[name], query.getall(name), name)
            populate_message(parent, {name: value}, query_fields)
        fields, include = (",".join(query.getall(name)) if name in query else None for name in SELECTION_PARAMETERS)
        return build_read_mask(fields, include, self._policy)

    def _apply_body(self, body: dict[str, Any], message: Any, target: Any) -> None:
        route = self._route
        populate_message(target, body, route.body_fields)
        if "clear" in body and not set(target.clear) <= set(clearable_names := route.clearable.split()):
            raise InvalidFieldError("clear", f"may contain only {', '.join(clearable_names)}")
        if route.http_method == "PATCH" and hasattr(message, "update_mask"):
            if not body:
                raise InvalidFieldError("body", f"must set one of {', '.join(route.body_fields)}")
            message.update_mask.paths.extend(body)


def _get_trace_metadata(http_request: web.Request) -> tuple[tuple[str, str], ...]:
    """Returns the `traceparent` header as gRPC metadata. W3C Trace Context requires ignoring a malformed header."""
    traceparent = http_request.headers.get("traceparent")
    return (("traceparent", traceparent),) if traceparent and _TRACEPARENT_PATTERN.fullmatch(traceparent) else ()
