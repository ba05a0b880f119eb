"""The limit on the length of every repeated request field, checked before a handler runs."""

from collections.abc import Callable
from typing import Any, NamedTuple

from google.protobuf.descriptor import MethodDescriptor
from google.protobuf.message import Message

from feedmesh.core.validation import check_count
from feedmesh.rpc.catalog import is_internal

DEFAULT_LIMIT = 100
# Maps "Message.field" to its maximum length. A handler may apply a lower limit that depends on other fields.
_LIMITS = {
    "CreatePostRequest.attributes": 16,
    "CreatePostRequest.media": 10,
    "CreatePostRequest.mentions": 50,
    "EditPostRequest.attributes": 16,
    "EditPostRequest.media": 10,
    "EditPostRequest.mentions": 50,
    "FindAccountsRequest.external_ids": 20_000,
    "FindAccountsRequest.user_ids": 20_000,
    "ImportFollowsRequest.followee_ids": 10_000,
    "ImportFollowsRequest.follower_ids": 10_000,
    "ImportPostsRequest.posts": 2000,
    "ImportProfilesRequest.profiles": 20_000,
    "Media.variants": 8,
    "Poll.options": 10,
    "RecordViewsRequest.views": 1000,
    "Row.options": 1000,
    "RowBatch.rows": 25_000,
    "SetVoteRequest.options": 10,
    "UpsertProfilesRequest.profiles": 1000,
}
# The import handlers validate the lengths within these fields, and reject only the row that exceeds a limit.
ROW_VALIDATED_FIELDS = frozenset({"ImportedPost.post", "Row.post", "Row.moderation"})


class FieldLimit(NamedTuple):
    name: str
    # None for a singular message field.
    max_count: int | None
    children: tuple[FieldLimit, ...]


def build_field_limits(message: Any) -> tuple[FieldLimit, ...]:
    """Returns the fields of the descriptor `message` that are repeated or contain a repeated field."""
    limits = []
    for field in message.fields:
        key = f"{message.name}.{field.name}"
        if key in ROW_VALIDATED_FIELDS:
            continue
        children = build_field_limits(field.message_type) if field.message_type else ()
        if field.is_repeated or children:
            max_count = _LIMITS.get(key, DEFAULT_LIMIT) if field.is_repeated else None
            limits.append(FieldLimit(field.name, max_count, children))
    return tuple(limits)


def build_limit_check(method: MethodDescriptor) -> Callable[[Message], None]:
    """Returns a validator that raises INVALID_FIELD if a `method` request exceeds a limit. Internal RPCs are exempt."""
    limits = () if is_internal(method) else build_field_limits(method.input_type)
    return lambda request: _check_limits(request, limits, "")


def _check_limits(message: Message, limits: tuple[FieldLimit, ...], prefix: str) -> None:
    for name, max_count, children in limits:
        if max_count is None:
            if message.HasField(name):
                _check_limits(getattr(message, name), children, f"{prefix}{name}.")
        elif elements := getattr(message, name):
            check_count(elements, prefix + name, max_count)
            for index, element in enumerate(elements if children else ()):
                _check_limits(element, children, f"{prefix}{name}[{index}].")
