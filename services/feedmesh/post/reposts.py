"""Implements Repost and Unrepost, which are both idempotent."""

from feedmesh.core.errors import AccountSuspendedError
from feedmesh.post.access import build_sharing_error
from feedmesh.post.publisher import EntryPublisher
from feedmesh.post.snapshot_loader import SnapshotLoader
from feedmesh.post.store.change_timestamps import CHANGE_TIMESTAMPS
from feedmesh.post.store.post_store import PostStore
from feedmesh.post.store.posts import load_existing_post
from feedmesh.post.store.reposts import load_repost_entry_id
from feedmesh.post.store.unit_of_work import PostUnitOfWork
from feedmesh.rpc.mesh import Mesh
from feedmesh.v1.post_pb2 import StoredPost
from feedmesh.v1.resources_pb2 import VISIBILITY_PUBLIC, Post
from feedmesh.visibility.account_lookups import require_profiles


class RepostManager:
    def __init__(self, store: PostStore, snapshots: SnapshotLoader, publisher: EntryPublisher, mesh: Mesh) -> None:
        self._store = store
        self._snapshots = snapshots
        self._publisher = publisher
        self._mesh = mesh

    async def create_repost(self, user_id: int, post_id: int) -> int:
        """Returns the entry id of the new or existing repost."""
        snapshot = await self._snapshots.load_snapshot({user_id: [post_id]})
        profile, post = snapshot.require_account(user_id), snapshot.require_visible_post(user_id, post_id)
        if profile.suspended:
            raise AccountSuspendedError(user_id)
        if not snapshot.contexts[user_id].can_repost(post):
            raise build_sharing_error()

        async def write_repost(unit: PostUnitOfWork) -> int:
            unit.update_accounts(snapshot.profiles)
            if entry_id := await load_repost_entry_id(unit.transaction, user_id, post_id):
                CHANGE_TIMESTAMPS.touch_entities(unit.transaction, [(user_id, post_id)])
                return entry_id
            stored = StoredPost(post=Post(author_id=user_id, visibility=VISIBILITY_PUBLIC), repost_of_id=post_id)
            self._publisher.acquire_rate_token(unit.authors[user_id])
            await self._publisher.publish_entries(unit, [stored])
            return stored.post.id

        return await self._store.run_unit_of_work([user_id], write_repost)

    async def delete_repost(self, user_id: int, post_id: int) -> None:
        await require_profiles(self._mesh, user_id)

        async def write_deletion(unit: PostUnitOfWork) -> None:
            CHANGE_TIMESTAMPS.touch_entities(unit.transaction, [(user_id, post_id)])
            if entry_id := await load_repost_entry_id(unit.transaction, user_id, post_id):
                unit.delete_post(await load_existing_post(unit.transaction, entry_id))

        await self._store.run_unit_of_work([user_id], write_deletion)
