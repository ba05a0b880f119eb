"""The mapping from one HTTP route to one RPC."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, cast

from google.protobuf.descriptor import FieldDescriptor, MethodDescriptor
from google.protobuf.message import Message

from feedmesh.gateway.envelope import PARAMETER_NAMES
from feedmesh.rpc.catalog import get_method

# The path parameters that accept `@username` as well as an id.
ACCOUNT_FIELDS = ("user_id", "target_id")
_ACTOR_FIELDS = ("viewer_id", "user_id", "author_id")
_META_FIELDS = ("degraded", "refresh_token", "resume_token")


@dataclass(frozen=True)
class Route:
    """A route definition. `accepts`, `returns` and `clearable` are space-separated allow-lists of field names."""

    # "METHOD /path/{field}", relative to /api/v1.
    pattern: str
    request_type: type[Message]
    # The request fields that a user may set, besides pagination and path parameters: in the query string of a GET,
    # and otherwise in the body. A new proto field is rejected until it is listed. A GET may list nested fields (`a.b`).
    accepts: str = ""
    # The response fields that are returned, besides pagination. exposure.py lists the fields of nested messages.
    returns: str = ""
    # The fields that a user may list in the request's `clear`.
    clearable: str = ""
    # The request field that receives the authenticated user's id; by default, the first field.
    actor: str = ""
    allows_anonymous: bool = False
    # Request fields that the route always sets, with their values.
    fixed_values: Mapping[str, Any] = field(default_factory=dict)
    # The request's message field that contains all of the request fields above, if they are nested.
    container_field: str = ""
    # Whether the gateway reads one additional page to compute `total_count`.
    counts_total: bool = False

    @property
    def http_method(self) -> str:
        return self.pattern.partition(" ")[0]

    @property
    def path(self) -> str:
        return "/api/v1" + self.pattern.partition(" ")[2]

    @cached_property
    def method(self) -> MethodDescriptor:
        return get_method(self.request_type.DESCRIPTOR)

    @cached_property
    def request_fields(self) -> Mapping[str, FieldDescriptor]:
        fields: Mapping[str, Any] = self.method.input_type.fields_by_name
        return dict(fields[self.container_field].message_type.fields_by_name if self.container_field else fields)

    @cached_property
    def actor_field(self) -> str:
        """The field that receives the authenticated user's id; empty if the response does not depend on the user."""
        name = self.actor or next(iter(self.request_fields), "")
        return name if name in _ACTOR_FIELDS else self.actor

    @cached_property
    def path_fields(self) -> dict[str, FieldDescriptor]:
        return {name: self.request_fields[name] for name in re.findall(r"{(\w+)}", self.pattern)}

    @cached_property
    def query_fields(self) -> dict[str, FieldDescriptor]:
        """The request fields that the query string may set, by HTTP parameter name."""
        if self.http_method != "GET":
            return {}
        names = self.accepts.split()
        if self.is_paginated:
            names += ["page_size", "page_token"]
        elif self.is_streaming:
            names.append("resume_token")
        return {PARAMETER_NAMES.get(name, name): self._resolve_field(name) for name in names}

    @cached_property
    def body_fields(self) -> dict[str, FieldDescriptor]:
        return {} if self.http_method == "GET" else {name: self.request_fields[name] for name in self.accepts.split()}

    @cached_property
    def has_read_mask(self) -> bool:
        return "read_mask" in self.request_fields

    @cached_property
    def is_paginated(self) -> bool:
        return "page_token" in self.request_fields

    @cached_property
    def is_streaming(self) -> bool:
        return bool(self.method.server_streaming)

    @cached_property
    def response_fields(self) -> dict[str, FieldDescriptor]:
        return {name: self.method.output_type.fields_by_name[name] for name in self.returns.split()}

    @cached_property
    def data_field(self) -> str:
        """The response field that becomes the envelope's `data`; empty if `data` is an object of several fields."""
        if self.is_streaming:
            return ""
        if "items" in self.response_fields:
            return "items"
        match [descriptor for name, descriptor in self.response_fields.items() if name not in _META_FIELDS]:
            case [descriptor] if descriptor.is_repeated or descriptor.message_type:
                return descriptor.name
        return ""

    @cached_property
    def meta_fields(self) -> list[str]:
        """The response fields that are returned in the envelope's `meta`."""
        if self.data_field:
            return [name for name in self.response_fields if name != self.data_field]
        return [name for name in self.response_fields if name in _META_FIELDS]

    def validate_definition(self) -> None:
        """Raises AssertionError if the route would bypass the visibility rules or let a user choose the actor."""
        actor_field, input_names = self.actor_field, (*self.accepts.split(), *self.fixed_values)
        assert not re.search("Internal|Admin|Operations", self.method.containing_service.name), self.pattern
        assert actor_field or self.http_method == "GET", self.pattern
        assert actor_field not in (*self.path_fields, *input_names), self.pattern
        assert actor_field == "viewer_id" or "viewer_id" not in self.request_fields, self.pattern
        assert actor_field in ("viewer_id", "") or not self.allows_anonymous, self.pattern
        assert all(map(self._resolve_field, input_names)), self.pattern
        assert set(self.clearable.split()) <= self.body_fields.keys(), self.pattern

    def _resolve_field(self, path: str) -> FieldDescriptor:
        root_name, *nested_names = path.split(".")
        descriptor: Any = self.request_fields[root_name]
        for name in nested_names:
            descriptor = descriptor.message_type.fields_by_name[name]
        return cast(FieldDescriptor, descriptor)
