"""Generates docs/reference/api.md: the public RPCs, their messages, the errors and the HTTP routes."""

from google.protobuf.descriptor_pb2 import FieldDescriptorProto

from feedmesh.core.errors import ServiceError
from feedmesh.gateway.envelope import get_http_status
from feedmesh.gateway.field_selection import SELECTION_PARAMETERS
from feedmesh.gateway.routes import ROUTES
from tools.markdown import format_page, format_table
from tools.protos import is_map

_INTRODUCTION = """# API

The gRPC package is `feedmesh.v1`, defined in [protos/](../../protos/feedmesh/v1). [Conventions and limits](limits.md)
covers what is common to all RPCs. The [Python client](../guides/client.md) has a method for each RPC, and the
[gateway](../guides/gateway.md) serves [a subset](#http-routes) over HTTP. Services named `…InternalService` are only
for calls between services, and are omitted."""


def render_page(protos):
    # The message and enum descriptors that the tables link to, by name. Formatting a field adds its type.
    referenced_types = {}
    blocks = [_INTRODUCTION, _format_service_index(protos), *_format_errors(protos), *_format_routes()]
    for service in protos.services:
        blocks.append(f"## {service.name}")
        for method in service.methods:
            output_heading = "Stream" if method.server_streaming else "Response"
            blocks += [
                f"### {method.name}",
                protos.get_comment(service.name, method.name),
                _format_fields(protos, method.input_type, "Request", referenced_types),
                _format_fields(protos, method.output_type, output_heading, referenced_types),
            ]
    type_sections = {}
    while pending_names := referenced_types.keys() - type_sections.keys():
        for name in pending_names:
            type_sections[name] = _format_type(protos, referenced_types[name], referenced_types)
    return format_page(
        [*blocks, "## Types", *(block for name in sorted(type_sections) for block in type_sections[name])]
    )


def _format_service_index(protos):
    rows = [
        [
            _format_link(service.name),
            protos.get_comment(service.name),
            ", ".join(_format_link(method.name) for method in service.methods),
        ]
        for service in protos.services
    ]
    return format_table(["Service", "Purpose", "RPCs"], rows)


def _format_errors(protos):
    rows = []
    # The first value is REASON_UNSPECIFIED. Every other value's comment has the form "GRPC_STATUS: meaning".
    for value in protos.pool.FindEnumTypeByName("feedmesh.v1.Reason").values[1:]:
        error = ServiceError(value.name.removeprefix("REASON_"), "")
        meaning = protos.get_comment("Reason", value.name).partition(": ")[2]
        rows.append(
            [f"`{error.reason}`", error.code.name, str(get_http_status(error)), meaning[:1].upper() + meaning[1:]]
        )
    return [
        "## Errors",
        "Every error carries a `google.rpc.ErrorInfo` with the domain `feedmesh` and one of these reasons.",
        format_table(["Reason", "gRPC status", "HTTP", "Meaning"], rows),
    ]


def _format_routes():
    rows = [
        [
            f"`{route.pattern}`" + (" (server-sent events)" if route.is_streaming else ""),
            _format_link(route.method.name),
            "optional" if route.allows_anonymous else "required",
            ", ".join(
                [*route.query_fields, *(SELECTION_PARAMETERS if route.has_read_mask else ()), *route.body_fields]
            ),
        ]
        for route in ROUTES
    ]
    return [
        "## HTTP routes",
        "Paths are relative to `/api/v1`. Parameters are in the query string of a GET, and otherwise in the JSON body.",
        format_table(["Route", "RPC", "JWT", "Parameters"], rows),
    ]


def _format_type(protos, descriptor, referenced_types):
    if hasattr(descriptor, "fields"):
        table = _format_fields(protos, descriptor, "Field", referenced_types)
    else:
        rows = [[f"`{value.name}`", protos.get_comment(descriptor.name, value.name)] for value in descriptor.values]
        table = format_table(["Value", "Meaning"], rows)
    return [f"### {descriptor.name}", protos.get_comment(descriptor.name), table]


def _format_fields(protos, message, heading, referenced_types):
    rows = [
        [f"`{field.name}`", _format_field_type(field, referenced_types), protos.get_comment(message.name, field.name)]
        for field in message.fields
    ]
    return format_table([heading, "Type", "Meaning"], rows) if rows else ""


def _format_field_type(field, referenced_types):
    if is_map(field):
        key_type, value_type = (_format_field_type(part, referenced_types) for part in field.message_type.fields)
        return f"map of {key_type} to {value_type}"
    descriptor = field.message_type or field.enum_type
    if descriptor is None:
        type_name = FieldDescriptorProto.Type.Name(field.type).removeprefix("TYPE_").lower()
        if field.has_presence:
            type_name = f"optional {type_name}"
    elif descriptor.file.package == "feedmesh.v1":
        referenced_types[descriptor.name] = descriptor
        type_name = _format_link(descriptor.name)
    else:
        type_name = descriptor.name
    return f"list of {type_name}" if field.is_repeated else type_name


def _format_link(heading):
    return f"[{heading}](#{heading.lower()})"
