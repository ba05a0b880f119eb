"""Derives the role that an RPC requires from its descriptor."""

from typing import Literal

from google.protobuf.descriptor import MethodDescriptor

from feedmesh.rpc.catalog import is_internal

# The service role may call every RPC. Each other role may call only the RPCs that require it.
Role = Literal["client", "moderator", "operator", "service"]


def get_required_role(method: MethodDescriptor) -> Role:
    if is_internal(method):
        return "service"
    if not method.containing_service.name.endswith(("AdminService", "OperationsService")):
        return "client"
    # RPCs that write or read the moderation log require the moderator role.
    response_field_types = {field.message_type.name for field in method.output_type.fields if field.message_type}
    return (
        "moderator"
        if "actor" in method.input_type.fields_by_name or "ModerationRecord" in response_field_types
        else "operator"
    )
