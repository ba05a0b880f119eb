"""Read masks: the requested fields of a FeedItem, including fields of repeated messages."""

from collections.abc import Iterable
from functools import lru_cache

from google.protobuf.descriptor import Descriptor
from google.protobuf.field_mask_pb2 import FieldMask
from google.protobuf.message import Message

from feedmesh.core.errors import InvalidFieldError
from feedmesh.core.validation import check_count
from feedmesh.v1.feed_pb2 import FeedItem

# The requested fields by name. An empty tree selects every field of its message.
type FieldTree = dict[str, FieldTree]

# A mask whose paths start at the response may name these fields, which are sent regardless.
_RESPONSE_FIELDS = ("next_page_token", "degraded", "refresh_token")
_MAX_PATH_COUNT = 100
_MAX_PATH_LENGTH = 100


class ReadMask:
    """A parsed read mask. The `includes_` attributes cover both an item and its quoted item."""

    __slots__ = ("fields", "includes_counters", "includes_extensions", "includes_viewer_state", "quoted")

    def __init__(self, fields: FieldTree) -> None:
        self.fields = fields
        # The mask of the quoted item; None if the quoted item is not requested.
        self.quoted: ReadMask | None = None
        if not fields:
            self.quoted = self
        elif "quoted" in fields:
            self.quoted = ReadMask(fields["quoted"])
            fields["quote_unavailable"] = {}
        if "extensions" in fields:
            fields["missing_extensions"] = {}
        self.includes_counters = self._includes_field("counters")
        self.includes_extensions = self._includes_field("extensions")
        self.includes_viewer_state = self._includes_field("viewer")

    def _includes_field(self, name: str) -> bool:
        return not self.fields or name in self.fields or bool(self.quoted and self.quoted._includes_field(name))


FULL_MASK = ReadMask({})
ENTRY_ID_MASK = ReadMask({"entry_id": {}})


def parse_read_mask(field_mask: FieldMask) -> ReadMask:
    """Parses `field_mask`. Raises InvalidFieldError for a path that is not a field of FeedItem."""
    if not field_mask.paths:
        return FULL_MASK
    check_count(field_mask.paths, "read_mask.paths", _MAX_PATH_COUNT)
    if max(map(len, field_mask.paths)) > _MAX_PATH_LENGTH:
        raise InvalidFieldError("read_mask", f"has a path of over {_MAX_PATH_LENGTH} characters")
    return _parse_paths(*field_mask.paths)


@lru_cache(maxsize=20_000)
def apply_read_mask(part: bytes, mask: ReadMask) -> bytes:
    """Returns the serialised partial FeedItem `part` without the fields that `mask` omits."""
    item = FeedItem.FromString(part)
    _prune_fields(item, mask.fields)
    return item.SerializeToString()


@lru_cache(maxsize=256)
def _parse_paths(*paths: str) -> ReadMask:
    fields: FieldTree = {}
    item_paths = (path.removeprefix("items.").removeprefix("item.") for path in paths)
    # Shorter paths come last, so that they replace the longer paths that they include.
    for path in sorted(item_paths, key=len, reverse=True):
        if path in ("*", "items", "item"):
            return FULL_MASK
        if path in _RESPONSE_FIELDS:
            continue
        *parent_names, leaf_name = _split_path(path)
        node = fields
        for name in parent_names:
            node = node.setdefault(name, {})
        node[leaf_name] = {}
    return ReadMask(fields) if fields else ENTRY_ID_MASK


def _split_path(path: str) -> list[str]:
    names = path.split(".")
    message: Descriptor | None = FeedItem.DESCRIPTOR
    for name in names:
        if message is None or message.GetOptions().map_entry or name not in message.fields_by_name:
            raise InvalidFieldError("read_mask", f"names {path!r}, which is not a field of FeedItem")
        message = message.fields_by_name[name].message_type
    return names


def _prune_fields(message: Message, fields: FieldTree) -> None:
    for field, value in message.ListFields() if fields else ():
        if field.name not in fields:
            message.ClearField(field.name)
        elif fields[field.name]:
            children: Iterable[Message] = [value] if isinstance(value, Message) else value
            for child in children:
                _prune_fields(child, fields[field.name])
