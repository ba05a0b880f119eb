"""The JSON representation of each proto field, shared by parsing, rendering and the OpenAPI document."""

from functools import cache
from typing import Any, Literal

from google.protobuf.descriptor import FieldDescriptor

type JsonType = Literal[
    "boolean", "bytes", "enum", "id", "integer", "map", "message", "number", "string", "timestamp", "well_known"
]

_INT64_TYPES = (FieldDescriptor.CPPTYPE_INT64, FieldDescriptor.CPPTYPE_UINT64)
_SCALAR_TYPES: dict[int, JsonType] = {
    FieldDescriptor.CPPTYPE_STRING: "string",
    FieldDescriptor.CPPTYPE_BOOL: "boolean",
    FieldDescriptor.CPPTYPE_DOUBLE: "number",
    FieldDescriptor.CPPTYPE_FLOAT: "number",
    FieldDescriptor.CPPTYPE_ENUM: "enum",
}


@cache
def get_json_type(field: Any) -> JsonType:
    """Returns the JSON type of `field`, or of its elements if it is repeated.

    A 64-bit id is encoded as a string, because JavaScript would round it. Any other integer is encoded as a number.
    """
    if message_type := field.message_type:
        if message_type.GetOptions().map_entry:
            return "map"
        if message_type.full_name == "google.protobuf.Timestamp":
            return "timestamp"
        return "well_known" if message_type.full_name.startswith("google.protobuf.") else "message"
    if field.cpp_type in _INT64_TYPES and field.name.rpartition("_")[2] in ("id", "ids"):
        return "id"
    return "bytes" if field.type == FieldDescriptor.TYPE_BYTES else _SCALAR_TYPES.get(field.cpp_type, "integer")


def is_inlined(field: Any) -> bool:
    """Returns whether the fields of the message `field` are merged into its parent object, as FeedItem.post's are."""
    return bool(field.full_name == "feedmesh.v1.FeedItem.post")
