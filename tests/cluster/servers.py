"""Wrappers that run the dev stack's servers with other options or binaries."""

import os
import subprocess
from dataclasses import replace
from pathlib import Path

from feedmesh.dev.mariadb import MariaDbServer
from feedmesh.dev.program import Command


class ConfiguredServer:
    """Wraps a dev `server`, and appends `options` to its command line."""

    def __init__(self, server, name, *options):
        self.name = name
        self.url = getattr(server, "url", "")
        self.is_ready = server.is_ready
        self._server = server
        self._options = options

    def prepare_command(self):
        command = self._server.prepare_command()
        return replace(command, arguments=[*command.arguments, *self._options])


class MySqlServer(MariaDbServer):
    """Runs the Oracle MySQL binary at $MYSQLD, with its default caching_sha2_password authentication."""

    def prepare_command(self):
        data_directory, tmp = self._directory.root / self.name, self._directory.create_subdirectory("tmp")
        server = [
            str(Path(os.environ["MYSQLD"]).absolute()),
            "--no-defaults",
            f"--datadir={data_directory}",
            f"--tmpdir={tmp}",
        ]
        server += ["--user=root"] * (os.geteuid() == 0)
        if not data_directory.exists():
            subprocess.run([*server, "--initialize-insecure"], check=True, capture_output=True)
        init_file = self._directory.write_config(
            "mysql.sql",
            "CREATE DATABASE IF NOT EXISTS feedmesh;\n"
            f"CREATE USER IF NOT EXISTS feedmesh@'127.0.0.1' IDENTIFIED BY '{self._password}';\n"
            "GRANT ALL ON *.* TO feedmesh@'127.0.0.1';\n",
        )
        options = ["--socket=mysql.sock", "--mysqlx=OFF", "--skip-name-resolve", "--max-connections=500"]
        return Command(
            [*server, *options, "--bind-address=127.0.0.1", f"--port={self._port}", f"--init-file={init_file}"]
        )
