"""Recomputes the keys of followed tags and keyword filters, and merges those of one account that become equal."""

import math
from collections.abc import Sequence

from pymysql.cursors import Cursor
from yoyo import step

from feedmesh.core.ids import hash_name
from feedmesh.storage.backfill import MigrationConnection, scan_table
from feedmesh.text.entities import normalize_tag
from feedmesh.text.words import normalize_keyword
from feedmesh.v1.relation_controls_pb2 import CONTROL_KIND_TAG

__depends__ = {"relation-0002-controls", "relation-0010-transfer"}
__transactional__ = False

COLUMNS = "user_id, kind, name, text, expires_ms, position"


def copy_change_timestamp(cursor: Cursor, user_id: int, kind: int, previous_name: int, name: int) -> None:
    """Copies the timestamp of `previous_name` to `name`, so that an older imported row cannot overwrite the control."""
    previous_key_hash, key_hash = (hash_name(f"control {kind} {value}") for value in (previous_name, name))
    cursor.execute("SELECT stamp FROM relation_stamps WHERE user_id = %s AND fact = %s", (user_id, previous_key_hash))
    for (timestamp,) in cursor.fetchall():
        cursor.execute(
            "INSERT INTO relation_stamps (user_id, fact, stamp) VALUES (%s, %s, %s)"
            " ON DUPLICATE KEY UPDATE stamp = GREATEST(stamp, VALUES(stamp))",
            (user_id, key_hash, timestamp),
        )


def update_controls(cursor: Cursor, user_rows: Sequence[tuple[int]]) -> None:
    """Rekeys all controls of each account in `user_rows` together, because a new key can equal another's old key."""
    user_ids = sorted({user_id for (user_id,) in user_rows})
    cursor.execute(f"SELECT {COLUMNS} FROM relation_controls WHERE user_id IN %s FOR UPDATE", (user_ids,))
    previous_rows = cursor.fetchall()
    rows_by_key = {}
    # Among controls with the same key, the latest `expires_ms` takes precedence, and then the lowest `position`.
    for user_id, kind, previous_name, text, expires_ms, position in sorted(
        previous_rows, key=lambda row: (row[4] or math.inf, -row[5])
    ):
        normalize = normalize_tag if kind == CONTROL_KIND_TAG else normalize_keyword
        if normal_form := normalize(text.decode()):
            name = hash_name(normal_form)
            rows_by_key[user_id, kind, name] = user_id, kind, name, text, expires_ms, position
            if name != previous_name:
                copy_change_timestamp(cursor, user_id, kind, previous_name, name)
    rows = set(rows_by_key.values())
    cursor.executemany(
        "DELETE FROM relation_controls WHERE user_id = %s AND kind = %s AND name = %s",
        [row[:3] for row in previous_rows if row not in rows],
    )
    cursor.executemany(
        f"INSERT INTO relation_controls ({COLUMNS}) VALUES (%s, %s, %s, %s, %s, %s)",
        sorted(rows.difference(previous_rows)),
    )


def apply_migration(connection: MigrationConnection) -> None:
    scan_table(connection, update_controls, table="relation_controls", key_columns=["user_id"])


steps = [step(apply_migration)]
