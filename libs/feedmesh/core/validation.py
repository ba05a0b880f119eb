"""Validation of request fields. Each function raises InvalidFieldError with the field's name."""

import time
from collections.abc import Collection, Sized

from google.protobuf.timestamp_pb2 import Timestamp

from feedmesh.core.errors import InvalidFieldError
from feedmesh.core.text_length import is_blank
from feedmesh.core.urls import is_web_url

_MAX_TIMESTAMP_SECONDS = 253_402_300_799  # 9999-12-31T23:59:59Z, the maximum of a Timestamp.


def check_id(value: int, field: str) -> int:
    if value <= 0:
        raise InvalidFieldError(field, "must be a positive id")
    return value


def check_optional_id(value: int, field: str) -> int:
    return value and check_id(value, field)


def check_ids(values: Collection[int], field: str, max_count: int) -> None:
    check_count(values, field, max_count)
    check_id(min(values, default=1), field)


def check_count(values: Sized, field: str, max_count: int) -> None:
    if len(values) > max_count:
        raise InvalidFieldError(field, f"has {len(values):,} items; the limit is {max_count:,}")


def check_range(value: float, field: str, min_value: float, max_value: float) -> None:
    if not min_value <= value <= max_value:
        raise InvalidFieldError(field, f"must be from {min_value:,} to {max_value:,}")


def check_text(value: str, field: str, max_length: int, *, required: bool = False) -> None:
    if len(value) > max_length:
        raise InvalidFieldError(field, f"has {len(value):,} characters; the limit is {max_length:,}")
    if required and is_blank(value):
        raise InvalidFieldError(field, "is required")


def check_tag(value: str) -> str:
    """Validates the tag `value`, and returns it without surrounding whitespace and # signs."""
    tag = value.strip().strip("#＃")
    check_text(tag, "tag", 200, required=True)
    return tag


def check_url(value: str, field: str, *, required: bool = False) -> None:
    if (value or required) and not is_web_url(value):
        raise InvalidFieldError(field, "must be an http or https URL of at most 2,048 characters")


def check_enum(value: int, field: str, allowed_values: Collection[int]) -> None:
    if value not in allowed_values:
        raise InvalidFieldError(field, f"has the unknown value {value}")


def check_time(value: Timestamp, field: str) -> float:
    """Validates the timestamp `value`, and returns it in Unix seconds."""
    if not (0 <= value.seconds <= _MAX_TIMESTAMP_SECONDS and 0 <= value.nanos < 10**9):
        raise InvalidFieldError(field, "is not a valid time")
    return value.seconds + value.nanos / 1e9


def check_future_time(value: Timestamp, field: str) -> None:
    if check_time(value, field) <= time.time():
        raise InvalidFieldError(field, "must be in the future")
