"""Converts the keyword arguments of a client method to a request message."""

from typing import Any

from google.protobuf.message import Message

from feedmesh.client.errors import InvalidArgument


def build_request(request_type: type[Message], required_names: tuple[str, ...], /, **fields: Any) -> Message:
    """Builds a `request_type` message from the `fields` that are not None. A list of paths becomes a FieldMask.

    Raises InvalidArgument for an invalid value, or if a field in `required_names` is None.
    """
    request = request_type()
    for name, value in fields.items():
        if value is None:
            if name in required_names:
                raise InvalidArgument(f"{name} is required and must not be None", "INVALID_FIELD", name)
            continue
        if name.endswith("_mask"):
            value = {"paths": [value] if isinstance(value, str) else value}
        elif isinstance(value, str) and request_type.DESCRIPTOR.fields_by_name[name].is_repeated:
            raise InvalidArgument(f"{name} must be a list, not a string", "INVALID_FIELD", name)
        elif getattr(value, "tzinfo", True) is None:
            raise InvalidArgument(f"{name} must be a timezone-aware datetime", "INVALID_FIELD", name)
        field_values: dict[str, Any] = {name: value}
        try:
            request.MergeFrom(request_type(**field_values))
        except (TypeError, ValueError) as error:
            raise InvalidArgument(f"{name} has an invalid value: {error}", "INVALID_FIELD", name) from None
    return request
