"""Validates the fields of CreatePost and EditPost requests."""

import re
import unicodedata
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

from feedmesh.core.errors import InvalidFieldError
from feedmesh.core.text_length import count_graphemes, get_visible_text, is_blank
from feedmesh.core.validation import (
    check_count,
    check_enum,
    check_id,
    check_optional_id,
    check_range,
    check_text,
    check_time,
    check_url,
)
from feedmesh.post.settings import ServiceSettings
from feedmesh.v1 import resources_pb2 as resources
from feedmesh.v1.post_pb2 import CreatePostRequest, EditPostRequest

MAX_MENTIONS = 50
CLEARABLE_FIELDS = ("location", "attributes", "media", "card")
_LANGUAGE_TAG = re.compile(r"[A-Za-z]{2,8}(-[A-Za-z0-9]{1,8}){0,4}")
_MEDIA_TYPES = resources.MediaType.values()[1:]


def check_new_post(request: CreatePostRequest, settings: ServiceSettings) -> None:
    _check_content(request, settings)
    check_not_blank(request)
    check_optional_id(request.reply_to_id, "reply_to_id")
    check_optional_id(request.quote_of_id, "quote_of_id")
    check_text(request.request_id, "request_id", 128)
    check_text(request.external_id, "external_id", 128)
    if request.HasField("expires_at"):
        check_time(request.expires_at, "expires_at")
    if request.HasField("poll"):
        _check_poll(request.poll)
    if request.visibility == resources.VISIBILITY_LISTED:
        check_id(request.list_id, "list_id")


def check_edit_request(request: EditPostRequest, settings: ServiceSettings) -> None:
    _check_content(request, settings)
    check_id(request.post_id, "post_id")
    if not set(request.clear) <= set(CLEARABLE_FIELDS):
        raise InvalidFieldError("clear", f"may name only {', '.join(CLEARABLE_FIELDS)}")
    if len(request.ListFields()) == 2:
        raise InvalidFieldError("text", "or another field to change is required")


def check_not_blank(post: CreatePostRequest | resources.Post) -> None:
    if is_blank(post.text) and not post.media:
        raise InvalidFieldError("text", "is required in a post without media")


def _check_content(request: CreatePostRequest | EditPostRequest, settings: ServiceSettings) -> None:
    check_id(request.author_id, "author_id")
    text = request.text
    if (size := len(text.encode())) > settings.max_text_bytes:
        raise InvalidFieldError("text", f"has {size:,} bytes; the limit is {settings.max_text_bytes:,}")
    if len(text) > settings.max_graphemes and (length := count_graphemes(text)) > settings.max_graphemes:
        raise InvalidFieldError("text", f"has {length:,} graphemes; the limit is {settings.max_graphemes:,}")
    # Only the fields that are set are checked: most requests set few, and an unset field is always valid.
    for field, value in request.ListFields():
        if check := _FIELD_CHECKS.get(field.name):
            check(value, field.name)
    if check_optional_id(request.list_id, "list_id") and request.visibility != resources.VISIBILITY_LISTED:
        raise InvalidFieldError("list_id", "requires VISIBILITY_LISTED")


def _check_poll(poll: resources.Poll) -> None:
    check_range(len(poll.options), "poll.options", 2, 10)
    index_by_label: dict[str, int] = {}
    for index, option in enumerate(poll.options):
        field = f"poll.options[{index}]"
        check_text(option, field, 100, required=True)
        label = unicodedata.normalize("NFC", get_visible_text(option).casefold())
        if (first_index := index_by_label.setdefault(label, index)) != index:
            raise InvalidFieldError(field, f"duplicates poll.options[{first_index}]")
    check_time(poll.closes_at, "poll.closes_at")


def _check_language(language: str, field: str) -> None:
    if language and not _LANGUAGE_TAG.fullmatch(language):
        raise InvalidFieldError(field, "must be a BCP 47 tag, such as en or zh-Hans")


def _check_mentions(mentions: Sequence[resources.Mention], field: str) -> None:
    check_count(mentions, field, MAX_MENTIONS)
    for index, mention in enumerate(mentions):
        check_id(mention.user_id, f"{field}[{index}].user_id")
        check_text(mention.username, f"{field}[{index}].username", 100)


def _check_attributes(attributes: Mapping[str, str], field: str) -> None:
    check_count(attributes, field, 16)
    for key, value in attributes.items():
        check_text(key, f"{field}.key", 64, required=True)
        check_text(value, f"{field}.value", 256)


def _check_location(location: resources.Location, field: str) -> None:
    check_range(location.latitude, f"{field}.latitude", -90, 90)
    check_range(location.longitude, f"{field}.longitude", -180, 180)
    check_text(location.name, f"{field}.name", 200)


def _check_card(card: resources.Card, field: str) -> None:
    check_url(card.url, f"{field}.url", required=True)
    check_url(card.image_url, f"{field}.image_url")
    check_text(card.title, f"{field}.title", 300)
    check_text(card.description, f"{field}.description", 1000)
    check_text(card.display_url, f"{field}.display_url", 200)


def _check_media_list(media: Sequence[resources.Media], field: str) -> None:
    check_count(media, field, 10)
    for index, attachment in enumerate(media):
        _check_media(attachment, f"{field}[{index}]")


def _check_media(media: resources.Media, field: str) -> None:
    check_enum(media.type, f"{field}.type", _MEDIA_TYPES)
    check_text(media.alt_text, f"{field}.alt_text", 1500)
    check_count(media.variants, f"{field}.variants", 8)
    _check_media_file(media, field, media.duration_ms)
    for index, variant in enumerate(media.variants):
        check_text(variant.name, f"{field}.variants[{index}].name", 64)
        _check_media_file(variant, f"{field}.variants[{index}]")


def _check_media_file(file: resources.Media | resources.MediaVariant, field: str, duration_ms: int = 0) -> None:
    check_url(file.url, f"{field}.url", required=True)
    if min(file.width, file.height, file.size_bytes, duration_ms) < 0:
        raise InvalidFieldError(field, "has a negative size or duration")


_FIELD_CHECKS: dict[str, Callable[[Any, str], None]] = {
    "visibility": partial(check_enum, allowed_values=resources.Visibility.values()),
    "reply_policy": partial(check_enum, allowed_values=resources.ReplyPolicy.values()),
    "quote_policy": partial(check_enum, allowed_values=resources.QuotePolicy.values()),
    "title": partial(check_text, max_length=200),
    "type": partial(check_text, max_length=64),
    "channel": partial(check_text, max_length=64),
    "language": _check_language,
    "mentions": _check_mentions,
    "attributes": _check_attributes,
    "media": _check_media_list,
    "location": _check_location,
    "card": _check_card,
}
