"""Implements TakeDownPost and RestorePost, which set a post's `taken_down` flag."""

from feedmesh.core.errors import PostNotFoundError
from feedmesh.post.store.post_store import PostStore
from feedmesh.post.store.unit_of_work import PostUnitOfWork
from feedmesh.post.update_post import update_post
from feedmesh.rpc.mesh import Mesh
from feedmesh.v1.post_pb2 import StoredPost
from feedmesh.v1.resources_pb2 import ModerationRecord
from feedmesh.visibility.account_lookups import load_profiles


class PostModerator:
    def __init__(self, store: PostStore, mesh: Mesh) -> None:
        self._store = store
        self._mesh = mesh

    async def apply_decision(self, post_id: int, decision: ModerationRecord) -> None:
        """Sets `taken_down` to `decision.hidden`, and logs `decision` if that changes the post."""
        stored = (await self._store.load_posts([post_id])).get(post_id)
        if stored is None or stored.repost_of_id:
            raise PostNotFoundError()
        author_id = stored.post.author_id
        author = (await load_profiles(self._mesh, [author_id])).get(author_id)
        if author is None:
            raise PostNotFoundError()

        def set_taken_down(unit: PostUnitOfWork, old: StoredPost, new: StoredPost) -> None:
            if old.post.taken_down != decision.hidden:
                new.post.taken_down = decision.hidden
                next_version = unit.authors[author_id].version + 1
                self._store.moderation.append_record(unit.transaction, post_id, next_version, decision)

        await update_post(self._store, author, post_id, set_taken_down)
