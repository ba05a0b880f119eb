"""Stores the hashtags of public posts, from which trending tags and tag interests are computed."""

from collections.abc import Mapping, Sequence
from functools import partial

from feedmesh.events.posts import is_post_public
from feedmesh.storage.mysql import Database, Transaction
from feedmesh.storage.sql import format_int_list, format_int_rows
from feedmesh.text.entities import format_tag, get_tag_id
from feedmesh.v1.post_pb2 import StoredPost


class TagStore:
    def __init__(self, database: Database) -> None:
        self._database = database

    async def save_tags(self, posts: Sequence[StoredPost]) -> None:
        """Replaces the tags of each of `posts`, unless those of a later version are stored."""
        # A post without hashtags that was neither edited nor deleted has never had a tag.
        posts_by_id = {
            stored.post.id: stored for stored in posts if stored.post.hashtags or stored.revision or stored.deleted
        }
        if posts_by_id:
            await self._database.run_transaction(partial(_replace_tags, posts_by_id))


async def _replace_tags(posts: Mapping[int, StoredPost], transaction: Transaction) -> None:
    version_rows = format_int_rows((post_id, posts[post_id].version) for post_id in sorted(posts))
    transaction.queue_statement(
        f"INSERT INTO discovery_posts (post_id, version) VALUES {version_rows}"
        " ON DUPLICATE KEY UPDATE version = GREATEST(version, VALUES(version))"
    )
    stored_versions = await transaction.fetch_rows(
        f"SELECT post_id, version FROM discovery_posts WHERE post_id IN ({format_int_list(posts)})"
    )
    current_posts = [posts[post_id] for post_id, version in stored_versions if version == posts[post_id].version]
    source = f"discovery_tags WHERE post_id IN ({format_int_list(stored.post.id for stored in current_posts)})"
    added_ms_by_key = {
        (tag_hash, post_id): added_ms
        for tag_hash, post_id, added_ms in await transaction.fetch_rows(
            f"SELECT tag_hash, post_id, added_ms FROM {source}"
        )
    }
    transaction.queue_statement(f"DELETE FROM {source}")
    rows = {}
    for post in (stored.post for stored in current_posts if is_post_public(stored) and not stored.post.taken_down):
        for hashtag in post.hashtags:
            key = get_tag_id(hashtag.tag), post.id
            if tag := format_tag(hashtag.tag):
                rows[key] = *key, tag, added_ms_by_key.get(key, post.edited_at.ToMilliseconds())
    transaction.queue_insert("discovery_tags (tag_hash, post_id, tag, added_ms)", sorted(rows.values()), "tag = tag")
