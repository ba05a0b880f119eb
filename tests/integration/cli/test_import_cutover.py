"""The live cutover of docs/guides/migration.md, with that page's schema and queries."""

import re
import uuid
from contextlib import closing

import pytest

from feedmesh.storage.connection import connect_blocking
from feedmesh.v1.profile_pb2 import BatchGetProfilesRequest
from tests.harness.account import Account
from tests.harness.commands import run_feedmesh
from tests.harness.deployment import generate_username
from tests.integration.gateway.test_examples import extract_code_blocks

SCHEMA, QUERIES = extract_code_blocks("docs/guides/migration.md", "sql")
INITIAL_TIMESTAMP = "2020-01-01 00:00:00"


@pytest.fixture
def execute_legacy_sql(stack):
    """Executes SQL on the legacy system's tables, which are temporary tables of this connection."""
    with closing(connect_blocking(stack.settings.mysql_url)) as connection:
        connection.autocommit(True)
        cursor = connection.cursor()

        def execute_sql(sql, *arguments):
            cursor.execute(sql, arguments or None)
            return cursor.fetchall()

        for table in SCHEMA.split(";")[:-1]:
            execute_sql(table.replace("CREATE TABLE", "CREATE TEMPORARY TABLE") + " CHARSET utf8mb4")
        yield execute_sql


async def test_cutover_with_string_ids_preserves_writes_to_both_systems(deployment, execute_legacy_sql, tmp_path):
    def dump_tables(name, since):
        execute_legacy_sql("SET @since = %s", since)
        (tmp_path / name).mkdir()
        for kind, query in re.findall(r"-- (\w+)\.sql\n(.*?);", QUERIES, re.DOTALL):
            (tmp_path / name / f"{kind}.jsonl").write_text(
                "".join(f"{line}\n" for (line,) in execute_legacy_sql(query))
            )

    def import_directory(name):
        return run_feedmesh("import", "all", tmp_path / name, "--external-ids", "--data", deployment.stack.data)

    async def get_home_texts():
        return [item.post.text for item in await ann_account.get_home_items()]

    users = ann, bo, cy, di, ed = [str(uuid.uuid4()) for _ in range(5)]
    reply, first, deleted_post, by_cy, by_di, by_ed = sorted(uuid.uuid4().hex[:24] for _ in range(6))
    for user in users:
        execute_legacy_sql(
            "INSERT INTO users VALUES (%s, %s, FALSE, %s, NULL)", user, generate_username("old"), INITIAL_TIMESTAMP
        )
    for other in users[1:]:
        execute_legacy_sql(
            "INSERT INTO friendships VALUES (%s, %s, %s, %s, FALSE)", ann, other, INITIAL_TIMESTAMP, INITIAL_TIMESTAMP
        )
    statuses = [
        (first, bo, None, "Two\nlines, \\ 你好"),
        (reply, bo, first, "NULL"),
        (deleted_post, bo, None, "Doomed"),
    ]
    statuses += [(by_cy, cy, None, "By Cy"), (by_di, di, None, "By Di"), (by_ed, ed, None, "By Ed")]
    for day, status in enumerate(statuses, 1):
        execute_legacy_sql(
            "INSERT INTO statuses VALUES (%s, %s, %s, %s, 'friends', %s, %s, FALSE)", *status, *[f"2020-02-0{day}"] * 2
        )
    execute_legacy_sql(
        "INSERT INTO favourites VALUES (%s, %s, %s, %s, FALSE)", ann, first, INITIAL_TIMESTAMP, INITIAL_TIMESTAMP
    )

    dump_tables("snapshot", "2000-01-01")
    assert import_directory("snapshot").returncode == 0
    await deployment.settle()
    ann_account, bo_account, _, di_account, _ = (
        Account(deployment, profile)
        for profile in (await deployment.call(BatchGetProfilesRequest(external_ids=users))).profiles
    )
    assert await get_home_texts() == [text for *_, text in reversed(statuses)]

    set_updated_at = "updated_at = UTC_TIMESTAMP(6)"
    execute_legacy_sql(f"UPDATE statuses SET body = 'Edited', {set_updated_at} WHERE id = %s", first)
    execute_legacy_sql(f"UPDATE statuses SET is_deleted = TRUE, {set_updated_at} WHERE id = %s", deleted_post)
    execute_legacy_sql(
        f"UPDATE friendships SET is_deleted = (friend_id = %s), {set_updated_at} WHERE friend_id IN (%s, %s)",
        cy,
        cy,
        di,
    )
    execute_legacy_sql(f"UPDATE favourites SET is_deleted = TRUE, {set_updated_at}")
    execute_legacy_sql(f"UPDATE users SET is_private = TRUE, {set_updated_at} WHERE id = %s", bo)
    execute_legacy_sql(f"UPDATE users SET deleted_at = UTC_TIMESTAMP(6), {set_updated_at} WHERE id = %s", ed)
    # Writes go to Feedmesh from here on, before the final incremental import.
    await ann_account.unfollow(di_account)
    await bo_account.update_profile(username=(name := generate_username("moved")))
    dump_tables("changes", "2021-01-01")
    assert import_directory("changes").returncode == 0
    assert await get_home_texts() == ["NULL", "Edited"]

    repeated_result = import_directory("snapshot")
    await deployment.settle()

    assert "Imported: 0." in repeated_result.stdout
    assert not re.search(r"Imported: [1-9]", repeated_result.stdout)
    assert "the account was deleted" in repeated_result.stderr
    assert await get_home_texts() == ["NULL", "Edited"]
    assert (await ann_account.list_liked_ids(), await ann_account.list_following()) == ([], [bo_account.id])
    (profile,) = (await deployment.call(BatchGetProfilesRequest(external_ids=[bo, ed]))).profiles
    assert (profile.username, profile.private) == (name, True)
