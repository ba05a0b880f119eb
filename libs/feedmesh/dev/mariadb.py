"""Configures and probes the dev stack's MariaDB server."""

import os
import shutil
import subprocess

import pymysql

from feedmesh.dev.data_directory import DataDirectory
from feedmesh.dev.errors import StackError
from feedmesh.dev.ports import HOST
from feedmesh.dev.program import Command, find_executable

# Paths are relative to the server's working directory: a socket path is limited to about 100 bytes, and the install
# script splits its arguments at spaces.
_STORAGE_OPTIONS = (
    "--no-defaults",
    "--datadir=./",
    # At start-up, MariaDB deletes the temporary tables in `tmpdir`, so two servers must not share /tmp.
    "--tmpdir=../tmp",
    "--skip-name-resolve",
    "--innodb-log-file-size=256M",
)
_SERVER_OPTIONS = (
    "--socket=mysql.sock",
    "--pid-file=mysql.pid",
    "--character-set-server=utf8mb4",
    "--default-time-zone=+00:00",
    "--innodb-flush-log-at-trx-commit=1",
    "--innodb-buffer-pool-size=2G",
    "--performance-schema=OFF",
    "--max-connections=500",
    "--max-allowed-packet=64M",
)
_INIT_SQL = """\
CREATE DATABASE IF NOT EXISTS feedmesh;
CREATE OR REPLACE USER feedmesh@'{host}' IDENTIFIED BY '{password}';
GRANT ALL ON *.* TO feedmesh@'{host}';
"""


class MariaDbServer:
    name = "mysql"

    def __init__(self, directory: DataDirectory, port: int) -> None:
        self._server_path = find_executable("mariadbd", debian_package="mariadb-server", homebrew_formula="mariadb")
        self._installer_path = find_executable(
            "mariadb-install-db", debian_package="mariadb-server", homebrew_formula="mariadb"
        )
        self._directory = directory
        self._port = port
        self._password = directory.get_password(self.name)
        self.url = f"mysql://feedmesh:{self._password}@{HOST}:{port}/feedmesh"

    def prepare_command(self) -> Command:
        database_directory = self._directory.root / self.name
        self._directory.create_subdirectory("tmp")
        if not database_directory.exists():
            self._install_database()
        init_file = self._directory.write_config("mysql.sql", _INIT_SQL.format(host=HOST, password=self._password))
        arguments = [self._server_path, *_STORAGE_OPTIONS, *_SERVER_OPTIONS]
        arguments += [f"--bind-address={HOST}", f"--port={self._port}", f"--init-file={init_file}"]
        if os.geteuid() == 0:
            arguments.append("--user=root")
        return Command(arguments, cwd=database_directory)

    def is_ready(self) -> bool:
        try:
            pymysql.connect(
                host=HOST,
                port=self._port,
                user="feedmesh",
                password=self._password,
                database="feedmesh",
                connect_timeout=2,
                read_timeout=2,
                ssl_disabled=True,
            ).close()
        except pymysql.MySQLError:
            return False
        return True

    def _install_database(self) -> None:
        # Installs into a temporary directory and renames it, so that an interruption leaves no partial database.
        shutil.rmtree(self._directory.root / "mysql.new", ignore_errors=True)
        temporary_directory = self._directory.create_subdirectory("mysql.new")
        log_path = self._directory.get_log_path(self.name)
        with log_path.open("ab") as output:
            status = subprocess.call(
                [self._installer_path, *_STORAGE_OPTIONS, "--skip-test-db"],
                cwd=temporary_directory,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
            )
        if status != 0:
            raise StackError(f"mariadb-install-db failed; see {log_path}")
        temporary_directory.rename(self._directory.root / self.name)
