"""The keys of the unique name index (profile_names) and of change timestamps (profile_stamps)."""

from collections.abc import Iterable, Mapping

from feedmesh.profile.fields import TIMESTAMPED_FIELDS
from feedmesh.storage.change_timestamps import EntityKey
from feedmesh.v1.resources_pb2 import Profile

USERNAME_PREFIX = b"u"
EXTERNAL_ID_PREFIX = b"e"


def build_username_key(username: str) -> bytes:
    return USERNAME_PREFIX + username.encode().lower()


def build_external_id_key(external_id: str) -> bytes:
    return EXTERNAL_ID_PREFIX + external_id.encode()


def build_name_keys(profile: Profile) -> list[bytes]:
    """Returns the keys of the username and the external id of `profile`, omitting an empty one."""
    keys = build_username_key(profile.username), build_external_id_key(profile.external_id)
    return [key for key in keys if len(key) > 1]


def build_entity_keys(user_ids: Iterable[int]) -> list[EntityKey]:
    """Returns the change timestamp keys of `user_ids`: `(user_id,)` for imports, and `(user_id, field)` for RPCs."""
    return [key for user_id in user_ids for key in ((user_id,), *((user_id, field) for field in TIMESTAMPED_FIELDS))]


def get_latest_timestamp(timestamps: Mapping[EntityKey, int], user_id: int) -> int:
    return max(timestamps.get(key, 0) for key in build_entity_keys([user_id]))
