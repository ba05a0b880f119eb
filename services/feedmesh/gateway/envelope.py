"""The JSON envelope of every response, and the HTTP status of each error."""

import math
from collections.abc import Mapping
from typing import Any, NamedTuple

import orjson
import structlog
from aiohttp import web
from aiohttp.typedefs import Handler

from feedmesh.core.errors import ServiceError

RESPONSE_HEADERS = {
    "Content-Type": "application/json",
    "Cache-Control": "no-store",
    "X-Content-Type-Options": "nosniff",
}
_MAX_ERROR_TEXT_LENGTH = 500
# HTTP statuses by error reason or, if the reason is not listed, by gRPC status name.
_HTTP_STATUSES = {
    "INVALID_ARGUMENT": 400,
    "PERMISSION_DENIED": 403,
    "NOT_FOUND": 404,
    "ALREADY_EXISTS": 409,
    "FAILED_PRECONDITION": 409,
    "RATE_LIMITED": 429,
    "INTERNAL": 500,
    # Both errors mean that a service rejected the gateway's own token, so reauthenticating the user has no effect.
    "UNAUTHENTICATED": 502,
    "CALLER_NOT_ALLOWED": 502,
    "DEADLINE_EXCEEDED": 504,
}
# The HTTP parameter name of each request field that the gateway renames.
PARAMETER_NAMES = {"page_token": "cursor", "page_size": "limit", "read_mask": "fields"}


class ResponseContent(NamedTuple):
    data: Any
    meta: dict[str, Any]


class HttpError(Exception):
    """An error that originates in the HTTP layer and has no gRPC equivalent."""

    def __init__(self, status: int, code: str, message: str, headers: Mapping[str, str] = {}) -> None:
        super().__init__(message)
        self.status = status
        self.code = code
        self.headers = headers


def get_http_status(error: ServiceError) -> int:
    return _HTTP_STATUSES.get(error.reason) or _HTTP_STATUSES.get(error.code.name, 503)


def build_success_response(data: Any, meta: Mapping[str, Any] = {}) -> web.Response:
    headers = RESPONSE_HEADERS | {"X-Next-Cursor": cursor} if (cursor := meta.get("cursor")) else RESPONSE_HEADERS
    return web.Response(body=encode_success_body(data, meta), headers=headers)


def encode_success_body(data: Any, meta: Mapping[str, Any]) -> bytes:
    return orjson.dumps({"success": True, "data": data, "meta": meta}, option=orjson.OPT_UTC_Z)


def build_error_response(error: ServiceError | HttpError) -> web.Response:
    if isinstance(error, ServiceError):
        return _convert_service_error(error)
    return _build_error_envelope(error.status, error.code, str(error), error.headers)


@web.middleware
async def handle_errors(request: web.Request, handler: Handler) -> web.StreamResponse:
    try:
        return await handler(request)
    except (ServiceError, HttpError) as error:
        return build_error_response(error)
    except web.HTTPClientError as error:
        code = {404: "ROUTE_NOT_FOUND", 405: "METHOD_NOT_ALLOWED"}.get(error.status, "BAD_REQUEST")
        headers = {"Allow": error.headers["Allow"]} if "Allow" in error.headers else {}
        return _build_error_envelope(
            error.status, code, f"{error.reason.lower()}; /api/v1/openapi.json lists the routes", headers
        )
    except Exception:
        structlog.get_logger().exception("request failed")
        return _build_error_envelope(500, "INTERNAL", "internal error; see the gateway's log", {})


def _convert_service_error(error: ServiceError) -> web.Response:
    message, headers, extra_fields = error.message, {}, dict[str, Any]()
    if error.field:
        field = PARAMETER_NAMES.get(error.field, error.field.removeprefix("profile."))
        message = message.replace(error.field, field, 1)
        extra_fields["details"] = {"field": _sanitize_text(field)}
    if error.retry_after is not None:
        extra_fields["retry_after"] = math.ceil(error.retry_after)
        headers["Retry-After"] = str(extra_fields["retry_after"])
    return _build_error_envelope(get_http_status(error), error.reason, message, headers, **extra_fields)


def _build_error_envelope(
    status: int, code: str, message: str, headers: Mapping[str, str], **extra_fields: Any
) -> web.Response:
    error = {"code": code, "message": _sanitize_text(message), "details": {}, **extra_fields}
    body = orjson.dumps({"success": False, "error": error})
    return web.Response(status=status, body=body, headers={**RESPONSE_HEADERS, **headers})


def _sanitize_text(text: str) -> str:
    """Truncates `text` and replaces lone surrogates, because an error can quote arbitrary input from the request."""
    return text[:_MAX_ERROR_TEXT_LENGTH].encode(errors="replace").decode()
