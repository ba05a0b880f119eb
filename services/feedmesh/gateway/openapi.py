"""Generates the OpenAPI document from the routes and the proto descriptors."""

from collections.abc import Iterable
from importlib.metadata import version
from typing import Any

from feedmesh.gateway.exposure import OWNER_ID_FIELDS, ExposurePolicy
from feedmesh.gateway.field_selection import INCLUDABLE_FIELDS, MAX_FIELDS_LENGTH
from feedmesh.gateway.json_types import get_json_type, is_inlined
from feedmesh.gateway.route import ACCOUNT_FIELDS, Route

type Schema = dict[str, Any]

_SCALAR_SCHEMAS: dict[str, Schema] = {
    "id": {"type": "string", "pattern": "^[0-9]{1,19}$"},
    "timestamp": {"type": "string", "format": "date-time"},
    "bytes": {"type": "string", "contentEncoding": "base64"},
    "well_known": {},
}
_ACCOUNT_SCHEMA = {"type": "string", "pattern": "^([0-9]{1,19}|@[A-Za-z0-9_]{1,30})$"}
_PAGINATION_PROPERTIES: dict[str, Schema] = {
    "cursor": {"type": ["string", "null"]},
    "has_more": {"type": "boolean"},
    "total_count": {"type": ["integer", "null"]},
}
_SELECTION_PARAMETERS: list[Schema] = [
    {
        "name": "fields",
        "in": "query",
        "schema": {"type": "string", "maxLength": MAX_FIELDS_LENGTH},
        "example": "id,text,author(username,avatar_url)",
    },
    {
        "name": "include",
        "in": "query",
        "explode": False,
        "schema": {"type": "array", "items": {"enum": INCLUDABLE_FIELDS}},
    },
]


def build_openapi_document(routes: Iterable[Route], policy: ExposurePolicy) -> Schema:
    builder = _SchemaBuilder(policy)
    paths: dict[str, Schema] = {}
    for route in routes:
        paths.setdefault(route.path, {})[route.http_method.lower()] = builder.build_operation(route)
    return {
        "openapi": "3.1.0",
        "info": {"title": "Feedmesh gateway", "version": version("feedmesh")},
        "paths": paths,
        "components": {
            "schemas": builder.components,
            "securitySchemes": {"user": {"type": "http", "scheme": "bearer", "bearerFormat": "JWT"}},
        },
    }


class _SchemaBuilder:
    """Builds operations, and collects the schemas that they reference in `components`."""

    def __init__(self, policy: ExposurePolicy) -> None:
        self._policy = policy
        self.components = {"Failure": _build_error_schema()}

    def build_operation(self, route: Route) -> Schema:
        segments = route.pattern.lower().replace("-", "_").replace(" ", "").split("/")
        literal_segments = [segment for segment in segments if "{" not in segment]
        operation: Schema = {
            "operationId": "_".join(literal_segments) + ("_by_id" if route.pattern.endswith("}") else ""),
            "summary": route.method.name,
            "tags": [literal_segments[1]],
            "security": [{"user": []}, *([{}] if route.allows_anonymous else [])],
            "parameters": self._build_parameters(route),
            "responses": {
                "200": self._build_success_response(route),
                "default": {"description": "Failure", **_build_json_content({"$ref": "#/components/schemas/Failure"})},
            },
        }
        if route.body_fields:
            body = _build_object({name: self._build_field_schema(field) for name, field in route.body_fields.items()})
            if route.clearable:
                body["properties"]["clear"]["items"] = {"type": "string", "enum": route.clearable.split()}
            operation["requestBody"] = _build_json_content(body | {"additionalProperties": False})
        return operation

    def _build_parameters(self, route: Route) -> list[Schema]:
        parameters: list[Schema] = []
        for name, field in route.path_fields.items():
            schema = _ACCOUNT_SCHEMA if name in ACCOUNT_FIELDS else self._build_field_schema(field)
            parameters.append({"name": name, "in": "path", "required": True, "schema": schema})
        for name, field in route.query_fields.items():
            parameters.append({"name": name, "in": "query", "schema": self._build_field_schema(field)})
        if route.has_read_mask:
            parameters += _SELECTION_PARAMETERS
        if route.is_streaming:
            parameters.append({"name": "Last-Event-ID", "in": "header", "schema": {"type": "string"}})
        return parameters

    def _build_success_response(self, route: Route) -> Schema:
        properties = self._build_properties(route.response_fields.values())
        meta = {name: properties.pop(name) for name in route.meta_fields}
        if route.is_paginated:
            meta |= _PAGINATION_PROPERTIES
        data = properties[route.data_field] if route.data_field else _build_object(properties)
        envelope = _build_object({"success": {"const": True}, "data": data, "meta": _build_object(meta)}, required=True)
        if route.is_streaming:
            content = {"text/event-stream": {"schema": envelope}}
            return {"description": "Server-sent events, each with this data", "content": content}
        headers = {"headers": {"X-Next-Cursor": {"schema": {"type": "string"}}}} if route.is_paginated else {}
        return {"description": "Success", **_build_json_content(envelope), **headers}

    def _build_properties(self, fields: Iterable[Any]) -> dict[str, Schema]:
        properties: dict[str, Schema] = {}
        for field in fields:
            if is_inlined(field):
                properties |= self._build_message_properties(field.message_type)
                continue
            schema = self._build_field_schema(field)
            if field.full_name in OWNER_ID_FIELDS:
                schema = schema | {"description": "Returned only to its owner."}
            elif get_json_type(field) in ("id", "enum", "bytes") and not field.is_repeated:
                schema = {"anyOf": [schema, {"type": "null"}]}
            properties[field.name] = schema
        return properties

    def _build_message_properties(self, message_type: Any) -> dict[str, Schema]:
        return self._build_properties(self._policy.get_fields(message_type).values())

    def _build_field_schema(self, field: Any) -> Schema:
        element_schema: Schema
        match json_type := get_json_type(field):
            case "map":
                value_schema = self._build_field_schema(field.message_type.fields_by_name["value"])
                return {"type": "object", "additionalProperties": value_schema}
            case "message":
                name = field.message_type.name
                if name not in self.components:
                    # The placeholder ends the recursion for a message type that contains itself.
                    self.components[name] = {}
                    self.components[name] = _build_object(self._build_message_properties(field.message_type))
                element_schema = {"$ref": f"#/components/schemas/{name}"}
            case "enum":
                element_schema = {"type": "string", "enum": [value.name for value in field.enum_type.values[1:]]}
            case _:
                element_schema = _SCALAR_SCHEMAS.get(json_type, {"type": json_type})
        return {"type": "array", "items": element_schema} if field.is_repeated else element_schema


def _build_error_schema() -> Schema:
    error = _build_object(
        {"code": {"type": "string"}, "message": {"type": "string"}, "details": {"type": "object"}}, required=True
    )
    error["properties"]["retry_after"] = {"type": "integer", "description": "In seconds."}
    return _build_object({"success": {"const": False}, "error": error}, required=True)


def _build_object(properties: dict[str, Any], *, required: bool = False) -> Schema:
    return {"type": "object", "properties": properties} | ({"required": list(properties)} if required else {})


def _build_json_content(schema: Schema) -> Schema:
    return {"content": {"application/json": {"schema": schema}}}
