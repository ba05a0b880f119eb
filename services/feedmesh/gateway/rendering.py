"""Renders proto messages as JSON values.

Rendering is most of the gateway's CPU cost per page, so each field's conversion is compiled once and cached.
"""

from base64 import b64encode
from collections.abc import Callable, Iterable
from datetime import UTC, datetime, timedelta
from functools import cache, lru_cache
from typing import Any

from google.protobuf.json_format import MessageToDict

from feedmesh.gateway.exposure import ATTRIBUTES_FIELD, OWNER_ID_FIELDS, ExposurePolicy
from feedmesh.gateway.json_types import get_json_type, is_inlined

type Converter = Callable[[Any], Any]
# Takes a message and the viewer's id, which is 0 for an anonymous request.
type Renderer = Callable[[Any, int], dict[str, Any]]
# The JSON key, the scalar converter and the nested message's renderer. The key is None for a field that is omitted, and
# empty for one that is inlined. This is a plain tuple because the per-field loop unpacks it.
type _CompiledField = tuple[str | None, Converter | None, Renderer | None]

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_ITEM_TYPE_NAME = "feedmesh.v1.FeedItem"


def render_message(message: Any) -> dict[str, Any]:
    """Renders every top-level field of `message`. Nested resources have only the fields that anonymous users get."""
    return get_renderer(tuple(message.DESCRIPTOR.fields), (), ExposurePolicy())(message, 0)


@lru_cache(maxsize=512)
def get_renderer(fields: tuple[Any, ...], mask: tuple[str, ...], policy: ExposurePolicy) -> Renderer:
    """Returns the renderer for `fields` of a response whose items were selected with `mask`."""
    return _compile_renderer(fields, mask, policy, within_item=False)


def _compile_renderer(
    fields: Iterable[Any], mask: tuple[str, ...], policy: ExposurePolicy, *, within_item: bool
) -> Renderer:
    requested_names = {path.partition(".")[0] for path in mask} if within_item else set()
    exposed_fields = dict.fromkeys(fields)
    selected_fields = [field for field in exposed_fields if not requested_names or field.name in requested_names]
    owner_only_fields = [
        (field.name, OWNER_ID_FIELDS[field.full_name])
        for field in selected_fields
        if field.full_name in OWNER_ID_FIELDS
    ]
    # An owner's id that was read only for the ownership check is not returned.
    unselected_owner_ids = {
        owner_id_field
        for _, owner_id_field in owner_only_fields
        if requested_names and owner_id_field not in requested_names
    }
    public_fields = {
        field
        for field in exposed_fields
        if field.full_name not in OWNER_ID_FIELDS and field.name not in unselected_owner_ids
    }
    # Default values are rendered only for selected fields, so that a counter that was not loaded is not reported as 0.
    default_values = {
        field.name: _get_default_value(field)
        for field in selected_fields
        if field in public_fields and not field.has_presence
    }
    # Fields are compiled on first use, because FeedItem is recursive.
    compiled_fields: dict[Any, _CompiledField] = {}

    def compile_field(field: Any) -> _CompiledField:
        if field not in public_fields:
            compiled_fields[field] = None, None, None
        elif get_json_type(field) == "message":
            render_child = _compile_renderer(
                policy.get_fields(field.message_type).values(),
                _get_child_mask(mask, field.name) if within_item else mask,
                policy,
                within_item=within_item or field.message_type.full_name == _ITEM_TYPE_NAME,
            )
            compiled_fields[field] = "" if is_inlined(field) else field.name, None, render_child
        else:
            is_attributes = field.full_name == ATTRIBUTES_FIELD
            compiled_fields[field] = (
                field.name,
                policy.filter_attributes if is_attributes else _build_converter(field),
                None,
            )
        return compiled_fields[field]

    def render_fields(message: Any, viewer_id: int) -> dict[str, Any]:
        result = default_values.copy()
        for field, value in message.ListFields():
            name, convert, render_child = compiled_fields.get(field) or compile_field(field)
            if render_child is None:
                if name:
                    result[name] = convert(value) if convert else value
            elif not name:
                result.update(render_child(value, viewer_id))
            elif field.is_repeated:
                result[name] = [render_child(element, viewer_id) for element in value]
            else:
                result[name] = render_child(value, viewer_id)
        for name, owner_id_field in owner_only_fields:
            if viewer_id and getattr(message, owner_id_field) == viewer_id:
                result[name] = getattr(message, name)
        return result

    return render_fields


def _get_child_mask(mask: tuple[str, ...], name: str) -> tuple[str, ...]:
    return () if name in mask else tuple(path[len(name) + 1 :] for path in mask if path.startswith(name + "."))


def _get_default_value(field: Any) -> Any:
    if field.is_repeated:
        return {} if get_json_type(field) == "map" else ()
    return None if get_json_type(field) in ("id", "enum", "bytes") else field.default_value


def _build_converter(field: Any) -> Converter | None:
    convert_element: Converter
    match get_json_type(field):
        case "map":
            convert_value = _build_converter(field.message_type.fields_by_name["value"]) or (lambda value: value)
            return lambda values: {str(key): convert_value(value) for key, value in values.items()}
        case "message":
            raise TypeError(f"{field.full_name}: a map of resources has no allow-list")
        case "id":
            convert_element = str
        case "enum":
            convert_element = _get_enum_names(field.enum_type).get
        case "timestamp":
            convert_element = _convert_timestamp
        case "well_known":
            convert_element = _convert_well_known_type
        case "bytes":
            convert_element = _encode_base64
        case _:
            return list if field.is_repeated else None
    return (lambda values: list(map(convert_element, values))) if field.is_repeated else convert_element


@cache
def _get_enum_names(enum: Any) -> dict[int, str]:
    return {value.number: value.name for value in enum.values}


def _convert_timestamp(timestamp: Any) -> datetime:
    return _EPOCH + timedelta(0, timestamp.seconds, timestamp.nanos // 1000)


def _convert_well_known_type(message: Any) -> Any:
    """Renders an Any as base64, because its type may not be in this process's descriptor pool."""
    if message.DESCRIPTOR.name == "Any":
        return {"type_url": message.type_url, "value": _encode_base64(message.value)}
    return MessageToDict(message)


def _encode_base64(value: bytes) -> str:
    return b64encode(value).decode()
