"""Converts the `fields` and `include` query parameters to the paths of a read mask."""

import re
from functools import lru_cache
from typing import Any

from feedmesh.core.errors import InvalidFieldError
from feedmesh.gateway.exposure import OWNER_ID_FIELDS, ExposurePolicy
from feedmesh.gateway.json_types import get_json_type, is_inlined
from feedmesh.v1.feed_pb2 import FeedItem

SELECTION_PARAMETERS = ("fields", "include")
MAX_FIELDS_LENGTH = 1000
_ITEM_TYPE: Any = FeedItem.DESCRIPTOR
_ITEM_FIELDS = ExposurePolicy().get_fields(_ITEM_TYPE)
# The nested messages of a FeedItem, which are the valid values of `include`.
INCLUDABLE_FIELDS = tuple(name for name, field in _ITEM_FIELDS.items() if field.message_type and not is_inlined(field))
_BASE_FIELDS = tuple(name for name in _ITEM_FIELDS if name not in INCLUDABLE_FIELDS)


@lru_cache(maxsize=512)
def build_read_mask(fields: str | None, include: str | None, policy: ExposurePolicy) -> tuple[str, ...]:
    """Returns the selected paths, or an empty mask, which selects every field, if both parameters are None.

    `include` adds whole nested messages to `fields` or, if `fields` is None, to the post and the item's scalar fields.
    """
    if fields is None and include is None:
        return ()
    included_names = sorted({name.strip() for name in include.split(",")}) if include else []
    if not set(INCLUDABLE_FIELDS).issuperset(included_names):
        raise InvalidFieldError("include", f"may contain only {', '.join(INCLUDABLE_FIELDS)}")
    return (*(_BASE_FIELDS if fields is None else _parse_fields(fields, policy)), *included_names)


@lru_cache(maxsize=512)
def add_owner_paths(mask: tuple[str, ...]) -> tuple[str, ...]:
    """Returns `mask` plus the owner id path of each owner-only field, which rendering needs to check ownership."""
    paths = dict.fromkeys(mask)
    for path in mask:
        *parent_names, name = path.split(".")
        message_type = _ITEM_TYPE
        for parent_name in parent_names:
            message_type = message_type.fields_by_name[parent_name].message_type
        if owner_id_field := OWNER_ID_FIELDS.get(f"{message_type.full_name}.{name}"):
            paths[".".join([*parent_names, owner_id_field])] = None
    return tuple(paths)


def _parse_fields(fields: str, policy: ExposurePolicy) -> list[str]:
    if len(fields) > MAX_FIELDS_LENGTH:
        raise InvalidFieldError("fields", f"must be at most {MAX_FIELDS_LENGTH} characters")
    syntax_error = InvalidFieldError("fields", "must have the form id,text,author(username,avatar_url)")
    paths, parent_names, previous_token = [], list[str](), ""
    for token in (*re.findall(r"[^\s(),]+|[(),]", fields), ","):
        follows_name = previous_token not in ("", "(", ")", ",")
        if token not in ("(", ")", ","):
            if follows_name or previous_token == ")":
                raise syntax_error
        elif token == "(" and follows_name:
            parent_names.append(previous_token)
        elif token == "(" or not (follows_name or previous_token == ")") or (token == ")" and not parent_names):
            raise syntax_error
        else:
            if follows_name:
                paths.append(_resolve_path(".".join([*parent_names, previous_token]), policy))
            if token == ")":
                parent_names.pop()
        previous_token = token
    if parent_names:
        raise syntax_error
    return paths


def _resolve_path(path: str, policy: ExposurePolicy) -> str:
    """Converts a JSON path to a proto path, in which the inlined fields of a post have the prefix `post.`."""
    message_type, names = _ITEM_TYPE, []
    for name in path.split("."):
        if message_type is _ITEM_TYPE and name not in _ITEM_FIELDS:
            names.append("post")
            message_type = _ITEM_TYPE.fields_by_name["post"].message_type
        if message_type is None or not (field := policy.get_fields(message_type).get(name)):
            raise InvalidFieldError("fields", f"contains {path!r}, which is not a field of a feed item")
        names.append(name)
        message_type = field.message_type if get_json_type(field) == "message" else None
    return ".".join(names)
