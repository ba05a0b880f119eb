"""Loads a profile by a username or id from an HTTP request."""

from feedmesh.core.errors import AccountNotFoundError, ServiceError
from feedmesh.gateway.parsing import populate_message
from feedmesh.rpc.mesh import Mesh
from feedmesh.v1.profile_pb2 import BatchGetProfilesRequest
from feedmesh.v1.resources_pb2 import Profile


async def get_profile_by_username(mesh: Mesh, username: str) -> Profile:
    if profile := await _find_profile(mesh, "usernames", "username", username):
        return profile
    raise ServiceError("ACCOUNT_NOT_FOUND", f"account @{username} does not exist")


async def get_profile_by_id(mesh: Mesh, user_id: str) -> Profile:
    if profile := await _find_profile(mesh, "user_ids", "user", user_id):
        return profile
    raise AccountNotFoundError(int(user_id))


async def _find_profile(mesh: Mesh, field_name: str, parameter_name: str, value: str) -> Profile | None:
    """Raises InvalidFieldError for `parameter_name` if `value` is not valid for the request field `field_name`."""
    request = BatchGetProfilesRequest()
    field = request.DESCRIPTOR.fields_by_name[field_name]
    populate_message(request, {parameter_name: [value]}, {parameter_name: field})
    return next(iter((await mesh.call(request)).profiles), None)
