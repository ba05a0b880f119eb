"""Loads profiles and relationships from the profile and relation services."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping

from feedmesh.core.errors import AccountNotFoundError
from feedmesh.rpc.mesh import Mesh
from feedmesh.v1.profile_pb2 import LoadProfilesRequest
from feedmesh.v1.relation_pb2 import LoadEdgesRequest
from feedmesh.v1.resources_pb2 import Profile
from feedmesh.v1.sync_pb2 import Lookup
from feedmesh.visibility.relationships import RelationshipState, build_relationships


async def load_profiles(mesh: Mesh, user_ids: Collection[int], usernames: Collection[str] = ()) -> dict[int, Profile]:
    if not (user_ids or usernames):
        return {}
    response = await mesh.call(LoadProfilesRequest(user_ids=user_ids, usernames=usernames))
    return {profile.user_id: profile for profile in response.profiles}


async def require_profiles(mesh: Mesh, *user_ids: int) -> list[Profile]:
    profiles = await load_profiles(mesh, user_ids)
    for user_id in user_ids:
        if user_id not in profiles:
            raise AccountNotFoundError(user_id)
    return [profiles[user_id] for user_id in user_ids]


def is_placeholder(profile: Profile) -> bool:
    """Whether `profile` has only ids and version 1, as when an import creates it for a row that references it."""
    return profile == Profile(user_id=profile.user_id, version=1, external_id=profile.external_id)


def build_lookups(ids_by_viewer: Mapping[int, Iterable[int]]) -> list[Lookup]:
    """Returns one Lookup per viewer, omitting viewers without ids and the stateless anonymous viewer (id 0)."""
    return [Lookup(viewer_id=viewer_id, ids=ids) for viewer_id, ids in ids_by_viewer.items() if viewer_id and ids]


async def load_relationships(
    mesh: Mesh, ids_by_viewer: Mapping[int, Iterable[int]]
) -> defaultdict[tuple[int, int], RelationshipState]:
    """Returns the relationships by (viewer id, other account id)."""
    lookups = build_lookups(ids_by_viewer)
    return build_relationships((await mesh.call(LoadEdgesRequest(lookups=lookups))).edges if lookups else ())
