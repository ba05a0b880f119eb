"""Follows the documented backup and restore procedure."""

import asyncio
import shutil
import subprocess
from pathlib import Path
from urllib.parse import urlsplit

from feedmesh.rpc.settings import SERVICES

DEPLOY = Path(__file__).parents[3] / "deploy"


async def test_restore_recovers_the_state_at_backup_time(scratch, tmp_path):
    url, options, dump = urlsplit(scratch.stack.settings.mysql_url), tmp_path / "client.cnf", tmp_path / "dump.sql"
    options.write_text(f"[client]\nhost={url.hostname}\nport={url.port}\nuser={url.username}\npassword={url.password}")

    async def run_script(script, file):
        arguments = [DEPLOY / script, options, url.path[1:], file]
        return (await asyncio.to_thread(subprocess.run, arguments, timeout=120)).returncode

    a, b, c = await scratch.create_accounts("a b c")
    await a.follow(b)
    backed_up_post = await b.create_post("数据库 😀 \\ '")
    await a.get_home_ids()
    await scratch.settle()
    async with scratch.freeze_processes("nats"):
        undelivered = await b.create_post()
        await a.like(backed_up_post)
        assert await run_script("backup.sh", dump) == 0
    await a.follow(c)
    await c.create_post()
    await b.create_post()
    await c.like(backed_up_post)
    await b.delete_post(backed_up_post)
    await scratch.settle()
    await a.get_home_ids()

    (tmp_path / "cut.sql").write_bytes(dump.read_bytes()[:5000])
    assert await run_script("restore.sh", tmp_path / "cut.sql") == 1
    assert await a.list_following() == [c.id, b.id]

    async with scratch.kill_processes(*SERVICES, "redis", "nats"):
        assert await run_script("restore.sh", dump) == 0
        shutil.rmtree(scratch.stack.data / "nats" / "jetstream")
        shutil.rmtree(scratch.stack.data / "search", ignore_errors=True)

    new_post = await b.create_post()
    await scratch.settle()
    assert await a.get_home_ids() == [new_post.id, undelivered.id, backed_up_post.id]
    item = await a.get_item(backed_up_post)
    assert (item.post.text, item.counters.likes, item.viewer.liked) == (backed_up_post.text, 1, True)
