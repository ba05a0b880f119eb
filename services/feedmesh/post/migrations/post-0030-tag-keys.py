"""Rekeys the tag rows of post_topics with the hashes of the Unicode normal form in `feedmesh.text.normalization`."""

import unicodedata
from collections.abc import Sequence

from pymysql.cursors import Cursor
from yoyo import step

from feedmesh.core.ids import hash_name
from feedmesh.storage.backfill import MigrationConnection, scan_table
from feedmesh.text.entities import get_tag_id
from feedmesh.v1.post_pb2 import TOPIC_TAG, StoredPost

__depends__ = {"post-0001-posts", "post-0002-controls"}
__transactional__ = False


def compute_previous_tag_id(tag: str) -> int:
    return hash_name(unicodedata.normalize("NFKC", unicodedata.normalize("NFKC", tag).casefold()))


def update_tag_rows(cursor: Cursor, rows: Sequence[tuple[int, bytes]]) -> None:
    for post_id, record in rows:
        stored = StoredPost.FromString(record)
        previous_ids = {compute_previous_tag_id(hashtag.tag) for hashtag in stored.post.hashtags}
        current_ids = {get_tag_id(hashtag.tag) for hashtag in stored.post.hashtags}
        deleted_row_count = cursor.executemany(
            "DELETE FROM post_topics WHERE subject_id = %s AND topic = %s AND entry_id = %s",
            [(subject_id, TOPIC_TAG, post_id) for subject_id in previous_ids - current_ids],
        )
        # A deleted or restricted post has no tag rows, so rows are inserted only if some were deleted.
        if deleted_row_count:
            cursor.executemany(
                "INSERT IGNORE INTO post_topics (subject_id, topic, entry_id) VALUES (%s, %s, %s)",
                [(subject_id, TOPIC_TAG, post_id) for subject_id in current_ids - previous_ids],
            )


def apply_migration(connection: MigrationConnection) -> None:
    scan_table(connection, update_tag_rows, table="post_posts", key_columns=["id"], value_columns=["record"])


steps = [step(apply_migration)]
