"""Parsers for nested values: lists and objects in JSON Lines, and JSON-encoded cells in a table."""

import re
from collections.abc import Callable
from typing import Any

from google.protobuf.json_format import ParseDict, ParseError
from google.protobuf.message import Message

from feedmesh.importer import values
from feedmesh.importer.errors import InvalidValueError
from feedmesh.importer.jsonl import DECODER
from feedmesh.v1.post_pb2 import CreatePostRequest
from feedmesh.v1.transfer_pb2 import Row

_POLL_OPTIONS = re.compile(r"\[?\s*(\d([\s,;|]+\d)*)?\s*\]?", re.ASCII)


def parse_post_field(field: str, cell: Any) -> object:
    """Parses `cell` as the protobuf JSON encoding of `field` of CreatePostRequest."""
    value = _decode_json(cell)
    if field == "media" and isinstance(value, list):
        for media in value:
            if isinstance(media, dict) and isinstance(media.get("type"), str):
                media["type"] = "MEDIA_TYPE_" + media["type"].upper().removeprefix("MEDIA_TYPE_")
    return _parse_message_field(CreatePostRequest(), field, value)


def parse_moderation(cell: Any) -> object:
    return _parse_message_field(Row(), "moderation", _decode_json(cell))


def parse_mentions(parse_account: Callable[[str], object], cell: Any) -> list[dict[str, object]] | None:
    if (value := _decode_json(cell)) is None:
        return None
    if not isinstance(value, list) or not all(
        isinstance(mention, dict)
        and isinstance(mention.get("user_id"), str)
        and isinstance(mention.get("username", ""), str)
        for mention in value
    ):
        raise InvalidValueError("is not a list of objects with a user_id and a username")
    return [
        {"user_id": parse_account(mention["user_id"]), "username": values.parse_text(mention.get("username", ""))}
        for mention in value
    ]


def parse_poll_options(cell: Any) -> list[int]:
    text = " ".join(map(str, cell)) if isinstance(cell, list) else str(cell).strip()
    if not _POLL_OPTIONS.fullmatch(text):
        raise InvalidValueError("is not a list of numbers from 0 to 9")
    return list(map(int, re.findall(r"\d", text)))


def _decode_json(cell: Any) -> Any:
    if not isinstance(cell, str):
        return cell
    try:
        return None if values.is_null(cell) else DECODER.decode(cell)
    except ValueError, RecursionError:
        raise InvalidValueError("is not JSON") from None


def _parse_message_field(message: Message, field: str, value: Any) -> object:
    if not value:
        return None
    try:
        return getattr(ParseDict({field: value}, message), field)
    except ParseError, ValueError, TypeError, AttributeError:
        raise InvalidValueError("does not match the fields and types of the API's message") from None
