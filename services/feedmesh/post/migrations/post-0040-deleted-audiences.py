"""Resets `visibility` in deleted posts whose audience storage format 1 discarded, so that replies stay visible."""

from collections.abc import Sequence

from pymysql.cursors import Cursor
from yoyo import step

from feedmesh.storage.backfill import MigrationConnection, scan_table
from feedmesh.v1.post_pb2 import StoredPost
from feedmesh.v1.resources_pb2 import VISIBILITY_DIRECT, VISIBILITY_LISTED, VISIBILITY_PUBLIC, VISIBILITY_UNSPECIFIED

__depends__ = {"post-0001-posts"}
__transactional__ = False


def update_deleted_posts(cursor: Cursor, rows: Sequence[tuple[int, bytes]]) -> None:
    for post_id, record in rows:
        stored = StoredPost.FromString(record)
        post = stored.post
        # Every record that a later format wrote has `derived`.
        if not stored.deleted or stored.HasField("derived"):
            continue
        if post.visibility in (VISIBILITY_DIRECT, VISIBILITY_LISTED) and not post.HasField("created_at"):
            # The purge erased `mentions` and `list_id`, so the audience is unknown.
            post.visibility = VISIBILITY_UNSPECIFIED
        elif post.visibility == VISIBILITY_DIRECT and not stored.changed_us:
            # An import stored every deleted row as DIRECT, whatever its visibility was.
            post.visibility = VISIBILITY_PUBLIC
        else:
            continue
        cursor.execute("UPDATE post_posts SET record = %s WHERE id = %s", (stored.SerializeToString(), post_id))


def apply_migration(connection: MigrationConnection) -> None:
    scan_table(
        connection,
        update_deleted_posts,
        table="post_posts",
        key_columns=["id"],
        value_columns=["record"],
        condition="due_ms IS NULL",
    )


steps = [step(apply_migration)]
