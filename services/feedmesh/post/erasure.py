"""Deletes and purges every post of a deleted account. The resulting events correct counters and indexes."""

from collections.abc import Sequence
from functools import partial

from feedmesh.post.store.erasure import (
    delete_author_rows,
    delete_post_index_rows,
    delete_requests_and_topics,
    find_author_ids,
    load_unerased_post_ids,
)
from feedmesh.post.store.post_store import PostStore
from feedmesh.post.store.posts import load_posts
from feedmesh.post.store.unit_of_work import PostUnitOfWork

_BATCH_SIZE = 200


async def erase_accounts(store: PostStore, user_ids: Sequence[int]) -> None:
    await delete_requests_and_topics(store.database, user_ids)
    for author_id in await find_author_ids(store.database, user_ids):
        while await store.run_unit_of_work([author_id], partial(_erase_post_batch, author_id), bulk=True):
            pass


async def _erase_post_batch(author_id: int, unit: PostUnitOfWork) -> bool:
    """Erases one batch of the posts of `author_id` and returns True. If none remain, deletes the author's rows."""
    transaction = unit.transaction
    unit.mark_account_deleted(author_id)
    post_ids = await load_unerased_post_ids(transaction, author_id, _BATCH_SIZE)
    if not post_ids:
        delete_author_rows(transaction, author_id)
        return False
    posts = await load_posts(transaction, post_ids)
    delete_post_index_rows(transaction, author_id, post_ids)
    for stored in posts.values():
        if not stored.deleted:
            unit.delete_post(stored)
        unit.purge_post(stored)
    return True
