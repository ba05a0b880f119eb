"""Implements SetPin, which pins or unpins a post for its author."""

from feedmesh.core.errors import PostNotFoundError, ServiceError
from feedmesh.post.access import require_authorship
from feedmesh.post.snapshot_loader import SnapshotLoader
from feedmesh.post.store.change_timestamps import CHANGE_TIMESTAMPS, get_pin_entity_key
from feedmesh.post.store.pins import delete_pin, insert_pin, load_pins
from feedmesh.post.store.post_store import PostStore
from feedmesh.post.store.posts import load_posts
from feedmesh.post.store.unit_of_work import PostUnitOfWork
from feedmesh.storage.mysql import Transaction
from feedmesh.visibility.entities import is_deleted_or_expired

MAX_PINS = 5


class PinManager:
    def __init__(self, store: PostStore, snapshots: SnapshotLoader) -> None:
        self._store = store
        self._snapshots = snapshots

    async def set_pin(self, author_id: int, post_id: int, *, pinned: bool) -> None:
        snapshot = await self._snapshots.load_snapshot({author_id: [post_id]})
        snapshot.require_account(author_id)
        if pinned:
            require_authorship(snapshot, author_id, post_id)

        async def write_pin(unit: PostUnitOfWork) -> None:
            CHANGE_TIMESTAMPS.touch_entities(unit.transaction, [get_pin_entity_key(author_id, post_id)])
            if pinned:
                await pin_post(unit.transaction, author_id, post_id)
            else:
                delete_pin(unit.transaction, author_id, post_id)

        await self._store.run_unit_of_work([author_id], write_pin)


async def pin_post(transaction: Transaction, author_id: int, post_id: int) -> None:
    """Pins `post_id` unless it is already pinned. `transaction` must hold the lock of `author_id`."""
    positions: dict[int, int] = dict(await load_pins(transaction, author_id))
    posts = await load_posts(transaction, [post_id, *positions])
    # An expired post keeps its pin until it is deleted, but does not count towards the limit.
    active_ids = {stored.post.id for stored in posts.values() if not is_deleted_or_expired(stored)}
    if post_id not in active_ids:
        raise PostNotFoundError()
    if len(active_ids) > MAX_PINS:
        raise ServiceError("LIMIT_REACHED", f"an account has at most {MAX_PINS} pinned posts")
    if post_id not in positions:
        insert_pin(transaction, author_id, post_id, max(positions.values(), default=0) + 1)
