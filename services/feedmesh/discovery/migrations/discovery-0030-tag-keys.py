"""Moves the rows of discovery_tags to the hashes of the Unicode normal form in `feedmesh.text.normalization`."""

from collections.abc import Sequence

from pymysql.cursors import Cursor
from yoyo import step

from feedmesh.storage.backfill import MigrationConnection, scan_table
from feedmesh.text.entities import format_tag, get_tag_id

__depends__ = {"discovery-0001-tags"}
__transactional__ = False


def update_tag_rows(cursor: Cursor, rows: Sequence[tuple[int, int, bytes, int]]) -> None:
    for tag_hash, post_id, stored_tag, added_ms in rows:
        tag = format_tag(stored_tag.decode())
        if (get_tag_id(tag), tag.encode()) == (tag_hash, stored_tag):
            continue
        cursor.execute("DELETE FROM discovery_tags WHERE tag_hash = %s AND post_id = %s", (tag_hash, post_id))
        if tag:
            # Two spellings in one post become one row, with the earlier `added_ms`.
            cursor.execute(
                "INSERT INTO discovery_tags (tag_hash, post_id, tag, added_ms) VALUES (%s, %s, %s, %s)"
                " ON DUPLICATE KEY UPDATE added_ms = LEAST(added_ms, VALUES(added_ms))",
                (get_tag_id(tag), post_id, tag, added_ms),
            )


def apply_migration(connection: MigrationConnection) -> None:
    scan_table(
        connection,
        update_tag_rows,
        table="discovery_tags",
        key_columns=["tag_hash", "post_id"],
        value_columns=["tag", "added_ms"],
    )


steps = [step(apply_migration)]
