"""A stack that starts on a database of storage format 1."""

import json
import subprocess
from pathlib import Path
from types import SimpleNamespace

import pytest
from pymysql import connect
from pymysql.constants import CLIENT

from feedmesh.dev.data_directory import DataDirectory
from feedmesh.dev.mariadb import MariaDbServer
from feedmesh.dev.ports import HOST, reserve_ports
from feedmesh.dev.process_group import open_process_group
from feedmesh.dev.stack import Stack
from feedmesh.rpc.mesh import Mesh
from feedmesh.v1.resources_pb2 import Profile
from tests.harness.account import Account
from tests.harness.deployment import DEFAULT_ENV, Deployment
from tests.harness.waiting import wait_until
from tests.integration.storage.extra_posts import build_extra_posts_sql

FIXTURE_DIRECTORY = Path(__file__).parent / "format_1"
IDS = json.loads((FIXTURE_DIRECTORY / "ids.json").read_text())
ENVIRONMENT = DEFAULT_ENV | {
    # The longest retention allowed. It keeps the fixture's notifications until January 2037.
    "FEEDMESH_NOTIFICATION_DAYS": "3650",
    "FEEDMESH_OPTIONAL_BUDGET_MS": "20000",
}


async def load_database(data_directory, sql):
    """Creates the MariaDB data of a stack in `data_directory`, and executes `sql` before any migration has run."""
    directory = DataDirectory(data_directory)
    with (
        reserve_ports(free=True) as ports,
        open_process_group("KILL") as group,
        directory.get_log_path("mysql").open("ab") as log,
    ):
        server = MariaDbServer(directory, ports["mysql"])
        command = server.prepare_command()
        with subprocess.Popen(command.arguments, cwd=command.cwd, stderr=log, process_group=group) as process:
            try:
                await wait_until(server.is_ready)
                credentials = {"user": "feedmesh", "password": directory.get_password("mysql"), "database": "feedmesh"}
                options = {"client_flag": CLIENT.MULTI_STATEMENTS, "autocommit": True, "ssl_disabled": True}
                with connect(host=HOST, port=ports["mysql"], **credentials, **options) as connection:
                    cursor = connection.cursor()
                    cursor.execute(sql)
                    while cursor.nextset():
                        pass
            finally:
                process.terminate()


@pytest.fixture(scope="module")
async def upgraded_deployment(tmp_path_factory):
    """The current product on the migrated fixture, with empty Redis, NATS and search index."""
    data_directory = tmp_path_factory.mktemp("format_1")
    await load_database(data_directory, (FIXTURE_DIRECTORY / "database.sql").read_text() + build_extra_posts_sql())
    with Stack(data_directory, ENVIRONMENT) as stack:
        async with Mesh(stack.settings) as mesh, Deployment(stack, mesh, ENVIRONMENT) as deployment:
            await deployment.settle()
            yield deployment


@pytest.fixture
def users(upgraded_deployment):
    return SimpleNamespace(
        **{name: Account(upgraded_deployment, Profile(user_id=id_)) for name, id_ in IDS["users"].items()}
    )


@pytest.fixture
def posts():
    return SimpleNamespace(**IDS["posts"])


@pytest.fixture
def lists():
    return SimpleNamespace(**IDS["lists"])
