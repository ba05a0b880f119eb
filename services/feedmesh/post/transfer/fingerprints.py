"""Matches imported rows to stored posts when only one of the two has an external id."""

from collections.abc import Iterable, Mapping
from copy import copy

from feedmesh.post.store.change_timestamps import CHANGE_TIMESTAMPS
from feedmesh.post.store.import_keys import find_newest_post_ids, get_content_key, get_import_key, replace_import_key
from feedmesh.post.store.unit_of_work import PostUnitOfWork
from feedmesh.storage.change_timestamps import EntityKey
from feedmesh.storage.mysql import Transaction
from feedmesh.v1.post_pb2 import StoredPost
from feedmesh.v1.resources_pb2 import Post


async def match_by_content(transaction: Transaction, posts: Mapping[int, Post]) -> dict[int, int]:
    """Returns, by row index, the id of the stored post with the same author, time and text.

    Two posts with different external ids are distinct, so a post without one matches at most one row that has one.
    """
    post_ids: dict[int, int] = {}
    if fingerprints := {index: _get_fingerprint(post) for index, post in posts.items() if not post.external_id}:
        ids_by_fingerprint = await CHANGE_TIMESTAMPS.load_timestamps(transaction, fingerprints.values())
        post_ids |= {index: ids_by_fingerprint[key] for index, key in fingerprints.items() if key in ids_by_fingerprint}
    if content_keys := {index: get_content_key(post) for index, post in posts.items() if post.external_id}:
        ids_by_key = await find_newest_post_ids(transaction, content_keys.values())
        post_ids |= {index: ids_by_key.pop(key) for index, key in content_keys.items() if key in ids_by_key}
    return post_ids


def assign_external_id(unit: PostUnitOfWork, stored: StoredPost, source: Post) -> StoredPost:
    """Copies the external id of `source` to `stored`, which it matched by content, and returns the updated post."""
    post_id = stored.post.id
    replace_import_key(unit.transaction, post_id, get_content_key(source), get_import_key(source))
    CHANGE_TIMESTAMPS.save_timestamps(unit.transaction, {_get_fingerprint(source): post_id})
    if stored.deleted:
        return stored
    updated = copy(stored)
    updated.post.external_id = source.external_id
    unit.update_post(stored, updated, is_import=True)
    return updated


def save_fingerprints(transaction: Transaction, posts: Iterable[Post]) -> None:
    """Stores the post id by content fingerprint for each of `posts` that has an external id.

    The rows are in post_stamps, which maps a hashed key to an integer and is erased with the account.
    """
    post_ids = {_get_fingerprint(post): post.id for post in posts if post.external_id}
    CHANGE_TIMESTAMPS.save_timestamps(transaction, post_ids)


def _get_fingerprint(post: Post) -> EntityKey:
    return post.author_id, "content", post.created_at.ToMicroseconds(), post.text
