"""DeletePost and SchedulePostDeletion, and the task that deletes expired posts and purges deleted ones."""

from collections.abc import Sequence
from functools import partial

from google.protobuf.timestamp_pb2 import Timestamp

from feedmesh.post.access import require_authorship
from feedmesh.post.snapshot_loader import SnapshotLoader
from feedmesh.post.store.post_store import PostStore
from feedmesh.post.store.posts import load_due_posts, load_existing_post, load_posts
from feedmesh.post.store.unit_of_work import PostUnitOfWork
from feedmesh.post.update_post import update_post
from feedmesh.v1.post_pb2 import StoredPost
from feedmesh.v1.resources_pb2 import Post

_DUE_BATCH_SIZE = 100


class PostDeleter:
    def __init__(self, store: PostStore, snapshots: SnapshotLoader) -> None:
        self._store = store
        self._snapshots = snapshots

    async def delete_post(self, author_id: int, post_id: int) -> None:
        """Deletes `post_id`. Other services are called only to select the error if `author_id` is not its author."""
        stored = (await self._store.load_posts([post_id])).get(post_id)
        if stored is None or stored.repost_of_id or stored.post.author_id != author_id:
            require_authorship(await self._snapshots.load_snapshot({author_id: [post_id]}), author_id, post_id)

        async def write_deletion(unit: PostUnitOfWork) -> None:
            current = await load_existing_post(unit.transaction, post_id)
            if not current.deleted:
                unit.delete_post(current)

        await self._store.run_unit_of_work([author_id], write_deletion)

    async def schedule_deletion(self, author_id: int, post_id: int, expires_at: Timestamp | None) -> Post:
        """Sets the post's `expires_at` and returns the updated post. None cancels the scheduled deletion."""
        snapshot = await self._snapshots.load_snapshot({author_id: [post_id]})
        require_authorship(snapshot, author_id, post_id)

        def set_expiry(_unit: PostUnitOfWork, _old: StoredPost, new: StoredPost) -> None:
            new.post.ClearField("expires_at")
            if expires_at is not None:
                new.post.expires_at.CopyFrom(expires_at)

        return await update_post(self._store, snapshot.require_account(author_id), post_id, set_expiry)

    async def process_due_posts(self) -> None:
        """Deletes the expired posts, and purges those that were deleted at least `purge_after_seconds` ago."""
        while due_posts := await load_due_posts(self._store.database, _DUE_BATCH_SIZE):
            author_ids = {stored.post.author_id for stored in due_posts}
            await self._store.run_unit_of_work(author_ids, partial(_delete_or_purge_posts, due_posts))


async def _delete_or_purge_posts(due_posts: Sequence[StoredPost], unit: PostUnitOfWork) -> None:
    current_posts = await load_posts(unit.transaction, [stored.post.id for stored in due_posts])
    for stored in due_posts:
        current = current_posts[stored.post.id]
        # A post that changed before the lock was acquired may no longer be due.
        if current != stored:
            continue
        if current.deleted:
            unit.purge_post(current)
        else:
            unit.delete_post(current)
