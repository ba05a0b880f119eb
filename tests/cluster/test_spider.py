"""Tests the transactional properties that the services require across Spider's data nodes."""

import asyncio

import pytest

from feedmesh.core.ids import PARTITION_COUNT
from feedmesh.storage.mysql import Database
from tests.harness.commands import build_environment, get_command_error, run_feedmesh
from tests.harness.deployment import generate_user_id

pytestmark = pytest.mark.only_on("cluster")
LOCK_SQL = "INSERT INTO counter_users (user_id) VALUES (%s) ON DUPLICATE KEY UPDATE version = version + 1"


@pytest.fixture
async def database(stack):
    database = Database(stack.settings.mysql_url, max_connections=8)
    yield database
    await database.close()


@pytest.fixture
async def node_urls(deployment):
    servers = await deployment.record.query(
        "SELECT username, password, host, port, db FROM mysql.servers ORDER BY host"
    )
    return ["mysql://{}:{}@{}:{}/{}".format(*server) for server in servers]


async def load_versions(database, user_ids):
    return [
        row[0] for row in await database.fetch_rows("SELECT version FROM counter_users WHERE user_id IN %s", user_ids)
    ]


async def test_every_table_is_sharded_and_post_is_in_author_partition(deployment, node_urls):
    author = await deployment.create_account(user_id=generate_user_id())
    post = await author.create_post()
    partition = author.id % PARTITION_COUNT
    node = Database(node_urls[partition % 4], max_connections=1)

    tables = await deployment.record.query("SHOW TABLE STATUS WHERE name NOT LIKE '%%yoyo%%' AND name <> 'scratch'")

    assert ({table[1] for table in tables}, len(node_urls)) == ({"SPIDER"}, 4)
    assert await node.fetch_value(f"SELECT id FROM post_posts_{partition} WHERE id = %s", post.id) == post.id
    assert (
        await node.fetch_value(f"SELECT author_id FROM post_entries_{partition} WHERE entry_id = %s", post.id)
        == author.id
    )
    await node.close()


async def test_node_loss_before_commit_rolls_back_the_other_nodes(database, node_urls):
    user_ids = [generate_user_id() for _ in range(4)]
    node = Database(node_urls[user_ids[2] % 4], max_connections=1)
    attempts = []

    async def run_statements(transaction):
        for user_id in user_ids:
            await transaction.fetch_rows(LOCK_SQL, user_id)
        attempts.append(
            await node.fetch_rows(
                "SELECT trx_mysql_thread_id FROM information_schema.innodb_trx WHERE trx_rows_modified"
            )
        )
        for (thread,) in attempts[-1]:
            await node.fetch_rows(f"KILL {thread}")

    with pytest.raises(Exception, match="MySQL"):
        await database.run_transaction(run_statements)

    assert attempts[0]
    assert await load_versions(database, user_ids) == []
    await node.close()


async def test_upsert_locks_its_row_whether_or_not_it_existed(database):
    user_id = generate_user_id()

    async def increment_version(transaction):
        transaction.queue_statement(
            "INSERT INTO counter_users (user_id) VALUES (%s) ON DUPLICATE KEY UPDATE version = version", user_id
        )
        (version,) = await load_versions(transaction, [user_id])
        transaction.queue_statement("UPDATE counter_users SET version = %s WHERE user_id = %s", version + 1, user_id)

    await asyncio.gather(*(database.run_transaction(increment_version) for _ in range(40)))

    assert await load_versions(database, [user_id]) == [40]


async def test_cross_node_deadlock_commits_each_transaction_once(database):
    user_ids = [generate_user_id(), generate_user_id()]
    lock_acquired = {user_id: asyncio.Event() for user_id in user_ids}

    def run_locking_transaction(first, second):
        async def run_statements(transaction):
            await transaction.fetch_rows(LOCK_SQL, first)
            lock_acquired[first].set()
            await lock_acquired[second].wait()
            await transaction.fetch_rows(LOCK_SQL, second)

        return database.run_transaction(run_statements)

    await asyncio.gather(run_locking_transaction(*user_ids), run_locking_transaction(*reversed(user_ids)))

    assert await load_versions(database, user_ids) == [1, 1]


async def test_watermark_query_reads_uncommitted_rows_and_the_next_query_does_not(deployment, stack):
    user_id, database = generate_user_id(), Database(stack.settings.mysql_url, max_connections=1)
    sql = f"SELECT MIN(user_id) FROM counter_users WHERE user_id BETWEEN {user_id} AND {user_id + PARTITION_COUNT}"

    async with deployment.record.hold_locks(LOCK_SQL, user_id):
        assert await database.fetch_value(sql) is None
        assert await database.fetch_value(f"SET TRANSACTION ISOLATION LEVEL READ UNCOMMITTED; {sql}") == user_id
        assert await database.fetch_value(sql) is None
    await database.close()


async def test_spider_command_migrates_new_table_and_rejects_reordered_nodes(stack, database, node_urls):
    env = build_environment(mysql_url=stack.settings.mysql_url)
    await database.fetch_rows(
        "CREATE TABLE later (id BIGINT PRIMARY KEY); INSERT INTO later SELECT seq FROM seq_1_to_200"
    )

    assert "same order" in get_command_error(run_feedmesh("spider", *reversed(node_urls), env=env))
    assert run_feedmesh("spider", *node_urls, env=env).stdout.splitlines()[:-1] == ["Moved later"]
    assert [row[0] for row in await database.fetch_rows("SELECT id FROM later ORDER BY id DESC LIMIT 3")] == [
        200,
        199,
        198,
    ]
    assert await database.fetch_value("SELECT COUNT(*) FROM later") == 200
