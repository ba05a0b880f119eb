"""The permission checks that several use cases share, and the implementation of CheckVisibility."""

from collections import defaultdict

from feedmesh.core.errors import ServiceError
from feedmesh.post.snapshot_loader import SnapshotLoader, VisibilitySnapshot
from feedmesh.rpc.mesh import Mesh
from feedmesh.v1.post_pb2 import CheckVisibilityRequest, CheckVisibilityResponse
from feedmesh.v1.relation_pb2 import ListListsRequest


def require_authorship(snapshot: VisibilitySnapshot, author_id: int, post_id: int) -> None:
    snapshot.require_account(author_id)
    if snapshot.require_visible_post(author_id, post_id).author_id != author_id:
        raise ServiceError("NOT_AUTHOR", f"account {author_id} is not the author of post {post_id}")


async def require_list(mesh: Mesh, author_id: int, list_id: int) -> None:
    response = await mesh.call(ListListsRequest(user_id=author_id, page_size=100))
    if all(account_list.id != list_id for account_list in response.lists):
        raise ServiceError("LIST_NOT_FOUND", f"account {author_id} has no list {list_id}")


def build_sharing_error() -> ServiceError:
    message = "the post or one of its ancestors is not public, or its quote_policy denies quotes"
    return ServiceError("SHARING_NOT_ALLOWED", message)


async def check_visibility(loader: SnapshotLoader, request: CheckVisibilityRequest) -> CheckVisibilityResponse:
    """Returns, for each lookup, the state of the viewer's account and the requested posts that the viewer may see."""
    post_ids_by_viewer = defaultdict[int, set[int]](set)
    for lookup in request.lookups:
        post_ids_by_viewer[lookup.viewer_id].update(lookup.ids)
    snapshot = await loader.load_snapshot(post_ids_by_viewer)
    response = CheckVisibilityResponse()
    for lookup in request.lookups:
        profile, context = snapshot.profiles.get(lookup.viewer_id), snapshot.contexts[lookup.viewer_id]
        visible_posts = [snapshot.posts[post_id].post for post_id in lookup.ids if context.get_visible_post(post_id)]
        response.results.add(
            known=profile is not None,
            suspended=profile is not None and profile.suspended,
            post_ids=[post.id for post in visible_posts],
            polls={post.id: post.poll for post in visible_posts if post.HasField("poll")},
        )
    return response
