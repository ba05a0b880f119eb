"""The read-modify-write transaction that edits, scheduled deletions, moderation and link cards share."""

from collections.abc import Callable
from copy import copy

from feedmesh.core.errors import PostNotFoundError
from feedmesh.post.store.post_store import PostStore
from feedmesh.post.store.posts import load_existing_post
from feedmesh.post.store.unit_of_work import PostUnitOfWork
from feedmesh.v1.post_pb2 import StoredPost
from feedmesh.v1.resources_pb2 import Post, Profile
from feedmesh.visibility.entities import is_deleted_or_expired


async def update_post(
    store: PostStore,
    author: Profile,
    post_id: int,
    modify_post: Callable[[PostUnitOfWork, StoredPost, StoredPost], None],
    *,
    touch_if_unchanged: bool = True,
) -> Post:
    """Calls `modify_post(unit, old, new)` under the lock of `author`, and stores `new`, initially a copy of `old`.

    With `touch_if_unchanged`, a call that changes no field still takes precedence over older imported rows.
    """

    async def write_update(unit: PostUnitOfWork) -> Post:
        unit.update_accounts({author.user_id: author})
        old = await load_existing_post(unit.transaction, post_id)
        if is_deleted_or_expired(old):
            raise PostNotFoundError()
        new = copy(old)
        modify_post(unit, old, new)
        if new != old:
            unit.update_post(old, new)
        elif touch_if_unchanged:
            unit.touch_post(old)
        return new.post

    return await store.run_unit_of_work([author.user_id], write_update)
