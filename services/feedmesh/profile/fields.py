"""The fields of a profile, and their validation."""

import re
from collections.abc import Iterable
from copy import copy

from feedmesh.core.errors import InvalidFieldError
from feedmesh.core.text_length import is_blank
from feedmesh.core.validation import check_optional_id, check_text, check_url
from feedmesh.v1.resources_pb2 import Profile

WRITABLE_FIELDS = ("username", "display_name", "avatar_url", "external_id", "private", "bio")
TIMESTAMPED_FIELDS = (*WRITABLE_FIELDS, "suspended")
_USERNAME_PATTERN = re.compile(r"[A-Za-z0-9_]{0,30}")


def merge_fields(profile: Profile, source: object, fields: Iterable[str] = WRITABLE_FIELDS) -> Profile:
    """Returns a copy of `profile` in which `fields` have the values of `source`."""
    merged_profile = copy(profile)
    for field in fields:
        setattr(merged_profile, field, getattr(source, field))
    return merged_profile


def check_profile(profile: Profile, prefix: str = "") -> None:
    check_optional_id(profile.user_id, f"{prefix}user_id")
    if not _USERNAME_PATTERN.fullmatch(profile.username):
        raise InvalidFieldError(f"{prefix}username", "must be 1 to 30 of A-Z, a-z, 0-9 and _")
    check_text(profile.display_name, f"{prefix}display_name", 100)
    if profile.display_name and is_blank(profile.display_name):
        raise InvalidFieldError(f"{prefix}display_name", "must be empty or have a visible character")
    check_url(profile.avatar_url, f"{prefix}avatar_url")
    check_text(profile.external_id, f"{prefix}external_id", 128)
    check_text(profile.bio, f"{prefix}bio", 1000)
