"""Sample accounts and posts that demonstrate which posts a home feed includes."""

from feedmesh.gateway.settings import DEMO_USERNAME
from feedmesh.rpc.mesh import Mesh
from feedmesh.v1.counter_pb2 import SetLikeRequest
from feedmesh.v1.post_pb2 import CreatePostRequest, RepostRequest
from feedmesh.v1.profile_pb2 import BatchGetProfilesRequest, CreateProfileRequest
from feedmesh.v1.relation_pb2 import FollowRequest
from feedmesh.v1.resources_pb2 import VISIBILITY_FOLLOWERS

_DISPLAY_NAMES = {
    DEMO_USERNAME: "Demo Reader",
    "weather_desk": "Weather Desk",
    "harbour_ferry": "Harbour Ferry",
    "city_library": "City Library",
    "observatory": "Observatory",
}
_TIMEOUT_SECONDS = 30


async def seed_demo_accounts(mesh: Mesh) -> int:
    """Creates the demo accounts and posts unless the account DEMO_USERNAME exists, and returns that account's id."""
    existing = await mesh.call(BatchGetProfilesRequest(usernames=[DEMO_USERNAME]), timeout=_TIMEOUT_SECONDS)
    if existing.profiles:
        return existing.profiles[0].user_id

    user_ids: list[int] = []
    for username, display_name in _DISPLAY_NAMES.items():
        response = await mesh.call(
            CreateProfileRequest(username=username, display_name=display_name), timeout=_TIMEOUT_SECONDS
        )
        user_ids.append(response.profile.user_id)
    reader_id, weather_id, ferry_id, library_id, observatory_id = user_ids
    for followee_id in (weather_id, ferry_id, library_id):
        await mesh.call(FollowRequest(user_id=reader_id, target_id=followee_id), timeout=_TIMEOUT_SECONDS)

    async def create_post(request: CreatePostRequest, *, liked_by: tuple[int, ...] = ()) -> int:
        post_id = (await mesh.call(request, timeout=_TIMEOUT_SECONDS)).post.id
        for user_id in liked_by:
            await mesh.call(SetLikeRequest(user_id=user_id, post_id=post_id, liked=True), timeout=_TIMEOUT_SECONDS)
        return post_id

    fog_post_id = await create_post(
        CreatePostRequest(author_id=weather_id, text="Fog over the harbour until ten, then clear all night. #forecast"),
        liked_by=(reader_id, ferry_id, observatory_id),
    )
    await create_post(
        CreatePostRequest(
            author_id=ferry_id, text="Morning sailings will wait for it to lift.", quote_of_id=fog_post_id
        )
    )
    await create_post(
        CreatePostRequest(
            author_id=library_id,
            text="Followers first: the map room reopens on Monday.",
            visibility=VISIBILITY_FOLLOWERS,
        ),
        liked_by=(reader_id,),
    )
    # The reader does not follow the observatory, so the home feed includes only its reposted post.
    await create_post(CreatePostRequest(author_id=observatory_id, text="The dome is closed for cleaning until noon."))
    saturn_post_id = await create_post(
        CreatePostRequest(
            author_id=observatory_id, text="Clear skies, says @weather_desk. Saturn rises at nine. #astronomy"
        ),
        liked_by=(weather_id, library_id),
    )
    await mesh.call(RepostRequest(user_id=library_id, post_id=saturn_post_id), timeout=_TIMEOUT_SECONDS)
    await mesh.settle(timeout=_TIMEOUT_SECONDS)
    return reader_id
