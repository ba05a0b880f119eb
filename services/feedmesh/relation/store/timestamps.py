"""The change timestamp store and its keys, other than `EdgeKey`. Keys are hashed and stored, so must not change."""

from typing import NamedTuple

from feedmesh.core.ids import hash_name
from feedmesh.storage.change_timestamps import ChangeTimestampStore, EntityKey
from feedmesh.text.entities import normalize_tag
from feedmesh.text.words import normalize_keyword
from feedmesh.v1.relation_controls_pb2 import CONTROL_KIND_TAG, Control

CHANGE_TIMESTAMPS = ChangeTimestampStore("relation")


class ControlKey(NamedTuple):
    user_id: int
    entity_type: str
    kind: int
    # The hash of the normalized text, as in the `name` column.
    name_hash: int


def build_control_key(control: Control) -> ControlKey:
    normalize_text = normalize_tag if control.kind == CONTROL_KIND_TAG else normalize_keyword
    return ControlKey(control.user_id, "control", control.kind, hash_name(normalize_text(control.text)))


def build_list_key(user_id: int, list_id: int) -> EntityKey:
    return user_id, "list", list_id


def build_import_marker_key(requester_id: int, target_id: int) -> EntityKey:
    """Returns the key that stores when an import last wrote the follow request, in Unix milliseconds.

    A pending request was imported if its `created_ms` is not later than that time.
    """
    return target_id, "imported request", requester_id
