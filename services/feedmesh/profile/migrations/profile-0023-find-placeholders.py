"""Records as placeholders the imported accounts that have only ids."""

from collections.abc import Sequence
from typing import Any

from pymysql.cursors import Cursor
from yoyo import step

from feedmesh.storage.backfill import MigrationConnection, scan_table
from feedmesh.storage.sql import format_int_list
from feedmesh.v1.profile_pb2 import VersionedProfile
from feedmesh.visibility.account_lookups import is_placeholder

__depends__ = {"profile-0001-accounts", "profile-0010-transfer", "profile-0022-placeholders"}
__transactional__ = False


def record_placeholders(cursor: Cursor, rows: Sequence[tuple[Any, ...]]) -> None:
    user_ids = {user_id for user_id, record in rows if is_placeholder(VersionedProfile.FromString(record).profile)}
    # Every write other than an import of an undated row stores a change timestamp.
    cursor.execute(f"SELECT user_id FROM profile_stamps WHERE user_id IN ({format_int_list(user_ids)})")
    user_ids -= {user_id for (user_id,) in cursor.fetchall()}
    cursor.executemany(
        "INSERT INTO profile_placeholders (user_id) VALUES (%s) ON DUPLICATE KEY UPDATE user_id = user_id",
        sorted(user_ids),
    )


def apply_migration(connection: MigrationConnection) -> None:
    scan_table(
        connection, record_placeholders, table="profile_profiles", key_columns=["user_id"], value_columns=["record"]
    )


steps = [step(apply_migration)]
