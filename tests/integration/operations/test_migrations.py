import asyncio
import subprocess

import pytest

from feedmesh.dev.service import FEEDMESH_COMMAND
from feedmesh.runtime.migrate import apply_migrations
from tests.harness.commands import build_environment
from tests.harness.database import DatabaseInspector
from tests.harness.waiting import TIMEOUT_SECONDS


async def test_interrupted_migration_is_completed_by_the_next_run(deployment):
    url = deployment.stack.settings.mysql_url.removesuffix("feedmesh") + "halfway"
    await deployment.record.query("CREATE DATABASE halfway")
    inspector = DatabaseInspector(url)
    await asyncio.to_thread(apply_migrations, url)
    tables = await inspector.query("SHOW TABLES")
    await inspector.query("DELETE FROM _yoyo_migration WHERE migration_id = 'post-0001-posts'")
    await inspector.query("DROP TABLE post_changes")

    # The lock blocks the migration after some of its statements and before others.
    async with inspector.hold_locks("LOCK TABLES post_clock WRITE"):
        with subprocess.Popen([*FEEDMESH_COMMAND, "migrate"], env=build_environment(mysql_url=url)) as process:
            try:
                await inspector.wait_until_blocked("post_clock")
            finally:
                process.kill()

    assert await asyncio.wait_for(asyncio.to_thread(apply_migrations, url), TIMEOUT_SECONDS) == 1
    assert await inspector.query("SHOW TABLES") == tables
    assert await inspector.query("SELECT seq FROM post_changes") == [(1,)]
    await deployment.record.query("DROP DATABASE halfway")


def test_missing_migrations_directory_is_an_error(monkeypatch, tmp_path):
    monkeypatch.setattr("feedmesh.runtime.migrate.files", lambda package: tmp_path)

    with pytest.raises(FileNotFoundError, match=r"feedmesh\.storage has no SQL migrations"):
        apply_migrations("")
