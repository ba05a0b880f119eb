"""Loads stored posts from the post service."""

from collections.abc import Iterable
from itertools import batched

from feedmesh.rpc.mesh import Mesh
from feedmesh.v1.post_pb2 import LoadPostsRequest, StoredPost

# At the maximum post size of about 90 kB, a response stays below the internal message size limit.
_POSTS_PER_CALL = 500


async def load_stored_posts(mesh: Mesh, post_ids: Iterable[int]) -> list[StoredPost]:
    """Returns the stored posts for `post_ids`, omitting those that do not exist."""
    posts: list[StoredPost] = []
    for batch_ids in batched(post_ids, _POSTS_PER_CALL, strict=False):
        posts += (await mesh.call(LoadPostsRequest(ids=batch_ids))).posts
    return posts
