"""Parses JSON bodies and query parameters into proto messages.

It is stricter than protobuf's json_format, which accepts `true` for an enum and 1e18 for an id.
"""

import asyncio
import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from datetime import datetime
from typing import Any

import orjson
from aiohttp import web
from aiohttp.http import HttpProcessingError

from feedmesh.core.errors import InvalidFieldError
from feedmesh.gateway.envelope import HttpError
from feedmesh.gateway.json_types import get_json_type

_BODY_TIMEOUT_SECONDS = 10
_INTEGER_PATTERN = re.compile("-?[0-9]{1,19}")
_PYTHON_TYPES = {"string": (str,), "boolean": (bool,), "integer": (int,), "number": (int, float)}
_TYPE_DESCRIPTIONS = {
    "id": "an id, as a string of digits",
    "string": "a string in UTF-8",
    "boolean": "true or false",
    "integer": "an integer within the field's range",
    "number": "a number",
    "timestamp": "a timestamp with a time zone, such as 2030-01-31T12:00:00Z",
}


class FieldNotAllowedError(InvalidFieldError):
    def __init__(self, name: str, allowed_names: Iterable[str]) -> None:
        super().__init__(name, f"cannot be set here, only: {', '.join(allowed_names) or 'nothing'}")


async def read_json_body(request: web.Request) -> dict[str, Any]:
    if not request.body_exists:
        return {}
    try:
        async with asyncio.timeout(_BODY_TIMEOUT_SECONDS):
            body_bytes = await request.read()
        body = orjson.loads(body_bytes or b"{}")
    except web.HTTPRequestEntityTooLarge:
        raise HttpError(413, "BODY_TOO_LARGE", f"the body exceeds {request.client_max_size} bytes") from None
    except TimeoutError, ConnectionError, HttpProcessingError, web.RequestPayloadError:
        raise HttpError(
            408, "BODY_INCOMPLETE", f"the body was not fully received within {_BODY_TIMEOUT_SECONDS} s"
        ) from None
    except orjson.JSONDecodeError as error:
        raise InvalidFieldError("body", f"is not JSON: {error}") from None
    if not isinstance(body, dict):
        raise InvalidFieldError("body", "must be a JSON object")
    return body


def parse_query_parameter(field: Any, texts: list[str], name: str) -> Any:
    """Converts the values of the parameter `name` to a JSON value. A list is comma-separated, or repeats `name`."""
    if field.is_repeated:
        return [_parse_scalar(field, part) for text in texts for part in text.split(",") if part]
    if len(texts) > 1:
        raise InvalidFieldError(name, "is given more than once")
    return _parse_scalar(field, texts[0])


def populate_message(
    message: Any, values: Mapping[str, Any], allowed_fields: Mapping[str, Any], path_prefix: str = ""
) -> None:
    """Copies the JSON `values` to `message`. Raises InvalidFieldError for an invalid value or a disallowed field."""
    for key, value in values.items():
        name, field = path_prefix + key, allowed_fields.get(key)
        if field is None:
            raise FieldNotAllowedError(name, allowed_fields)
        # Null means unset only for these types. A null `visibility` must be rejected, because its default is public.
        if value is None and get_json_type(field) in ("id", "timestamp", "message"):
            continue
        if field.is_repeated and not isinstance(value, list):
            raise InvalidFieldError(name, "must be a list")
        for element in value if field.is_repeated else (value,):
            try:
                _set_field(message, field, element, name)
            except TypeError, ValueError, OverflowError:
                raise InvalidFieldError(name, f"must be {_describe_expected_value(field)}") from None


def _parse_scalar(field: Any, text: str) -> Any:
    match get_json_type(field):
        case "integer" if _INTEGER_PATTERN.fullmatch(text):
            return int(text)
        case "boolean":
            return {"true": True, "false": False}.get(text, text)
        case "number":
            with suppress(ValueError):
                return orjson.loads(text)
    return text


def _set_field(message: Any, field: Any, value: Any, name: str) -> None:
    json_type = get_json_type(field)
    if json_type == "message" and isinstance(value, dict):
        child = getattr(message, field.name).add() if field.is_repeated else getattr(message, field.name)
        child.SetInParent()
        populate_message(child, value, field.message_type.fields_by_name, f"{name}.")
        return
    if json_type == "timestamp" and (timestamp := datetime.fromisoformat(value)).tzinfo:
        getattr(message, field.name).FromDatetime(timestamp)
        return
    if json_type == "id" and _INTEGER_PATTERN.fullmatch(value):
        value = int(value)
    elif json_type == "enum" and isinstance(value, str) and value in field.enum_type.values_by_name:
        value = field.enum_type.values_by_name[value].number
    elif type(value) not in _PYTHON_TYPES.get(json_type, ()):
        raise TypeError
    if field.is_repeated:
        getattr(message, field.name).append(value)
    else:
        setattr(message, field.name, value)


def _describe_expected_value(field: Any) -> str:
    if field.enum_type:
        return "one of " + ", ".join(value.name for value in field.enum_type.values[1:])
    return _TYPE_DESCRIPTIONS.get(get_json_type(field), "an object")
